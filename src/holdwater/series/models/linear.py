"""`linear`: an autoregression with one weight per lag and a bias, by least squares."""

from dataclasses import dataclass, replace

import numpy as np

from holdwater.series.data.panel import Origins, Panel
from holdwater.series.models.contract import LAGS, FitInput, NoWindowsError, SeriesAlgorithm
from holdwater.series.models.windows import Standardiser, complete_windows, covariate_windows
from holdwater.stored import Stored

MOST_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class Autoregression(Stored):
    """A linear map of windows, on one scale per series that is fixed at the fit."""

    lags: int
    # A row per series: its mean and standard deviation, or NaN if it had not begun.
    scales: np.ndarray
    covariates: Standardiser
    # A row per lag from the oldest, per covariate term and for the bias; a column per step ahead.
    weights: np.ndarray
    # If it was fitted in epochs, the mean squared error of each on the standardised scale.
    losses: np.ndarray

    def reach(self, panel: Panel) -> int:
        return len(self.weights)

    def predict(self, panel: Panel, origins: Origins) -> np.ndarray:
        seen = panel.seen[origins.series]
        scales = np.where(seen[:, None] >= 0, self.scales[seen], np.nan)
        if (new := np.isnan(scales[:, 0])).any():
            scales[new] = _scales(panel, origins.take(new))
        forecasts = self.inputs(panel, origins, scales) @ self.weights
        forecasts[origins.known < self.lags] = np.nan
        return scales[:, :1] + scales[:, 1:] * forecasts

    def inputs(self, panel: Panel, origins: Origins, scales: np.ndarray) -> np.ndarray:
        past = (panel.history(origins, self.lags)[0] - scales[:, :1]) / scales[:, 1:]
        beside = self.covariates.apply(covariate_windows(panel, origins, self.lags))
        return np.hstack([past, beside, np.ones((len(origins), 1))])

    @property
    def loss_curve(self) -> np.ndarray:
        """In the series' own units if there is only one."""
        return self.losses * (self.scales[0, 1] ** 2 if len(self.scales) == 1 else 1)

    def in_own_units(self) -> tuple[np.ndarray, np.ndarray]:
        """The lags' weights, which all series share, and each series' own for the other terms."""
        lags, beside, bias = np.split(self.weights, [self.lags, len(self.weights) - 1])
        beside = beside * self.covariates.inverse.T
        centre, spread = self.scales.T[:, :, None, None]
        bias = centre * (1 - lags.sum(axis=0)) + spread * (bias - self.covariates.centre @ beside)
        return lags, np.concatenate([spread * beside, bias], axis=1)


def _scales(panel: Panel, origins: Origins) -> np.ndarray:
    # Measured from each series' first value, so that a large offset costs no digits.
    first = panel.values[panel.starts]
    moved = panel.values - np.repeat(first, panel.lengths + panel.horizon)
    mean, square = (panel.mean_before(moved**power, origins) for power in (1, 2))
    spread, centre = np.sqrt(np.maximum(square - mean**2, 0)), first[origins.series] + mean
    return np.column_stack([centre, np.where(spread > 0, spread, np.abs(centre) + (centre == 0))])


def training_windows(fit_input: FitInput) -> tuple[Autoregression, np.ndarray, np.ndarray]:
    """A model that lacks only its weights, and its inputs and targets."""
    panel, lags = fit_input.panel, fit_input.settings["lags"] or fit_input.lags
    origins = complete_windows(panel, fit_input.cut, lags)
    if len(origins) < 2 * lags:
        origins = complete_windows(panel, fit_input.cut, lags, gaps=True)
    if not len(origins):
        raise NoWindowsError
    width = (
        lags + panel.horizon + covariate_windows(panel, panel.ends.take(np.arange(1)), lags).size
    )
    if len(origins) > (most := max(MOST_CELLS // width, 5 * width)):
        chosen = np.random.default_rng(fit_input.seed).choice(len(origins), most, replace=False)
        origins = origins.take(np.sort(chosen))
    scales = _scales(panel, Origins(np.arange(len(panel)), fit_input.cut))
    covariates = Standardiser.of(covariate_windows(panel, origins, lags))
    model, own = (
        Autoregression(lags, scales, covariates, np.empty(0), np.empty(0)),
        scales[origins.series],
    )
    targets = (panel.truth(origins, fit_input.cut) - own[:, :1]) / own[:, 1:]
    return model, model.inputs(panel, origins, own), targets


def _least_squares(fit_input: FitInput) -> Autoregression:
    model, inputs, targets = training_windows(fit_input)
    return replace(model, weights=np.linalg.lstsq(inputs, targets, rcond=1e-11)[0])


LINEAR = SeriesAlgorithm(_least_squares, {"lags": LAGS})
