"""Choosing the blend's weights from the backtest's errors."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from holdwater.ensemble.blend import NEAR, PRIOR_UNITS, Blender, blended
from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.origins import Stage
from holdwater.series.models.registry import BASELINE

# Each fold with its candidates' forecasts.
Folds = Sequence[tuple[BacktestFold, Mapping[str, np.ndarray]]]

# Series share their shocks, so however many there are, the backtest decides only a third of the
# weights, and the rest is spread over the contenders.
EVIDENCE = PRIOR_UNITS // 2
# A candidate this far behind the best needs this much of the greedy blend to be leaned towards.
FAR_BEHIND, EARNED_SHARE = 1.2, 0.15
# And so much further, over the root of the number of independent forecasts.
BY_CHANCE = 0.5
# So few origins decide only this much of a costly candidate's weight. The rest of it is a half.
COSTLY_ORIGINS, COSTLY_EVIDENCE = 12, 0.6


def blend_weights(folds: Folds, names: Sequence[str], costly: Collection[str]) -> dict[str, float]:
    """The `costly` have forecasts at only some origins, so each is set against the rest."""
    others = [name for name in names if name not in costly]
    weights = _greedy_weights(folds, others) if others else {BASELINE: 1.0}
    for name in (name for name in names if name in costly):
        both = [(fold, {name: each[name], "": blended(each, weights)}) for fold, each in folds]
        share = (1 - COSTLY_EVIDENCE) / 2 + COSTLY_EVIDENCE * _best_share(both, name, "")
        weights = {other: each * (1 - share) for other, each in weights.items()} | {name: share}
    return weights


def costly_origins(stage: Stage) -> np.ndarray:
    """A sample that leans to the latest."""
    random = np.random.default_rng(0).random(len(stage.origins))
    return np.sort(np.argsort(-random * (stage.offsets + 1))[:COSTLY_ORIGINS])


def filled_in(
    forecasts: Mapping[str, np.ndarray], weights: Mapping[str, float], costly: Collection[str]
) -> dict[str, np.ndarray]:
    """Where a costly candidate made no forecast, the others' blend stands in for it."""
    others = {name: each for name, each in weights.items() if name not in costly} or {BASELINE: 1}
    stand_in = blended(forecasts, others) / sum(others.values())
    return {
        name: np.where(np.isnan(each), stand_in, each) if name in costly else each
        for name, each in forecasts.items()
    }


def _greedy_weights(folds: Folds, names: Sequence[str]) -> dict[str, float]:
    if all(fold.outgrown for fold, _ in folds):
        return dict.fromkeys(names, 1 / len(names))
    errors, weight = _pooled_rows(folds, names)
    row_loss = np.abs if folds[0][0].kind.loss in ("absolute", "relative") else np.square
    blender = Blender(tuple(names), errors, weight / weight.sum(), row_loss, EVIDENCE)
    independent = sum(fold.stage.independent(fold.panel.horizon) for fold, _ in folds)
    behind = FAR_BEHIND + BY_CHANCE / np.sqrt(independent)
    behind **= 2 if row_loss is np.square else 1
    return replace(_contenders(blender, behind), near=max(NEAR, behind + 0.15)).weights()


def _best_share(folds: Folds, name: str, rival: str) -> float:
    """Of one candidate in a blend with another, judged where it has forecasts."""
    errors, weight = _pooled_rows(folds, [name, rival])
    shares, power = np.linspace(0, 1, 11), 1 if folds[0][0].kind.loss == "absolute" else 2
    sizes = np.abs(np.column_stack([shares, 1 - shares]) @ errors)
    losses = np.nansum(sizes**power * weight, axis=1)
    return float(shares[losses.argmin()]) if losses.any() else 0.5


def _pooled_rows(folds: Folds, names: Sequence[str]) -> list[np.ndarray]:
    rows = [fold.blend_rows([forecasts[name] for name in names]) for fold, forecasts in folds]
    return [np.concatenate(each, axis=-1) for each in zip(*rows, strict=True)]


def _contenders(blender: Blender, behind: float) -> Blender:
    losses, greedy = np.array([blender.loss({name: 1}) for name in blender.names]), blender.greedy()
    kept = (losses <= behind * losses.min()) | (np.array([*greedy.values()]) >= EARNED_SHARE)
    return replace(
        blender, names=tuple(compress(blender.names, kept)), columns=blender.columns[kept]
    )
