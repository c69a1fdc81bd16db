"""Layers, blending, the portfolio and the fitted stack."""
