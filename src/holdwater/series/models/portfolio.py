"""Which learners run when the user names none."""

from collections.abc import Mapping

import numpy as np

from holdwater.learners.learner import Learner
from holdwater.series.data.panel import Origins, Panel
from holdwater.series.models.contract import FitInput
from holdwater.series.models.registry import BASELINE

AUTO = "auto"
FEW_SERIES = 100
FEWEST_FOR_A_NETWORK = 8


def zero_shares(panel: Panel, cut: np.ndarray) -> np.ndarray:
    """How much of each begun series is 0 before the cut."""
    zeros = np.where(np.isnan(panel.values), np.nan, panel.values == 0)
    shares = panel.mean_before(zeros, Origins(np.arange(len(panel)), cut))
    return shares[~np.isnan(shares)]


def portfolio(
    fit_input: FitInput, given: Mapping[str, Learner] | None = None
) -> dict[str, Learner]:
    """The `given` learners, with the usual ones in place of "auto" or if there are none.

    Those are chosen by the data's shape alone. Cheap ones come first, which a time limit favours.
    """
    named = {name: each for name, each in (given or {}).items() if each.algorithm != AUTO}
    if given and len(named) == len(given):
        return named
    panel = fit_input.panel
    covariates = panel.future.shape[1] + panel.past.shape[1]
    plain = (
        panel.wall is None
        and not covariates
        and len(panel) >= FEW_SERIES
        and panel.season in (panel.periods or (panel.season,))
    )
    chosen = {BASELINE: Learner(BASELINE)}
    chosen |= {name: Learner(name, calendar=not plain) for name in ("theta", "ets")}
    if panel.season > 1:
        chosen["naive"] = Learner("naive", calendar=not plain)
    sparse = np.mean(zero_shares(panel, fit_input.cut) > 0.3) > 0.05
    if sparse:
        chosen["tsb"] = Learner("tsb", calendar=not plain)
    if fit_input.cut.max() < FEWEST_FOR_A_NETWORK:
        return chosen | named
    short = max(round(0.55 * fit_input.lags), 1)
    if plain:
        chosen["network"] = Learner("network", calendar=False)
        chosen["network_short"] = Learner("network", lags=short, calendar=False)
        chosen["network_raw"] = Learner("network", lags=short, adjusted=False, calendar=False)
    else:
        chosen |= {name: Learner(name) for name in ("direct_linear", "direct_network")}
    return chosen | named
