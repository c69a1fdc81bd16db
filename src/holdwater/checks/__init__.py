"""One check per file, each returning findings."""
