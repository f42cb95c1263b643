"""The credentials and the client for a cluster that a Secret leads to."""
