"""Readers and writers. Cells stay as they were written."""
