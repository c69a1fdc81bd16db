"""Forecasting methods, one family per file."""
