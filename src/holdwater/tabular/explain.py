"""Importance, contributions and gains of a table model."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from holdwater.checks.catalog import run_checks
from holdwater.checks.split.shared_rows import row_hashes
from holdwater.checks.stages import HoldoutStage, Overlap
from holdwater.engine.runner import Runner
from holdwater.engine.threads import all_cores, one_blas_thread
from holdwater.errors import HoldwaterError, counted
from holdwater.explain.contributions import contributions
from holdwater.explain.details import Estimate
from holdwater.explain.holdout_predictions import HoldoutPredictions
from holdwater.explain.importance import MOST_ROWS, FoldPredictor, permutation_importance
from holdwater.explain.ranking import SHARES, Ranking, rows_in
from holdwater.io.reading import ReadOptions
from holdwater.messages import tell
from holdwater.schema.target import check_scorable
from holdwater.scoring.metrics import Scorer
from holdwater.tabular.diagnostics import class_labels, predictor
from holdwater.tabular.evaluate import essentials, scored_of
from holdwater.tabular.fitted import Fitted
from holdwater.tabular.predict import predicted_batches

MOST_EXPLAINED_ROWS = 10_000


def importance_table(fitted: Fitted, estimates: tuple[Estimate, ...]) -> pl.DataFrame:
    if not estimates and fitted.layout.names:
        why = dict(fitted.details.left_out).get("importance", "it was not asked for")
        raise HoldwaterError(
            f"This model holds no importance ({why}). Pass labelled rows that it has not seen, "
            "as importance(rows), or fit with report= to have it measured on the test rows."
        )
    schema = {"column": pl.String} | dict.fromkeys(("importance", "low", "high"), pl.Float64)
    lines = [(each.name, each.value, each.low, each.high) for each in estimates]
    return pl.DataFrame(lines, schema, orient="row")


def measure_importance(
    fitted: Fitted, scorer: Scorer, rows: Any, read: ReadOptions
) -> tuple[Estimate, ...]:
    held = _labelled(fitted, rows, read, MOST_ROWS)
    if not fitted.layout.names:
        return ()
    predict = predictor(fitted.stack, fitted.layout, Runner(all_cores()))
    fold_predictor = FoldPredictor(predict, fitted.stack.decision, np.arange(len(held)))
    with one_blas_thread():
        return permutation_importance(held, [fold_predictor], fitted.layout.names, scorer)


def _labelled(
    fitted: Fitted, data: Any, read: ReadOptions, most: int | None = None
) -> HoldoutPredictions:
    """All usable rows without their columns, or a random `most` of them with their columns."""
    random, keys = np.random.default_rng(0), np.empty(0)
    frames: list[pl.DataFrame] = []
    parts, rows, seen = [], 0, 0
    for batch in predicted_batches(fitted, data, read):
        part, usable = essentials(fitted, batch)
        truth, name = part["truth"].to_numpy(), fitted.target.name
        check_scorable(fitted.summary.metric, truth[usable], rows + np.flatnonzero(usable), name)
        seen += fitted.seen.count(row_hashes(batch.inputs, truth)[usable])
        rows += len(usable)
        parts.append(part.filter(usable))
        if most is not None:
            keys = np.append(keys, random.random(usable.sum()))
            kept = np.sort(np.argsort(keys)[:most])
            frame = pl.concat([*frames, batch.typed.filter(usable)], how="diagonal")
            keys, parts = keys[kept], [pl.concat(parts)[kept]]
            frames = [frame[kept] if frame.width else frame]
    table = pl.concat(parts)
    if not table.height:
        raise HoldwaterError(f"No row has a {fitted.target.name!r} to score against.")
    if run_checks(HoldoutStage(seen=Overlap(seen, rows, fitted.seen.chance))).findings:
        tell([f"The model trained on {counted(seen, 'row')} of these, which flatters the result."])
    scored, count = scored_of(table), table.height
    weight = np.ones(count) if scored.weight is None else scored.weight
    frame, predicted = frames[0] if frames else pl.DataFrame(), table["predicted"].to_numpy()
    return HoldoutPredictions(
        frame, np.arange(count), scored.target, weight, scored.rule, predicted
    )


def contribution_table(fitted: Fitted, rows: Any, read: ReadOptions) -> pl.DataFrame:
    batches, count = [], 0
    if fitted.details.background is None:
        raise HoldwaterError("This model holds no background rows. Fit it with hw.fit to explain.")
    for batch in predicted_batches(fitted, rows, read):
        batches.append(batch)
        if (count := count + len(batch.predicted)) > MOST_EXPLAINED_ROWS:
            raise HoldwaterError(
                f"explain takes at most {MOST_EXPLAINED_ROWS:,} rows, as each costs hundreds of "
                "predictions. Pass the rows of interest, or use importance for the whole table."
            )
    frame = pl.concat([batch.typed for batch in batches], how="diagonal")
    predicted = np.vstack([batch.predicted for batch in batches])
    predict = predictor(fitted.stack, fitted.layout, Runner(all_cores()))
    with one_blas_thread():
        found = contributions(
            predict, frame, fitted.details.background, fitted.layout.names, predicted
        )
    own = {"prediction": predicted.max(axis=1), "base": found.base}
    columns = [pl.Series(name, values, nan_to_null=True) for name, values in own.items()]
    if predicted.shape[1] > 1:
        labels = pl.Series("class", fitted.target.decode(predicted.argmax(axis=1)).tolist())
        columns.insert(0, labels)
    columns = [column.alias(_unused(column.name, found.names)) for column in columns]
    for name, values in zip(found.names, found.values.T, strict=True):
        columns.append(pl.Series(name, values, nan_to_null=True))
    return pl.DataFrame(columns)


def _unused(name: str, taken: list[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def gains_table(fitted: Fitted, rows: Any, k: Any, read: ReadOptions) -> pl.DataFrame:
    if not fitted.stack.objective.is_binary:
        raise HoldwaterError(
            "Gains rank rows by the chance of one of two classes, but this task is "
            f"{fitted.target.task}."
        )
    if rows is None:
        if not fitted.details.rankings:
            raise HoldwaterError("The held-out rows had one class only. Pass labelled rows.")
        ranking = fitted.details.rankings[0]
        return ranking.table(_ranks(k, ranking.count))
    held, label = _labelled(fitted, rows, read), class_labels(fitted.target)[1]
    if not held.target.any():
        raise HoldwaterError(f"No row is {label!r}, so there is nothing to find. Pass more rows.")
    ranks = _ranks(k, len(held))
    exact = np.union1d(ranks, [len(held)])
    return Ranking.of(label, held.target, held.predicted[:, 0], held.weight, exact).table(ranks)


def _ranks(k: Any, count: int) -> np.ndarray:
    if k is None:
        return np.unique(rows_in(SHARES, count))
    ranks = []
    for each in k if isinstance(k, list | tuple | range | np.ndarray) and len(k) else [k]:
        if isinstance(each, Integral) and not isinstance(each, bool) and 1 <= int(each) <= count:
            ranks.append(int(each))
        elif isinstance(each, Real) and not isinstance(each, Integral) and 0 < float(each) <= 1:
            ranks.append(max(int(rows_in([float(each)], count)[0]), 1))
        else:
            raise HoldwaterError(
                f"k={each!r} is neither a count of rows, from 1 to {count:,}, nor a share of "
                "them, such as 0.1."
            )
    return np.array(ranks)
