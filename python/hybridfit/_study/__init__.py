"""A study's tables: read from its file, checked, and put in the core's terms."""
