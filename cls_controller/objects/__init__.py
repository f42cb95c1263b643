"""Facts about one Kubernetes object, and the inventory of an instance's objects."""
