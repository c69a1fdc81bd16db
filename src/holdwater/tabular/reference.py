"""Learning, during a fit, what `monitor` will compare new rows with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from holdwater.checks.dataset import Dataset
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import ValidatedStack
from holdwater.ensemble.stack import BASELINE_NAME
from holdwater.errors import HoldwaterError
from holdwater.explain.histogram import Histogram, binnable_values
from holdwater.explain.holdout_predictions import sample
from holdwater.features.anonymity import FEWEST_ROWS
from holdwater.features.inputs import InputLayout
from holdwater.learners.contract import OutOfTimeError
from holdwater.monitoring.expectation import ErrorModel, Unlabelled
from holdwater.monitoring.links import Links
from holdwater.monitoring.reference import ColumnReference, Reference, headline
from holdwater.monitoring.reliance import association, measure_reliance, steadied
from holdwater.splitting.rule import Rule
from holdwater.summary import FitSummary
from holdwater.tabular.diagnostics import predictor
from holdwater.tabular.holdout import Holdout
from holdwater.tabular.screening import Screened

MOST_ROWS = 20_000
MOST_CELLS = 1_000_000
ENTITY_SETS = 5
# The chance of taking noise for a difference between parts of the training rows.
PART_RISK = 0.01
# Both are fitted to real tables.
GAP_CLOSED, LEAST_LEFT = 1.1, 0.85


def learn_reference(
    screened: Screened,
    validated: ValidatedStack,
    tests: Sequence[Holdout],
    summary: FitSummary,
    on_all: bool,
    runner: Runner,
) -> Reference:
    """`on_all` if the final model will have learned from every row, and so know their levels."""
    layout, final = screened.whole if on_all else screened.main
    names, objective = layout.names, validated.data.objective
    most = int(np.clip(MOST_CELLS // max(len(names), 1), 500, MOST_ROWS))
    rows, predicted = _held_out(screened, validated, tests, most)
    # A dated model has no held-out prediction of its earliest rows, which belong here too.
    described = (
        rows
        if screened.rule.time is None
        else np.union1d(rows, sample(len(screened.dataset), most))
    )
    data, held = screened.dataset.take(described), np.searchsorted(described, rows)
    parts = _parts(data.rule)
    inputs = final.inputs.take(described) if on_all else layout.inputs(data.frame)
    values = binnable_values(data.frame, layout, inputs)
    columns = {name: _column(values[name], name in layout.categories, parts) for name in names}
    bins = {name: columns[name].histogram.bins(values[name][held]) for name in names}
    steady = steadied(predicted, objective)
    reliance = {name: association(bins[name], steady) for name in names}
    if (variance := float(steady.var(axis=0).sum())) and names:
        reliance = _reliance(validated, screened.main[0], data, reliance, variance, runner)
    new = _usual_new(screened, layout)
    columns = {
        name: replace(columns[name], reliance=reliance[name], usual_new=new.get(name, 0.0))
        for name in sorted(names, key=lambda name: -reliance[name])
    }
    clock = [name for name in (screened.clock.columns if screened.clock else ()) if name in columns]
    columns |= {name: replace(columns[name], usual_move=1.0) for name in clock}
    if len(rows) < 4 * FEWEST_ROWS:
        return Reference(columns)
    bins = {name: bins[name] for name in columns if name not in clock}
    parts = _parts(data.rule.take(held))
    unlabelled = Unlabelled(bins, predicted, None if data.weight is None else data.weight[held])
    scorer, decision = validated.spec.scorer, validated.stack.decision
    score = _final_score(screened, summary, len(final))
    errors = ErrorModel.of(unlabelled, data.target[held], objective, scorer, decision, score)
    links = _links(columns, bins, steady, parts) if len(bins) > 1 else None
    return Reference(columns, _column(headline(predicted), False, parts), variance, links, errors)


def _held_out(
    screened: Screened, validated: ValidatedStack, tests: Sequence[Holdout], most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rows in order, with predictions by models that had not seen them. Test rows come first."""
    rows, predicted = [test.rows for test in tests], [test.predicted for test in tests]
    if not screened.split.outer:
        judged = validated.judged[sample(len(validated.judged), max(most - sum(map(len, rows)), 0))]
        rows.append(screened.train_rows[judged])
        predicted.append(validated.stack.finished(validated.predictions[validated.winner][judged]))
    distinct, first = np.unique(np.concatenate(rows), return_index=True)
    kept = sample(len(distinct), most)
    return distinct[kept], np.vstack(predicted)[first[kept]]


def _parts(rule: Rule) -> list[np.ndarray]:
    """Periods or sets of entities, which differ by more than samples of independent rows do."""
    if rule.kind == "random":
        return []
    part = (
        rule.members % ENTITY_SETS
        if rule.time is None
        else replace(rule, group=None).units().of_row
    )
    return [np.flatnonzero(part == each) for each in np.unique(part)]


def _column(values: np.ndarray, is_category: bool, parts: list[np.ndarray]) -> ColumnReference:
    histogram = Histogram.of(values, is_category)
    counts = [histogram.count(values[part]) for part in parts]
    # Each part is held against the others, as new rows are against training.
    moves = [
        replace(histogram, counts=histogram.counts - c).moved(c, PART_RISK)
        for c in counts
        if len(parts) > 1
    ]
    return ColumnReference(
        histogram,
        usual_move=max(moves, default=0.0),
        # Of periods, the last says most about the next.
        usual_empty=float(counts[-1][-1] / counts[-1].sum()) if counts else 0.0,
    )


def _final_score(screened: Screened, summary: FitSummary, rows: int) -> float | None:
    """What a regression that has learned from `rows` rows should score on rows like them.

    More rows close a part of the gap between validation and training loss. Later rows and new
    entities hold other surprises, which they do not. Probabilities show the gain by themselves.
    """
    scorer, winner, split = screened.task.scorer, summary.winning_entry, screened.split
    loss, is_random = scorer.shortfall(winner.validation), screened.rule.kind == "random"
    if scorer.needs != "values" or not is_random or winner.train is None or not loss > 0:
        # The held-out predictions at hand lack their quantiles.
        return float(summary.test_score or winner.validation) if scorer.levels else None
    # Where most of the target is noise, the gap is memorised noise, which more rows do not remove.
    baseline = next(each for each in summary.leaderboard if each.candidate == BASELINE_NAME)
    explained = 1 - loss / max(scorer.shortfall(baseline.validation), loss)
    gap = min(scorer.shortfall(winner.train) / loss, 1) ** explained
    measured = [(loss, len(screened.folds[-1].train))]
    if summary.test_score:
        measured.append((scorer.shortfall(summary.test_score.value), len(split.tested[0].train)))
    # The test has fewer rows and needs less correction, so the two count alike.
    losses = [each * max(gap ** (GAP_CLOSED * (1 - n / rows)), LEAST_LEFT) for each, n in measured]
    return winner.validation + scorer.sign * float(loss - np.mean(losses))


def _reliance(
    validated: ValidatedStack,
    layout: InputLayout,
    data: Dataset,
    associations: dict[str, float],
    variance: float,
    runner: Runner,
) -> dict[str, float]:
    """The associations stand in if time is up, or a user's estimator refuses mixed rows."""
    stack = validated.stack
    last = {name: candidate.members[-1:] for name, candidate in stack.layers[0].items()}
    try:
        return measure_reliance(
            predictor(stack.with_first_layer(last), layout, runner),
            data.frame,
            associations,
            stack.objective,
            variance,
        )
    except (OutOfTimeError, HoldwaterError):
        return associations


def _usual_new(screened: Screened, layout: InputLayout) -> dict[str, float]:
    frame, test = screened.dataset.frame, screened.test_rows
    fold = screened.folds[-1].within(screened.train_rows)
    known, held = (screened.train_rows, test) if len(test) else (fold.train, fold.scored)
    return {
        name: float((~frame[name][held].is_in(frame[name][known].unique().implode())).sum())
        / len(held)
        for name in layout.categories
    }


def _links(
    columns: dict[str, ColumnReference],
    bins: dict[str, np.ndarray],
    steady: np.ndarray,
    parts: list[np.ndarray],
) -> Links:
    links = Links.of({name: each.histogram for name, each in columns.items()}, bins, steady)
    within = ({name: each[part] for name, each in bins.items()} for part in parts)
    shares = [each.share for own in within for each in links.broken(own, (), PART_RISK)[:1]]
    return replace(links, usual=max(shares, default=0.0))
