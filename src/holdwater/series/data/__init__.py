"""From a table to a panel: the time grid, the series and their covariates."""
