"""A regression per lane whose errors are a drifting level plus an AR(1), by robust GLS.

Coefficients shrink towards what all lanes have in common, and that towards zero, by prior
variances that are learned from the data (MacKay's evidence updates).
"""

from dataclasses import dataclass

import numpy as np

from holdwater.series.data.panel import mean_where, ratio
from holdwater.series.effects.terms import Term

LEVEL_RATES = np.array([0.025, 0.06, 0.12, 0.25, 0.5, 0.9])
MOST_AUTOCORRELATION = 0.9
# The degrees of freedom of the errors' t distribution.
TAILS = 10
# A term's prior size counts as much as this many coefficients. Curves of covariates get a firmer
# one, since they could bend to fit any outlier.
PRIOR_COUNT, COVARIATE_PRIOR_COUNT = 1, 4
# Of that prior variance, what is expected to differ from lane to lane.
OWN_SHARE = 0.25
LEAST_NOISE = 1e-5


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """Per lane: how fast the level follows the values, and the autocorrelation of what is left."""

    rate: np.ndarray
    autocorrelation: np.ndarray

    @classmethod
    def usual(cls, lanes: int) -> "ErrorModel":
        return cls(np.full(lanes, 0.2), np.full(lanes, 0.3))

    @classmethod
    def of(cls, residuals: np.ndarray) -> "ErrorModel":
        """The rate whose one-step errors are smallest."""
        seen, rates = ~np.isnan(residuals), LEVEL_RATES
        errors = np.repeat(np.nan_to_num(residuals).astype(np.float32)[:, :, None], len(rates), 2)
        _remove_level(errors, seen, rates)
        signed = np.sign(errors) * np.sqrt(np.abs(errors))
        products = ratio((signed[1:] * signed[:-1]).sum(axis=0), (signed**2).sum(axis=0))
        autocorrelation = np.clip(1.05 * products, 0, MOST_AUTOCORRELATION)
        losses = np.abs(errors[1:] - autocorrelation.astype(np.float32) * errors[:-1]).sum(axis=0)
        best = losses.argmin(axis=1)
        return cls(rates[best], autocorrelation[np.arange(len(best)), best])

    def whiten(self, data: np.ndarray, seen: np.ndarray) -> None:
        """Turns each column of [rows, lanes, columns] into its one-step errors."""
        _remove_level(data, seen, self.rate[:, None])
        data[1:] -= data[:-1] * self.autocorrelation[:, None].astype(np.float32)


def _remove_level(data: np.ndarray, seen: np.ndarray, rate: np.ndarray) -> None:
    """Subtracts the exponentially smoothed past, which starts as a plain mean."""
    count = np.cumsum(seen, axis=0)
    gains = (np.maximum(1 / np.maximum(count, 1)[:, :, None], rate) * seen[:, :, None]).astype("f4")
    level = np.zeros_like(data[0])
    for row, gain in zip(data, gains, strict=True):
        row -= level
        level += gain * row
    data[~seen | (count < 2)] = 0


class Regression:
    """Holds the design and the prior variances, so that a second fit starts from the first."""

    def __init__(self, terms: list[Term], spans: np.ndarray) -> None:
        """`spans` is each lane's number of rows from its first value to its last."""
        lanes, terms = len(spans), [term for term in terms if term.rows_needed <= spans.max()]
        widths = [term.columns.shape[2] for term in terms]
        self.terms, self.term_of = terms, np.repeat(np.arange(len(terms)), widths)
        self.membership = (self.term_of[:, None] == np.arange(len(terms))).astype(float)
        self.prior = np.array([term.prior for term in terms]) ** 2
        curved = [term.component == "covariates" and term.prior < 1 for term in terms]
        self.counts = np.where(curved, COVARIATE_PRIOR_COUNT, PRIOR_COUNT)
        self.own = spans[:, None] >= np.array([term.rows_needed for term in terms])
        self.coefficients = np.zeros((lanes, sum(widths)))
        self.variances = np.ones((lanes, len(terms)))
        self.shared_variances = np.ones((1, len(terms)))

    def fit(self, target: np.ndarray, weight: np.ndarray, errors: ErrorModel, rounds: int) -> None:
        seen = ~np.isnan(target)
        data = np.empty((*target.shape, len(self.term_of) + 1), np.float32)
        for at, term in enumerate(self.terms):
            first = int(np.searchsorted(self.term_of, at))
            data[:, :, first : first + term.columns.shape[2]] = term.columns
        data[:, :, -1] = np.nan_to_num(target)
        errors.whiten(data, seen)
        weight = (weight * (seen & (np.cumsum(seen, axis=0) > 1))).T
        data, count = data.transpose(1, 0, 2), weight.sum(axis=1, keepdims=True)
        noise, freedom = None, np.zeros_like(count)
        for _ in range(rounds):
            residuals = self._residuals(data)
            noise = _scale(residuals, weight, noise)
            robust = weight * (TAILS + 1) / (TAILS + (residuals / noise) ** 2)
            scaled = data * np.sqrt(robust).astype(np.float32)[:, :, None]
            # Residuals understate the noise by the share of them that the fit has used up.
            variance = noise**2 * (count + 1) / np.maximum(count + 1 - freedom, 1 + count / 8)
            products = (scaled.transpose(0, 2, 1) @ scaled) / variance[:, :, None]
            freedom = self._update(
                products, variance, _independence(residuals * (robust > 0) / noise)
            )

    def _residuals(self, data: np.ndarray) -> np.ndarray:
        weights = np.column_stack([-self.coefficients, np.ones(len(data))]).astype(np.float32)
        return (data @ weights[:, :, None])[:, :, 0]

    def _update(self, products: np.ndarray, noise: np.ndarray, independence: float) -> np.ndarray:
        """New coefficients and prior variances. Gives the degrees of freedom that were used."""
        gram, moments = products[:, :-1, :-1], products[:, :-1, -1:]
        covariance, precision = self._posterior(gram, self.variances * self.own)
        own, common = covariance @ moments, np.zeros((1, len(self.term_of), 1))
        if len(gram) > 1:
            pull = gram @ covariance * precision[:, None]
            shared, shared_precision = self._posterior(
                independence * pull.sum(axis=0, keepdims=True), self.shared_variances
            )
            common = shared @ (independence * (precision[:, :, None] * own).sum(axis=0))
            self.shared_variances = self._evidence(
                common, shared, shared_precision, np.median(noise) * self.prior
            )[0]
            own = covariance @ (moments - gram @ common)
        expected = noise * self.prior * (1 if len(gram) == 1 else OWN_SHARE)
        self.variances, used = self._evidence(own, covariance, precision, expected)
        self.coefficients = (common + own)[:, :, 0]
        return used

    def _posterior(self, gram: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Bounded against the data's own precision, which is only known to float32's digits.
        floor = 1e-6 * gram.diagonal(axis1=1, axis2=2)
        precision = np.maximum(1 / (variances[:, self.term_of] + 1e-14), floor)
        return np.linalg.inv(gram + precision[:, :, None] * np.eye(gram.shape[1])), precision

    def _evidence(
        self, means: np.ndarray, covariance: np.ndarray, precision: np.ndarray, expected: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        used = (
            np.clip(1 - precision * covariance.diagonal(axis1=1, axis2=2), 0, 1) @ self.membership
        )
        squares = means[:, :, 0] ** 2 @ self.membership
        variances = (squares + self.counts * expected) / (used + self.counts)
        return variances, used.sum(axis=1, keepdims=True)

    def effect(self, *components: str) -> np.ndarray:
        """Of the terms of these components: [rows, lanes]."""
        total = np.zeros((len(self.terms[0].columns), len(self.coefficients)))
        for at, term in enumerate(self.terms):
            if term.component in components:
                own = self.coefficients[:, self.term_of == at]
                if term.columns.shape[1] == 1:
                    total += term.columns[:, 0] @ own.T
                else:
                    total += np.einsum("rlc,lc->rl", term.columns, own)
        return total


def _scale(residuals: np.ndarray, weight: np.ndarray, earlier: np.ndarray | None) -> np.ndarray:
    """The scale of each lane's t distribution, which a few large residuals cannot sway."""
    sizes = np.abs(residuals)
    scale = mean_where(sizes, weight) if earlier is None else earlier
    for _ in range(3):
        scale = 1.1 * mean_where(np.minimum(sizes, 3 * scale), weight)
    return np.maximum(scale, LEAST_NOISE)


def _independence(errors: np.ndarray) -> float:
    """Lanes share their shocks, so together they are worth only this share of their number."""
    errors = np.clip(errors, -3, 3)
    return min(float(ratio((errors**2).sum(), (errors.sum(axis=0) ** 2).sum(), 1)), 1)
