"""Objects of the home cluster as subjects."""
