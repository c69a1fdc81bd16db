"""R-style formulas: parsed by formulaic, checked, and evaluated without running their text."""
