"""Judging the candidates of a comparison against each other."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from holdwater.api.fit import scored_stack
from holdwater.checks.scores.small_test import find_small_test
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import StackSpec, ValidatedStack, assemble
from holdwater.ensemble.cross_validation import CrossValidation
from holdwater.ensemble.layers import first_layer
from holdwater.ensemble.refitting import refitted
from holdwater.ensemble.stack import BASELINE_NAME, FittedCandidate
from holdwater.errors import HoldwaterError, counted, listed
from holdwater.findings import Finding, worst_first
from holdwater.scoring.comparison import Standings
from holdwater.scoring.decision import Decision
from holdwater.scoring.intervals import Evaluator
from holdwater.splitting.values import Units
from holdwater.summary import CompareSummary, Contender, Provenance, Regression, Score
from holdwater.tabular.describe_split import describe_split
from holdwater.tabular.holdout import predict_holdout, score_against_baseline, score_holdouts
from holdwater.tabular.regression import regression_of, remarks
from holdwater.tabular.screening import Screened, check_held_rows


@dataclass(frozen=True, eq=False)
class ValidatedCandidates:
    screened: Screened
    spec: StackSpec
    names: list[str]
    # It holds the baseline too, whether or not that is a candidate.
    validation: CrossValidation
    outside: Mapping[str, np.ndarray]

    @property
    def trained(self) -> list[str]:
        return [name for name in self.names if name in self.validation.candidates]

    def built(self, name: str, runner: Runner) -> ValidatedStack:
        """One candidate as a stack of its own."""
        validation, candidate = self.validation, self.validation.candidates[name]
        own = CrossValidation(validation.data, validation.folds, {name: candidate})
        layer = first_layer(own, runner, validation.candidates[BASELINE_NAME])
        return assemble(own, [layer], replace(self.spec, layers=({name: candidate.learner},)))

    def for_model(self, name: str, runner: Runner) -> tuple[Screened, ValidatedStack]:
        """A formula's model asks for its own columns and no others."""
        built = self.built(name, runner)
        formula = built.validation.candidates[name].learner.parameters.get("parsed")
        if formula is None:
            return self.screened, built
        screened = self.screened.only(formula.columns)
        return screened, replace(built, validation=replace(built.validation, data=screened.main[1]))


def rank_candidates(
    validated: ValidatedCandidates, made: Provenance, on_all: bool, runner: Runner
) -> CompareSummary:
    screened, study = validated.screened, validated.screened.study
    target, scorer = study.rows.target, study.rows.scorer
    assert target is not None
    evaluator, predicted, baseline, notes = _common_ground(validated)
    names = list(predicted)
    shown = [_shown(validated.spec, predicted[name]) for name in names]
    jackknives = runner.here().map(
        lambda _, each: evaluator.jackknife(each), None, shown, "Ranking"
    )
    standings = Standings.of(evaluator, jackknives)
    table = tuple(_contender(validated, name, names, standings) for name in validated.names)
    winner = names[standings.best]
    findings, checked = check_held_rows(screened)
    if len(study.split.main.test) and winner in validated.trained:
        score, seen = _holdout_score(validated, winner, runner)
    else:
        score, best = standings.unflattered(), standings.best
        seen = score_against_baseline(evaluator, predicted[winner], shown[best], baseline)[2]
        seen += find_small_test(evaluator.units, evaluator.truth, target.classes)
    regressions = tuple(_regression(validated, name, on_all, runner) for name in validated.names)
    for said, found in map(remarks, regressions):
        notes, findings = notes + said, findings + found
    if len({each.n for each in regressions if each}) > 1:
        notes.append("The formulas were fitted to different rows, so AIC and BIC do not compare.")
    notes += [f"Skipped {name}: {why}." for name, why in validated.validation.skipped.items()]
    return CompareSummary(
        source=study.rows.name,
        rows=study.rule.rows,
        task=target.task,
        target=target.name,
        metric=scorer.name,
        greater_is_better=scorer.greater_is_better,
        split=describe_split(study),
        table=table,
        best=validated.names.index(winner),
        tied=tuple(at for at, each in enumerate(table) if each.tied),
        test_score=score,
        advice=_advice(table, regressions, validated.names.index(winner)),
        regressions=regressions,
        findings=worst_first({(f.code, f.message): f for f in findings + seen}.values()),
        checked=tuple(dict.fromkeys([*checked, "small-test", "no-gain"])),
        notes=(*screened.notes, *notes),
        provenance=made,
    )


def _common_ground(
    validated: ValidatedCandidates,
) -> tuple[Evaluator, dict[str, np.ndarray], np.ndarray, list[str]]:
    """Each fold's predictions end to end, on the rows that every candidate can predict.

    Repeats are not averaged first, since that would turn each candidate into a bag of itself.
    """
    data, main = validated.screened.main[1], validated.screened.study.split.main
    rows = np.concatenate([fold.scored for fold in main.folds])

    def laid_out(name: str) -> np.ndarray:
        parts = validated.validation.candidates[name].predictions
        return data.objective.natural(np.vstack([parts[at] for at in range(len(main.folds))]))

    predicted = {name: laid_out(name) for name in validated.trained}
    predicted |= {name: values[main.train[rows]] for name, values in validated.outside.items()}
    if not predicted:
        raise HoldwaterError(
            f"Every candidate failed: {listed(validated.validation.skipped.items())}."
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
        validated.screened.study.rows.scorer,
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
    validated: ValidatedCandidates, name: str, names: list[str], standings: Standings
) -> Contender:
    if name not in names:
        return Contender(name, np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, False, True)
    score, (gap, low, high) = (
        standings.score(names.index(name)),
        standings.behind(names.index(name)),
    )
    verified = name not in validated.outside
    return Contender(name, score.value, score.low, score.high, gap, low, high, low <= 0, verified)


def _holdout_score(
    validated: ValidatedCandidates, name: str, runner: Runner
) -> tuple[Score, list[Finding]]:
    screened, built = validated.screened, validated.built(name, runner)
    stack = scored_stack(screened, built, built.stack, True, runner.share(0.5))[0]
    tested = predict_holdout(
        screened, stack, screened.main[0], screened.study.split.main.test, runner
    )
    score, _, findings = score_holdouts(screened.study.dataset, [tested])
    return score, findings


def _regression(
    validated: ValidatedCandidates, name: str, on_all: bool, runner: Runner
) -> Regression | None:
    candidate, main = validated.validation.candidates.get(name), validated.screened.study.split.main
    if candidate is None or candidate.learner.algorithm != "formula":
        return None
    if candidate.whole and len(main.train) == validated.screened.study.rule.rows:
        return regression_of(FittedCandidate(candidate.learner, candidate.members))
    runner = replace(runner, until=None)
    built = validated.built(name, runner)
    if on_all:
        stack = refitted(built, built.stack, validated.screened.whole[1], runner)[0]
    else:
        stack = scored_stack(validated.screened, built, built.stack, False, runner)[0]
    return regression_of(stack.layers[0][name])


def _advice(
    table: tuple[Contender, ...], regressions: tuple[Regression | None, ...], best: int
) -> str:
    def called(at: int) -> str:
        return f"{table[at].candidate!r}" + ("" if table[at].verified else " (unverified)")

    tied = [at for at, each in enumerate(table) if each.tied]
    rivals = sum(not np.isnan(each.score) for each in table) - 1
    if not rivals:
        return f"There is nothing to compare {called(best)} with."
    if len(tied) <= 1:
        others = "the other" if rivals == 1 else "each of the others"
        return f"Use {called(best)}: it is better than {others} by more than chance explains."

    def complexity(at: int) -> tuple[bool, float, float]:
        regression = regressions[at]
        terms = len(regression.terms) if regression else np.inf
        return not table[at].verified, terms, table[at].difference

    simplest = min(tied, key=complexity)
    if simplest == best:
        rest = (
            called(next(at for at in tied if at != best))
            if len(tied) == 2
            else f"{len(tied) - 1} others"
        )
        return f"Use {called(best)}, although its lead over {rest} could be chance."
    return f"Use {called(simplest)}: it is simpler, and the lead of {called(best)} could be chance."
