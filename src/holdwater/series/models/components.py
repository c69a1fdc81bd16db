"""A forecast as the sum of its level, season, holidays and covariates."""

import numpy as np

from holdwater.series.data.panel import Panel
from holdwater.series.effects.decompose import COMPONENTS
from holdwater.series.effects.estimate import effects_of


def components(panel: Panel, forecasts: np.ndarray) -> dict[str, np.ndarray]:
    """Of the forecasts from the panel's ends, each with a row per series and a column per step.

    The level is what is left without the effects. Those that multiply are added in turn, so a
    promotion counts for more on a busy day. A closed day is put down to the season.
    """
    effects, series = effects_of(panel), np.arange(len(panel))[:, None]
    slots = panel.slots(panel.ends, 0, panel.horizon)
    closed, parts = effects.closed[slots], {}
    without = forecasts
    for name in reversed(COMPONENTS):
        earlier = effects.moved(without, series, -effects.parts[name][slots].astype(float))
        parts[name], without = np.where(closed, 0, without - earlier), earlier
    # The level runs on through closed days, as the mean of the open ones.
    usual = np.where(closed, 0, without).sum(axis=1) / np.maximum((~closed).sum(axis=1), 1)
    level = np.where(closed, usual[:, None], without)
    parts["season"] = np.where(closed, forecasts - level, parts["season"])
    return {"level": level} | {name: parts[name] for name in COMPONENTS}
