"""The public functions: typed signatures and docstrings."""
