"""From a spec to a program: parsing, compiling and rendering."""
