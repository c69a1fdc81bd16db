"""The HTML report: blocks to draw, and which of them each kind of result shows."""
