"""Evaluating fitted trees without the libraries that grew them."""
