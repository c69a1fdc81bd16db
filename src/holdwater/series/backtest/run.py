"""The run itself: choose a blend at earlier origins, test it at later ones, and fit it on all."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from holdwater.engine.job import OUT_OF_TIME
from holdwater.engine.runner import Runner
from holdwater.ensemble.blend import blended
from holdwater.errors import HoldwaterError, listed
from holdwater.learners.contract import OutOfTimeError
from holdwater.learners.learner import Learner
from holdwater.series.backtest.blending import (
    COSTLY_ORIGINS,
    blend_weights,
    costly_origins,
    filled_in,
)
from holdwater.series.backtest.conditions import Conditions
from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.fitting import TOO_SHORT, StageResult, fit_candidates, forecast_with
from holdwater.series.backtest.intervals import IntervalModel
from holdwater.series.backtest.origins import Stage
from holdwater.series.data.panel import Panel
from holdwater.series.effects.estimate import Effects, adopt_effects, effects_of
from holdwater.series.models.adjusted import CalendarAdjusted
from holdwater.series.models.contract import FitInput, Forecaster
from holdwater.series.models.linear import Autoregression
from holdwater.series.models.naive import Naive
from holdwater.series.models.registry import BASELINE, is_adjusted, is_costly, unadjusted

# Of the first stage's time under a limit. The rest is for its forecasts.
FIRST_TRAINING_SHARE = 0.5
# Up to this many, all stages' effects may be in memory at once.
MOST_SLOTS_AHEAD = 3_000_000


@dataclass(eq=False)
class Backtest:
    """Filled in as the stages run. Each StageResult also holds seasonal naive's forecasts."""

    learners: Mapping[str, Learner]
    fit_input: FitInput
    rounds: dict[str, StageResult] = field(default_factory=dict)
    # The blend that is tested, chosen at the validation origins, and the one that forecasts,
    # which has also learned from the test origins.
    tested_weights: dict[str, float] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    # Forecasts that replace a stage's blend, such as reconciled ones.
    adjusted: dict[str, np.ndarray] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The seconds that the last stage's forecasts took, which a time limit must leave the next.
    forecasting: float = 0.0
    # The latest effects that were estimated, and the seconds that this took.
    effects: tuple[Effects, float] | None = None
    # By stage, masked panels whose effects were estimated ahead of it.
    masked: dict[str, Panel] = field(default_factory=dict)

    def estimate_ahead(self, folds: Mapping[str, BacktestFold], runner: Runner) -> None:
        """All stages' effects side by side, where neither time nor memory is short."""
        panel = self.fit_input.panel
        adjusted = any(map(is_adjusted, self.learners.values()))
        if adjusted and runner.until is None and len(panel.values) < MOST_SLOTS_AHEAD:
            self.masked = {name: panel.masked(fold.stage.cut) for name, fold in folds.items()}
            panels = [panel, *self.masked.values()]
            runner.here().map(lambda _, each: effects_of(each), None, panels, "Decomposing")

    def blend(self, stage: str) -> np.ndarray:
        if stage in self.adjusted:
            return self.adjusted[stage]
        weights = self.weights if stage == "final" else self.tested_weights
        return blended(self.rounds[stage].forecasts, weights)

    @property
    def costly(self) -> list[str]:
        """Those that forecast only some of the backtest's origins, as others can stand in."""
        names = [name for name, each in self.learners.items() if is_costly(each)]
        return names if len(names) < len(self.learners) else []

    def seconds(self, name: str) -> float:
        return sum(each.seconds.get(name, 0.0) for each in self.rounds.values())

    @property
    def members(self) -> dict[str, Forecaster]:
        """Those with a weight, and any whose coefficients may be asked for."""
        final = self.rounds["final"].members.items()
        return {
            n: each for n, each in final if n in self.weights or isinstance(each, Autoregression)
        }

    def run(
        self, name: str, fold: BacktestFold | None, names: list[str], runner: Runner, fit: bool
    ) -> None:
        """With no fold, the final stage."""
        stage = fold.stage if fold else Stage.final(self.fit_input.panel)
        masked = self.masked.pop(name, None) or self.fit_input.panel.masked(stage.cut)
        if any(is_adjusted(self.learners[each]) for each in names if each != BASELINE):
            self._estimate_effects(masked, runner)
        # Copies, so that what is computed on them is let go when the stage is done.
        panel = replace(self.fit_input.panel, training=masked)
        earlier = next(reversed(self.rounds.values()), StageResult()).members
        earlier = {
            each: member for each, member in earlier.items() if not isinstance(member, Naive)
        }
        learners = {each: self.learners[each] for each in names if each != BASELINE}
        if fit:
            fit_input = replace(
                self.fit_input, panel=replace(masked, training=masked), cut=stage.cut
            )
            done = fit_candidates(
                learners, fit_input, earlier, runner.share(self._training(runner))
            )
        else:
            last = next(reversed(self.rounds.values())).members
            done = StageResult({each: last[each] for each in learners})
        for each, why in list(done.failed.items()):
            if why == OUT_OF_TIME and each in earlier:
                done.members[each] = earlier[each]
                self.notes.append(f"There was no time to refit {each}; its earlier fit stands in.")
            elif why == TOO_SHORT and name != "final":
                done.members[each] = Naive(panel.season)
                self.notes.append(
                    f"The history before the {name} origins is too short to train {each}, so "
                    "seasonal naive stands in for it there."
                )
            else:
                continue
            del done.failed[each]
        started = time.monotonic()
        sample = costly_origins(stage) if fold else None
        done = forecast_with(done, panel, stage.origins, runner, dict.fromkeys(self.costly, sample))
        if fold:
            first = self.rounds.get("validation", done)
            adjusted = any(isinstance(each, CalendarAdjusted) for each in first.members.values())
            fold.conditions = Conditions.of(panel, stage.origins, adjusted)
        self.forecasting = time.monotonic() - started
        baseline = StageResult({BASELINE: Naive(panel.season)})
        baseline = forecast_with(baseline, panel, stage.origins, runner.here())
        done.members |= baseline.members
        done.forecasts |= baseline.forecasts
        self.rounds[name] = done
        self.skipped |= done.failed
        if done.cut_short:
            self.notes.append(f"The time limit cut the training of {listed(done.cut_short)} short.")

    def _estimate_effects(self, masked: Panel, runner: Runner) -> None:
        """Short of time, an earlier stage's serve again, or the learners go without."""
        started = time.monotonic()
        if self.effects and 3 * self.effects[1] > runner.remaining:
            self.notes.append("There was no time to update the calendar effects.")
            adopt_effects(masked, self.effects[0])
            return
        try:
            effects = effects_of(masked, None if self.effects else runner.share(0.6).clock())
            self.effects = (effects, time.monotonic() - started)
        except OutOfTimeError:
            self.notes.append("There was no time to estimate calendar effects, holidays or shocks.")
            self.learners = {name: unadjusted(each) for name, each in self.learners.items()}

    def weights_from(self, folds: Mapping[str, BacktestFold], names: list[str]) -> dict[str, float]:
        pairs = [(fold, self.rounds[stage].forecasts) for stage, fold in folds.items()]
        return blend_weights(pairs, names, self.costly)

    def fill_in(self, stage: str) -> None:
        done = self.rounds[stage]
        done.forecasts = filled_in(done.forecasts, self.tested_weights, self.costly)

    def _training(self, runner: Runner) -> float:
        """The share of a stage's time that fitting may take."""
        if not self.rounds:
            return FIRST_TRAINING_SHARE
        return float(np.clip(1 - 1.3 * self.forecasting / max(runner.remaining, 1e-9), 0.05, 0.9))

    def check_survivors(self) -> None:
        """Seasonal naive stands in for candidates that ran out of time, but not for failures."""
        if set(self.learners) <= set(self.skipped) and OUT_OF_TIME not in self.skipped.values():
            lines = "".join(f"\n  {name}: {why}." for name, why in self.skipped.items())
            raise HoldwaterError(f"Every candidate failed:{lines}")


def run_backtest(
    learners: Mapping[str, Learner],
    fit_input: FitInput,
    valid: BacktestFold,
    test: BacktestFold | None,
    on_all: bool,
    runner: Runner,
) -> Backtest:
    run, folds = Backtest(learners, fit_input), {"validation": valid}
    run.estimate_ahead(folds | ({"test": test} if test else {}), runner)
    run.run("validation", valid, list(learners), runner.share(0.45 if test else 0.6), True)
    run.check_survivors()
    first = run.rounds["validation"]
    run.tested_weights = run.weights_from(folds, [n for n in learners if n in first.forecasts])
    run.fill_in("validation")
    # Small and quick, and a user who named one may want its coefficients whatever its weight.
    kept = [
        name
        for name, each in first.members.items()
        if name in run.tested_weights or isinstance(each, Autoregression)
    ]
    if test:
        run.run("test", test, kept, runner.share(0.5), True)
        folds["test"] = test
    kept = [name for name in kept if name not in run.skipped]
    run.run("final", None, kept, runner, on_all)
    run.check_survivors()
    left = {name: share for name, share in run.tested_weights.items() if name not in run.skipped}
    run.tested_weights = {name: share / sum(left.values()) for name, share in left.items()}
    run.tested_weights = run.tested_weights or {BASELINE: 1.0}
    if test:
        run.fill_in("test")
    run.weights = run.weights_from(folds, list(run.tested_weights))
    if costly := [name for name in run.costly if name in run.weights]:
        run.notes.append(
            f"To save time, {listed(costly)} forecast at most {COSTLY_ORIGINS} origins in each "
            "part of the backtest. At any others, the other candidates stood in."
        )
    return run


def final_spread(run: Backtest, valid: BacktestFold, test: BacktestFold | None) -> IntervalModel:
    folds = {"validation": valid} | ({"test": test} if test else {})
    return IntervalModel.fit([fold.errors(run.blend(name)) for name, fold in folds.items()])
