"""One check per file. check.py says what a check is, and catalog.py lists and runs them."""
