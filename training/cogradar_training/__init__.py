"""Labels, networks and export. The only package that uses torch."""
