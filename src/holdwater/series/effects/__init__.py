"""What the calendar, holidays, covariates and shocks add to each series."""
