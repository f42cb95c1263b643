"""What configs react to, with a folder for each source."""
