"""Holding still what a chart draws anew on each rendering: passwords, certificates, and checksums of them."""
