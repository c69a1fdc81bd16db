"""Watching a model without labels: what its file remembers, and how new rows compare."""
