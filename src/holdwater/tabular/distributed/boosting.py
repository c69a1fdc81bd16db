"""`fit` on a table too large for one machine: choose on a sample, then boost on every row."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from holdwater.checks.split.shared_rows import SeenRows, row_hashes
from holdwater.engine.partitions import Partitions
from holdwater.engine.runner import Runner
from holdwater.ensemble.build import ValidatedStack
from holdwater.ensemble.portfolio import SPREADABLE
from holdwater.ensemble.search import build
from holdwater.errors import HoldwaterError
from holdwater.findings import worst_first
from holdwater.io.table import Table
from holdwater.learners.boosting import rounds_for, standardised
from holdwater.learners.contract import Problem
from holdwater.learners.lightgbm import LightGBMTrees, native_settings, trees_text
from holdwater.learners.member import Member
from holdwater.learners.monotone import encode_for
from holdwater.learners.rates import per_unit
from holdwater.options.holdout_spec import parse_cut
from holdwater.options.parsing import Options
from holdwater.options.recipe import AUTO
from holdwater.runs import Call
from holdwater.schema.target import check_scorable, read_weights
from holdwater.scoring.intervals import for_next_period
from holdwater.tabular.choose_split import role_options
from holdwater.tabular.describe_split import describe_split
from holdwater.tabular.distributed.sampling import StreamedSplit, numbered_batches, sample_of
from holdwater.tabular.evaluate import evaluate
from holdwater.tabular.fitted import Fitted, TrainedModel
from holdwater.tabular.holdout import period_scores
from holdwater.tabular.prepare import prepare
from holdwater.tabular.train import complete


def fit_partitioned(data: Any, cells: int, call: Call, runner: Runner) -> TrainedModel:
    options, local = _spreadable(call.options), runner.here()
    sample, positions = sample_of(data, cells, options)
    test = StreamedSplit.asked(options)
    first = prepare(sample, replace(options, test=test), local)[0]
    share = cut if isinstance(cut := parse_cut("test", test), float) else 0.0
    streamed = StreamedSplit(first, tuple(first.kinds), share, options.seed, positions)
    # From here on the sample holds no test row.
    sample = replace(sample, frame=sample.frame.filter(streamed.masks(sample, positions)[0]))
    roles = role_options(first.roles, first.rule.kind)
    screened, spec = prepare(sample, replace(options, test=0, **roles), local)
    validated = build(screened.main[1], screened.folds, spec, local)
    fitted = complete(screened, validated, [], call.but(train_on_all=False), local).fitted

    def tables(which: str) -> Iterator[Table]:
        for table, numbers in numbered_batches(data, options):
            train, held = streamed.masks(table, numbers)
            mask = {"train": train, "test": held, "rest": ~train}[which]
            if mask.any():
                yield replace(table, frame=table.frame.filter(mask))

    booster = Booster(fitted, validated, runner)
    fitted, rows = booster.trained_with(tables("train")), booster.partitions.rows
    summary, counts = fitted.summary, {"train": rows, "test": 0}
    if len(first.test_rows):
        scored = evaluate(fitted, spec.scorer, tables("test"), call)
        score = scored.test_score
        if screened.clock:
            score = for_next_period(
                score, period_scores(screened.dataset, validated, []), spec.scorer
            )
        findings = {each.code: each for each in (*summary.findings, *scored.findings)}
        summary = replace(
            summary,
            test_score=score,
            baseline_score=scored.baseline_score,
            findings=worst_first({*findings.values(), *first.split_findings}),
        )
        counts["test"] = scored.test_score.rows
        reference = fitted.reference.anchored(scored.test_score.value)
        fitted = replace(fitted, reference=reference, pricing=scored.pricing)
        if options.train_on_all:
            fitted = booster.trained_with(tables("rest"))
    described = f"Test is {counts['test']:,} rows." if counts["test"] else "There is no test set."
    note = (
        f"The recipe and leaderboard come from a sample of {len(validated.data):,} training rows."
    )
    summary = replace(
        summary,
        rows=sum(counts.values()),
        split=replace(describe_split(first), rows=counts, description=described),
        notes=(*summary.notes, note),
    )
    return TrainedModel(replace(fitted, summary=call.timed(summary)), spec.scorer)


def _spreadable(options: Options) -> Options:
    if options.time_limit is not None:
        raise HoldwaterError(
            "Training across workers cannot be stopped, so it takes no time_limit."
        )
    (layer, *upper) = options.layers or [SPREADABLE]
    own = {name: each for name, each in layer.items() if each.algorithm != AUTO}
    if len(own) < len(layer):
        layer = {f"{name}_auto" if name in own else name: e for name, e in SPREADABLE.items()} | own
    boosters = {
        name: each.but(categories="codes").checked()
        for name, each in layer.items()
        if each.algorithm == "lightgbm" and not each.parameters.get("linear_start")
    }
    if (
        upper
        or len(boosters) < len(layer)
        or len({each.features for each in boosters.values()}) > 1
    ):
        raise HoldwaterError(
            "This table is too large for one worker, so layers can only be one layer of lightgbm "
            "candidates that share their features."
        )
    return replace(options, layers=(boosters,))


class Booster:
    """Trains the sample's chosen boosters on all the rows that it has been given so far."""

    def __init__(self, fitted: Fitted, validated: ValidatedStack, runner: Runner) -> None:
        assert runner.cluster is not None
        self.fitted, self.validated, self.partitions = fitted, validated, Partitions(runner.cluster)
        self.hashes: list[np.ndarray] = []
        self.candidates = {
            n: s for n, s in fitted.stack.layers[0].items() if n in fitted.stack.weights
        }
        learner, sample = next(iter(self.candidates.values())).learner, per_unit(validated.data)
        self.encoder, matrix = encode_for(sample, learner.features)
        self.problem = Problem(matrix, sample, {}, sample.seed, self.encoder.coded)
        _, self.centre, self.spread = standardised(self.problem)
        # Of all the rows sent: the labels' weighted sum, the weights' sum and the least target.
        self.total, self.weight, self.least = 0.0, 0.0, np.inf

    def trained_with(self, tables: Iterator[Table]) -> Fitted:
        for table in tables:
            self._send(table)
        candidates = {
            name: replace(candidate, members=(self._boost(name),))
            for name, candidate in self.candidates.items()
        }
        stack, seen = self.fitted.stack, SeenRows.of(np.concatenate(self.hashes))
        return replace(self.fitted, stack=replace(stack, layers=(candidates,)), seen=seen)

    def _send(self, table: Table) -> None:
        fitted, objective = self.fitted, self.fitted.stack.objective
        typed, (y, usable) = fitted.schema.apply(table).frame, fitted.target.read(table)
        target, weight = y, np.ones(len(y))
        if "weight" in fitted.roles:
            weight = read_weights(typed[fitted.roles["weight"]])
        if "exposure" in fitted.roles:
            exposure = typed[fitted.roles["exposure"]].fill_null(0).to_numpy()
            y, weight = y / np.where(exposure > 0, exposure, 1), weight * exposure
        rows = np.flatnonzero(usable & (weight > 0))
        check_scorable(fitted.summary.metric, y[rows], rows, fitted.target.name)
        sampled = self.problem.train
        weight = objective.row_weights(y[rows], weight[rows])
        # On the scale that the sample's penalties were chosen for.
        weight *= sampled.importance[0] / (1 if sampled.weight is None else sampled.weight[0])
        weight *= abs(sampled.target[0]) if objective.definition.relative else 1
        labels = (objective.working(y[rows]) - self.centre) / self.spread
        self.total, self.weight = self.total + weight @ labels, self.weight + weight.sum()
        self.least = y[rows].astype(float).min(initial=self.least)
        inputs = fitted.layout.inputs(typed[rows])
        self.hashes.append(row_hashes(inputs, target[rows]))
        self.partitions.add(self.encoder.transform(inputs), labels, weight)

    def _boost(self, name: str) -> Member:
        problem = replace(self.problem, settings=self.candidates[name].learner.settings)
        found = self.validated.validation.candidates[name].found
        rounds = problem.settings["n_estimators"] or rounds_for(self.partitions.rows, found)
        columns = problem.matrix.shape[1]
        categories = list(range(columns - problem.coded, columns))
        booster = self.partitions.boost(native_settings(problem), rounds, categories)
        objective = self.fitted.stack.objective
        text = trees_text(booster.model_to_string(num_iteration=rounds).encode())
        trees = LightGBMTrees(
            text, self.centre, self.spread, objective.is_classification, objective.log_link
        )
        factor = None
        if objective.log_link:
            predicted = np.average(
                trees.predict(problem.matrix)[:, 0], weights=problem.train.uneven
            )
            factor = float(self.spread * self.total / self.weight / predicted)
        return Member(self.encoder, trees, factor=factor, least=0.0 if self.least >= 0 else -np.inf)
