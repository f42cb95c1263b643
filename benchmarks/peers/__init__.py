"""The programs that we are compared with. Each runs in its own process, and imports none of the product."""
