"""Read-only inputs, with a folder for each kind."""
