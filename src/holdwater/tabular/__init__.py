"""The steps of a run on a table, one per file."""
