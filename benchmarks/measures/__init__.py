"""One module for each measure. Each runs on stacks of its own, and returns a `Finding`."""
