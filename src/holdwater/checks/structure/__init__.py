"""Finding how the rows depend on each other, which decides the split."""
