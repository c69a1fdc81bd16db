"""Checks of how rows depend on each other, and so of the split."""
