"""Checks of single columns and of the target."""
