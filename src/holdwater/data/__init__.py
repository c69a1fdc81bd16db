"""Tables in and out: reading files, typing their columns, writing results."""
