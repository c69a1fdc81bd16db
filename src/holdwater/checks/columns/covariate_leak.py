"""A forecast's covariate that is computed from the target, so cannot be known ahead."""

import numpy as np

from holdwater.checks.check import check
from holdwater.checks.giveaways import copies_of_target, parts_of_target
from holdwater.checks.stages import (
    CovariateStage,
)
from holdwater.errors import listed
from holdwater.findings import Finding

# The share of the variance of the target's changes that a covariate's changes explain.
LOCKSTEP = 0.97


@check("covariate-leak", CovariateStage)
def covariate_leak(stage: CovariateStage) -> list[Finding] | None:
    dataset = stage.dataset
    if not dataset.kinds:
        return None
    # What is constant within each series only says which series it is.
    changes = {name: _changes(dataset.values(name), stage.series) for name in dataset.kinds}
    dataset = dataset.without([name for name in changes if not changes[name].any()])
    moves = _changes(dataset.target, stage.series)
    copies = copies_of_target(dataset)
    # Such as takings at a price of each series' own. A flag may rightly decide most of a change.
    copies += [
        name
        for name in dataset.without(copies).named("number")
        if dataset.frame[name].n_unique() > 12
        and moves.any()
        and np.corrcoef(changes[name], moves)[0, 1] ** 2 > LOCKSTEP
    ]
    leaks = [[name] for name in copies]
    if parts := parts_of_target(dataset.without(copies)):
        leaks.append(parts[1])
    return [_finding(names, stage) for names in leaks]


def _changes(values: np.ndarray, series: np.ndarray) -> np.ndarray:
    """From step to step, in units of each series' usual change."""
    order = np.argsort(series, kind="stable")
    same = np.diff(series[order]) == 0
    steps, of_step = np.nan_to_num(np.diff(values[order]))[same], series[order][1:][same]
    usual = np.sqrt(np.bincount(of_step, steps**2) / np.maximum(np.bincount(of_step), 1))
    return steps / np.maximum(usual[of_step], 1e-300)


def _finding(names: list[str], stage: CovariateStage) -> Finding:
    gone = tuple(name for name in names if name not in stage.trusted)
    reason = "follows the target step by step" if len(names) == 1 else "together give the target"
    action = f"Took {listed(gone)} as unknown ahead." if gone else "It was declared known ahead."
    return Finding(
        code="covariate-leak",
        severity="note" if gone else "doubt",
        message=f"{listed(names)} {reason}. {action}",
        remedy=(
            "If it is truly known before the target is, declare it so."
            if gone
            else "Unless it is truly known before the target is, leave it out."
        ),
        columns=tuple(names),
        evidence={"left_out": gone},
    )
