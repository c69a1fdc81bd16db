"""Which learners run when the user names none."""

from collections.abc import Mapping

import numpy as np

from holdwater.learners.learner import Learner
from holdwater.series.data.panel import Origins, Panel
from holdwater.series.effects.lanes import step_in_days
from holdwater.series.models.contract import FitInput
from holdwater.series.models.registry import BASELINE

AUTO = "auto"
MANY_SERIES = 100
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
    return _usual(fit_input) | named


def _usual(fit_input: FitInput) -> dict[str, Learner]:
    panel, step = fit_input.panel, step_in_days(fit_input.panel)
    fractional = any(period % 1 for period in panel.periods)
    many = len(panel) >= MANY_SERIES and not panel.future.shape[1] + panel.past.shape[1]
    # With no dates to go by, many series say more of each other than a decomposition can.
    calendar = step is not None or fractional or not many
    # Left as it is, seasonal naive would repeat last season's shocks and miss a holiday.
    chosen = (
        {"seasonal_adjusted": Learner(BASELINE, calendar=True)}
        if calendar
        else {BASELINE: Learner(BASELINE)}
    )
    chosen |= {name: Learner(name, calendar=calendar) for name in ("theta", "ets")}
    if panel.season > 1:
        chosen["naive"] = Learner("naive", calendar=calendar)
    if np.mean(zero_shares(panel, fit_input.cut) > 0.3) > 0.05:
        chosen["tsb"] = Learner("tsb", calendar=calendar)
    if fit_input.cut.max() < FEWEST_FOR_A_NETWORK:
        return chosen
    if calendar:
        chosen["ets_slow"] = Learner("ets", alpha=0.05, beta=0, damping=0)
        chosen |= {name: Learner(name) for name in ("direct_linear", "direct_network")}
    else:
        chosen["network"] = Learner("network", calendar=False)
    if many and (step is None or step > 20):
        short = max(round(0.55 * fit_input.lags), 1)
        chosen["network_short"] = Learner("network", lags=short, calendar=False)
        chosen["network_raw"] = Learner("network", lags=short, adjusted=False, calendar=False)
    return chosen
