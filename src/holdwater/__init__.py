"""Holdwater."""
