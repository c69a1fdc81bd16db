"""Checks of a finished score."""
