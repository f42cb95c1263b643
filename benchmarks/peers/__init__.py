"""The programs that we are compared with. Of the product they take only its event loop and collector settings."""
