"""Whether and in which order objects are deleted."""
