"""Archives of templates in a Flux source, a ConfigMap or a Secret."""
