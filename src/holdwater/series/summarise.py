"""A finished backtest as a summary."""

import numpy as np

from holdwater.checks.check import CheckResults
from holdwater.findings import worst_first
from holdwater.series.ahead import Ahead
from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.result import (
    BacktestResult,
    backtest_text,
    leaderboard,
    winner_of,
)
from holdwater.series.backtest.run import Backtest
from holdwater.series.effect_notes import effect_notes
from holdwater.series.fitted import lagged_member
from holdwater.series.models.linear import Autoregression
from holdwater.series.summary import MOST_DRAWN, MOST_POINTS, ForecastSummary
from holdwater.summary import Provenance


def summarise(
    ahead: Ahead,
    run: Backtest,
    valid: BacktestFold,
    tested: BacktestResult | None,
    adjusted: bool,
    provenance: Provenance,
) -> ForecastSummary:
    history, level = ahead.outlook.history, ahead.bounds.level
    panel, layout = history.panel, history.layout
    notes = [*history.notes, *run.notes, *effect_notes(history, run.members)]
    notes += [f"Skipped {name}: {why}." for name, why in run.skipped.items()]
    if (
        tested
        and (flat := np.unique(tested.test.stage.origins.series[np.isnan(tested.test.scale)])).size
    ):
        notes.append(
            f"{len(flat):,} of the series had not varied before the test, which leaves them no "
            f"{valid.kind.name}. They are forecast but not scored."
        )
    score, baseline, gain = tested.scores if tested else (None, None, None)
    chosen = (
        tested.ranked() if tested else dict.fromkeys(range(len(panel))[:MOST_DRAWN], ("", None))
    )
    checks = history.checks + (tested.checks() if tested else CheckResults())
    name = lagged_member(run.members, run.weights)
    member = run.members.get(name or "")
    weights, losses = np.empty(0), np.empty(0)
    if isinstance(member, Autoregression):
        weights, losses = member.weights[: member.lags, 0][::-1], member.loss_curve
    return ForecastSummary(
        source=history.source,
        target=layout.target,
        time=layout.time,
        ids=layout.ids,
        rows=int(np.sum(~np.isnan(panel.values))),
        series=len(panel),
        shortest=int(panel.lengths.min()),
        longest=int(panel.lengths.max()),
        usual_length=int(np.median(panel.lengths)),
        frequency=layout.grid.name,
        seasons=panel.periods,
        horizon=panel.horizon,
        lags=run.fit_input.lags,
        covariates={each.name: each.role for each in layout.covariates},
        metric=valid.kind.name,
        greater_is_better=valid.kind.greater_is_better,
        level=level,
        backtest=backtest_text(history, valid, tested.test if tested else None),
        leaderboard=leaderboard(run, valid),
        winner=winner_of(run),
        test_score=score,
        baseline_score=baseline,
        gain=gain,
        mean_error=float(tested.errors.mean()) if tested else None,
        coverage=float(tested.covered.mean()) if tested else None,
        by_step=tested.by_step() if tested else (),
        drawn=ahead.drawn(tested, chosen, adjusted),
        lag_candidate=name,
        lag_weights=tuple(weights[:MOST_POINTS].tolist()),
        loss_curve=tuple(enumerate(losses.tolist(), 1))[:: len(losses) // MOST_POINTS + 1],
        findings=worst_first(checks.findings),
        checked=checks.codes,
        notes=tuple(dict.fromkeys(notes)),
        skipped=run.skipped,
        provenance=provenance,
    )
