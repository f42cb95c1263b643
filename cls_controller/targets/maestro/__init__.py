"""A Maestro consumer as a target."""
