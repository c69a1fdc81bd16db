"""Tables too large for one machine."""
