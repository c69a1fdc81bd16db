"""Column types and their parsers."""
