"""Importance, effects, contributions and gains."""
