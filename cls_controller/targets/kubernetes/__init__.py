"""A Kubernetes API server as a target."""
