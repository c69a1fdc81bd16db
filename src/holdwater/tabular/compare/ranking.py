"""Judging the candidates of a comparison against each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from holdwater.checks.catalog import run_checks
from holdwater.checks.columns.leaving_out import left_out
from holdwater.checks.quick_model import Predictions
from holdwater.checks.stages import (
    PredictionsStage,
    RegressionStage,
    ScoreStage,
)
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import StackSpec, ValidatedStack, assemble
from holdwater.ensemble.cross_validation import CrossValidation
from holdwater.ensemble.layers import first_layer
from holdwater.ensemble.refitting import refitted
from holdwater.ensemble.stack import BASELINE_NAME, FittedCandidate
from holdwater.ensemble.variants import variant_settings
from holdwater.errors import HoldwaterError, counted, listed
from holdwater.findings import worst_first
from holdwater.scoring.comparison import Standings
from holdwater.scoring.decision import Decision
from holdwater.scoring.intervals import Evaluator, for_next_period
from holdwater.splitting.values import Units
from holdwater.summary import CompareSummary, Contender, Provenance, Regression, comparability_notes
from holdwater.tabular.compare.advice import advise
from holdwater.tabular.describe_split import describe_split
from holdwater.tabular.holdout import (
    period_scores,
    predict_holdout,
    score_against_baseline,
    score_holdouts,
)
from holdwater.tabular.regression import regression_notes, regression_of
from holdwater.tabular.screening import Screened, holdout_stage
from holdwater.tabular.train import scored_stack


@dataclass(frozen=True, eq=False)
class ValidatedCandidates:
    screened: Screened
    spec: StackSpec
    names: list[str]
    # It holds the baseline too, whether or not that is a candidate.
    validation: CrossValidation
    outside: Mapping[str, np.ndarray]
    # The columns that those came from, and the columns that the user vouches for.
    columns: Sequence[str] = ()
    trusted: Sequence[str] = ()

    @property
    def trained(self) -> list[str]:
        return [name for name in self.names if name in self.validation.candidates]

    def as_stack(self, name: str, runner: Runner) -> ValidatedStack:
        """One candidate as a stack of its own."""
        validation, candidate = self.validation, self.validation.candidates[name]
        own = CrossValidation(validation.data, validation.folds, {name: candidate})
        layer = first_layer(own, runner, validation.candidates[BASELINE_NAME])
        return assemble(own, [layer], replace(self.spec, layers=({name: candidate.learner},)))

    def for_model(self, name: str, runner: Runner) -> tuple[Screened, ValidatedStack]:
        """A formula's model asks for its own columns and no others."""
        validated = self.as_stack(name, runner)
        formula = validated.validation.candidates[name].learner.parameters.get("parsed")
        if formula is None:
            return self.screened, validated
        screened = self.screened.only(formula.columns)
        return screened, replace(
            validated, validation=replace(validated.validation, data=screened.main[1])
        )


def rank_candidates(
    candidates: ValidatedCandidates, provenance: Provenance, on_all: bool, runner: Runner
) -> CompareSummary:
    screened = candidates.screened
    target, scorer = screened.task.target, screened.task.scorer
    assert target is not None
    evaluator, predicted, baseline, notes = _common_ground(candidates)
    names = list(predicted)
    shown = [_shown(candidates.spec, predicted[name]) for name in names]
    jackknives = runner.here().map(
        lambda _, each: evaluator.jackknife(each), None, shown, "Ranking"
    )
    standings = Standings.of(evaluator, jackknives)
    table = tuple(_contender(candidates, name, names, standings) for name in candidates.names)
    settings = variant_settings((candidates.spec.layers or [{}])[0])
    table = tuple(replace(each, settings=settings.get(each.candidate, "")) for each in table)
    winner = names[standings.best]
    holdout = holdout_stage(screened)
    if len(screened.test_rows) and winner in candidates.trained:
        scores = _holdout_score(candidates, winner, runner)
        score = scores.score
    else:
        score, best = standings.unflattered(), standings.best
        scores = score_against_baseline(evaluator, predicted[winner], shown[best], baseline)
        holdout = replace(holdout, units=evaluator.units, truth=evaluator.truth)
    if screened.clock and winner in candidates.trained:
        periods = period_scores(screened.dataset, candidates.as_stack(winner, runner), [])
        score = for_next_period(score, periods, scorer)
    regressions = tuple(_regression(candidates, name, on_all, runner) for name in candidates.names)
    fitted = [each for each in regressions if each]
    notes += regression_notes(fitted)
    stages = (_predictions_stage(candidates), holdout, scores, RegressionStage(fitted))
    checks = sum(map(run_checks, stages), screened.checks)
    notes += comparability_notes(fitted)
    notes += [f"Skipped {name}: {why}." for name, why in candidates.validation.skipped.items()]
    return CompareSummary(
        source=screened.task.name,
        rows=screened.rule.rows,
        task=target.task,
        target=target.name,
        metric=scorer.name,
        greater_is_better=scorer.greater_is_better,
        split=describe_split(screened),
        table=table,
        best=candidates.names.index(winner),
        tied=tuple(at for at, each in enumerate(table) if each.tied),
        test_score=score,
        baseline_score=scores.baseline,
        advice=advise(table, regressions, candidates.names.index(winner)),
        regressions=regressions,
        findings=worst_first(checks.findings),
        checked=checks.codes,
        notes=(*screened.notes, *notes),
        provenance=provenance,
    )


def _predictions_stage(candidates: ValidatedCandidates) -> PredictionsStage:
    screened, verified = candidates.screened, []
    dataset = screened.dataset.take(screened.train_rows).without(left_out(screened.findings))
    rows = np.concatenate([fold.scored for fold in screened.folds])
    for name in candidates.trained if candidates.columns else ():
        parts = candidates.validation.candidates[name].predictions
        values = np.vstack([parts[at] for at in range(len(screened.folds))])
        if (known := ~np.isnan(values[:, 0])).any():
            verified.append(Predictions(dataset, rows[known], values[known]))
    return PredictionsStage(dataset, candidates.columns, candidates.trusted, verified)


def _common_ground(
    candidates: ValidatedCandidates,
) -> tuple[Evaluator, dict[str, np.ndarray], np.ndarray, list[str]]:
    """Each fold's predictions end to end, on the rows that every candidate can predict.

    Repeats are not averaged first, since that would turn each candidate into a bag of itself.
    """
    data, main = candidates.screened.main[1], candidates.screened.split.main
    rows = np.concatenate([fold.scored for fold in main.folds])

    def laid_out(name: str) -> np.ndarray:
        parts = candidates.validation.candidates[name].predictions
        return data.objective.natural(np.vstack([parts[at] for at in range(len(main.folds))]))

    predicted = {name: laid_out(name) for name in candidates.trained}
    predicted |= {name: values[main.train[rows]] for name, values in candidates.outside.items()}
    if not predicted:
        raise HoldwaterError(
            f"Every candidate failed: {listed(candidates.validation.skipped.items())}."
        )
    known = ~np.any([np.isnan(each[:, 0]) for each in predicted.values()], axis=0)
    if not known.any():
        raise HoldwaterError("No validation row has a prediction from every candidate.")
    distinct, repeat = np.unique(rows[known], return_inverse=True)
    notes = []
    if lost := int(np.count_nonzero(np.bincount(rows))) - len(distinct):
        notes.append(f"Not scored: {counted(lost, 'row')} that some candidate cannot predict.")
    units, rows = data.rule.take(distinct).units(), rows[known]
    evaluator = Evaluator(
        candidates.screened.task.scorer,
        data.target[rows],
        None if data.weight is None else data.weight[rows],
        Units(units.name, units.of_row[repeat]),
        overlapping=len(main.folds) > 1,
        rows=len(distinct),
    )
    predicted = {name: each[known] for name, each in predicted.items()}
    return evaluator, predicted, laid_out(BASELINE_NAME)[known], notes


def _shown(spec: StackSpec, predicted: np.ndarray) -> np.ndarray:
    """A threshold is applied only if the user set it: one tuned on these rows would flatter."""
    return Decision(spec.threshold or 0.5).shown_to(spec.scorer, predicted)


def _contender(
    candidates: ValidatedCandidates, name: str, names: list[str], standings: Standings
) -> Contender:
    if name not in names:
        return Contender(name, np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, False, True)
    score, (gap, low, high) = (
        standings.score(names.index(name)),
        standings.behind(names.index(name)),
    )
    verified = name not in candidates.outside
    return Contender(name, score.value, score.low, score.high, gap, low, high, low <= 0, verified)


def _holdout_score(candidates: ValidatedCandidates, name: str, runner: Runner) -> ScoreStage:
    screened, validated = candidates.screened, candidates.as_stack(name, runner)
    stack = scored_stack(screened, validated, validated.stack, True, runner.share(0.5))[0]
    tested = predict_holdout(screened, stack, screened.main[0], screened.test_rows, runner)
    return score_holdouts(screened.dataset, [tested])


def _regression(
    candidates: ValidatedCandidates, name: str, on_all: bool, runner: Runner
) -> Regression | None:
    candidate, main = candidates.validation.candidates.get(name), candidates.screened.split.main
    if candidate is None or candidate.learner.algorithm != "formula":
        return None
    if candidate.whole and len(main.train) == candidates.screened.rule.rows:
        return regression_of(FittedCandidate(candidate.learner, candidate.members))
    runner = replace(runner, until=None)
    validated = candidates.as_stack(name, runner)
    if on_all:
        stack = refitted(validated, validated.stack, candidates.screened.whole[1], runner)[0]
    else:
        stack = scored_stack(candidates.screened, validated, validated.stack, False, runner)[0]
    return regression_of(stack.layers[0][name])
