"""Metrics, their intervals and paired comparison."""
