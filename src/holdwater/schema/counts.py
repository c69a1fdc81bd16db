"""Telling counts and mostly-zero amounts from ratings, coded classes and other numbers."""

import numpy as np

MOSTLY_ZERO = 0.4
# Larger counts are near enough to bell-shaped, and squared error serves them.
LARGEST_USUAL_COUNT = 20
# A count has no ceiling, so few rows hold its largest value. The end of a scale is crowded.
MOST_AT_THE_TOP = 0.04
MOST_MISSING_ABOVE = 5
# Counts vary about as much as their mean, or more. Ratings vary less.
LEAST_DISPERSION = 0.75


def suited_deviance(values: np.ndarray) -> tuple[str, str] | None:
    """The metric that such a target calls for, if it is one, and what shows that it is."""
    if not len(values) or values.min() != 0 or not values.any():
        return None
    if _are_counts(values):
        return "poisson", "holds counts: whole numbers from 0 that thin out towards the largest"
    zeros, amounts = np.mean(values == 0), values[values > 0]
    distinct = len(np.unique(amounts))
    if zeros >= MOSTLY_ZERO and distinct > min(10, max(len(amounts) / 2, 4)):
        return "tweedie", f"holds amounts that are 0 in {zeros:.0%} of the rows"
    return None


def deviance_with_exposure(values: np.ndarray) -> tuple[str, str] | None:
    """An exposure shows that the target is a count or an amount, unless it can be negative."""
    if (suited := suited_deviance(values)) or values.min() < 0 or not values.any():
        return suited
    if (values == values.round()).all() and np.median(
        values[values != 0]
    ) <= 5 * LARGEST_USUAL_COUNT:
        return "poisson", "holds whole numbers with an exposure"
    return "gamma" if values.min() > 0 else "tweedie", "holds amounts with an exposure"


def _are_counts(values: np.ndarray) -> bool:
    if (values != values.round()).any() or np.median(values[values > 0]) > LARGEST_USUAL_COUNT:
        return False
    if values.max() < 2 or values.var() < LEAST_DISPERSION * values.mean():
        return False
    distinct, sizes = np.unique(values, return_counts=True)
    # Were the last fall to go on, this many rows would hold a larger value.
    missing_above = sizes[-1] * min(sizes[-1] / sizes[-2], 1) * distinct[-1] / (distinct[-1] + 1)
    if sizes[-1] > max(MOST_AT_THE_TOP * len(values), 2) or missing_above > MOST_MISSING_ABOVE:
        return False
    # Beyond a spike at 0, counts have one hump. Codes rise and fall at will, or skip numbers.
    sizes = np.bincount(np.minimum(values, 12).astype(int), minlength=13)[1:12]
    peak = int(sizes.argmax())
    sides = (sizes[peak:], sizes[peak::-1])
    return sizes[0] > 0 and not any((np.diff(np.sqrt(side)) > 2.5).any() for side in sides)
