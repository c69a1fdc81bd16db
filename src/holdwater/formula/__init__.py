"""R-style formulas: parsed and checked, never run as code, then fitted with their inference."""
