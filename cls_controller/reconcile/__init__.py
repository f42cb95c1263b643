"""One pass: its steps and their decisions."""
