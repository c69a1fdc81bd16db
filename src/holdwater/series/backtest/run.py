"""The run itself: choose a blend at earlier origins, test it at later ones, and fit it on all."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from holdwater.engine.job import OUT_OF_TIME
from holdwater.engine.runner import Runner
from holdwater.ensemble.blend import blended
from holdwater.errors import HoldwaterError, listed
from holdwater.learners.learner import Learner
from holdwater.series.backtest.evaluation import BacktestFold
from holdwater.series.backtest.fitting import TOO_SHORT, StageResult, fit_candidates, forecast_with
from holdwater.series.backtest.intervals import MANY, ErrorQuantiles
from holdwater.series.backtest.origins import Stage
from holdwater.series.models.contract import FitInput, Forecaster
from holdwater.series.models.linear import Autoregression
from holdwater.series.models.naive import Naive
from holdwater.series.models.registry import BASELINE

# Of the first stage's time under a limit. The rest is for its forecasts.
FIRST_TRAINING_SHARE = 0.5


@dataclass(eq=False)
class Backtest:
    """Filled in as the stages run. Each StageResult also holds seasonal naive's forecasts."""

    learners: Mapping[str, Learner]
    fit_input: FitInput
    rounds: dict[str, StageResult] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The seconds that the last stage's forecasts took, which a time limit must leave the next.
    forecasting: float = 0.0

    def blend(self, stage: str) -> np.ndarray:
        return blended(self.rounds[stage].forecasts, self.weights)

    def seconds(self, name: str) -> float:
        return sum(each.seconds.get(name, 0) for each in self.rounds.values())

    @property
    def members(self) -> dict[str, Forecaster]:
        """Those with a weight, and any whose coefficients may be asked for."""
        final = self.rounds["final"].members.items()
        return {
            n: each for n, each in final if n in self.weights or isinstance(each, Autoregression)
        }

    def run(self, name: str, stage: Stage, names: list[str], runner: Runner, fit: bool) -> None:
        panel = self.fit_input.panel
        earlier = next(reversed(self.rounds.values()), StageResult()).members
        earlier = {
            each: member for each, member in earlier.items() if not isinstance(member, Naive)
        }
        learners = {each: self.learners[each] for each in names if each != BASELINE}
        if fit:
            fit_input = replace(self.fit_input, panel=panel.masked(stage.cut), cut=stage.cut)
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
        done = forecast_with(done, panel, stage.origins, runner)
        self.forecasting = time.monotonic() - started
        baseline = StageResult({BASELINE: Naive(panel.season)})
        baseline = forecast_with(baseline, panel, stage.origins, runner.here())
        done.members |= baseline.members
        done.forecasts |= baseline.forecasts
        self.rounds[name] = done
        self.skipped |= done.failed
        if done.cut_short:
            self.notes.append(f"The time limit cut the training of {listed(done.cut_short)} short.")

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
    run = Backtest(learners, fit_input)
    run.run("validation", valid.stage, list(learners), runner.share(0.45 if test else 0.6), True)
    run.check_survivors()
    first = run.rounds["validation"]
    offered = {name: first.forecasts[name] for name in learners if name in first.forecasts}
    run.weights = valid.weights(offered) if offered else {BASELINE: 1.0}
    # Small and quick, and a user who named one may want its coefficients whatever its weight.
    kept = [
        n
        for n, each in first.members.items()
        if n in run.weights or isinstance(each, Autoregression)
    ]
    if test:
        run.run("test", test.stage, kept, runner.share(0.5), True)
    kept = [name for name in kept if name not in run.skipped]
    run.run("final", Stage.final(fit_input.panel), kept, runner, on_all)
    run.check_survivors()
    left = {name: share for name, share in run.weights.items() if name not in run.skipped}
    run.weights = {name: share / sum(left.values()) for name, share in left.items()}
    run.weights = run.weights or {BASELINE: 1.0}
    return run


def final_spread(run: Backtest, valid: BacktestFold, test: BacktestFold | None) -> ErrorQuantiles:
    """From the latest errors, joined by the earlier ones where those alone are few."""
    folds = {"test": test, "validation": valid} if test else {"validation": valid}
    errors, sizes, independent = [], [], 0.0
    for name, fold in folds.items():
        if fold and independent < MANY:
            errors.append(fold.truth - run.blend(name))
            sizes.append(fold.sizes)
            independent += fold.stage.independent(fold.panel.horizon)
    return ErrorQuantiles.of(np.vstack(errors), np.vstack(sizes), independent)
