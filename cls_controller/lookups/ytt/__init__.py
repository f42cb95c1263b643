"""The output of ytt as a lookup, or as a resource's template."""
