"""Time grids, windows, whole-series models and backtests."""
