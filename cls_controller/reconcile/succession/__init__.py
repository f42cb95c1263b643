"""Taking over objects that another resource, instance or controller made."""
