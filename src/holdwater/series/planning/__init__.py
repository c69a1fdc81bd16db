"""What a planner does with a forecast: totals, launches, sums over time, and next month."""
