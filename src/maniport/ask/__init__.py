"""A local page that collects comparisons."""
