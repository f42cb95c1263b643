"""The CLS backend's clusters and node pools as subjects."""
