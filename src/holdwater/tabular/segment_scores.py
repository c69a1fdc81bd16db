"""A model's score and rates in each segment of the rows, and the largest gaps between segments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import comb
from statistics import NormalDist

import numpy as np
import polars as pl

from holdwater.scoring.intervals import Evaluator, Labelled
from holdwater.scoring.metric_functions import balanced_accuracy, mean_of
from holdwater.scoring.metrics import SCORERS, UNIT_RANGE, Scorer
from holdwater.summary import Score

# A figure that rests on fewer rows would set the largest gap by luck alone.
FEWEST_FOR_A_GAP = 10
RIGHT = SCORERS["accuracy"]
FLAGGED = Scorer("flagged", lambda _, labels: mean_of(labels), "labels", bounds=UNIT_RANGE)
MEAN_RECALL = SCORERS["balanced_accuracy"]
MEAN_PRECISION = replace(MEAN_RECALL, formula=lambda truth, said: balanced_accuracy(said, truth))
GAP_SCHEMA = {
    "measure": pl.String,
    **dict.fromkeys(("gap", "low", "high"), pl.Float64),
    **dict.fromkeys(("highest", "lowest"), pl.String),
}


@dataclass(frozen=True, eq=False)
class Measure:
    scorer: Scorer
    shown: np.ndarray
    # The rows that it is a share of, if not all.
    among: np.ndarray | None = None

    def score(self, data: Labelled, rows: np.ndarray) -> Score | None:
        rows = rows if self.among is None else rows[self.among[rows]]
        return Evaluator.of(self.scorer, data, rows).score(self.shown[rows]) if len(rows) else None


def rates(truth: np.ndarray, labels: np.ndarray, classes: int) -> dict[str, Measure]:
    """Of the positive one of two classes. Of more, they are means over the classes."""
    if classes > 2:
        return {
            "precision": Measure(MEAN_PRECISION, labels),
            "recall": Measure(MEAN_RECALL, labels),
        }
    return {
        "precision": Measure(RIGHT, labels, labels == 1),
        "recall": Measure(RIGHT, labels, truth == 1),
        "flagged": Measure(FLAGGED, labels),
    }


def score_segments(
    labels: pl.DataFrame,
    members: Sequence[np.ndarray],
    data: Labelled,
    measures: dict[str, Measure],
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The segments' table, and the gaps'. The first measure is the one called "score"."""
    figures, gaps = [pl.Series("rows", list(map(len, members)))], []
    names = [segment_name(row) for row in labels.iter_rows()]
    for title, measure in measures.items():
        scores = [measure.score(data, rows) for rows in members]
        prefix = "" if title == "score" else f"{title}_"
        for column, part in ((title, "value"), (f"{prefix}low", "low"), (f"{prefix}high", "high")):
            values = [score and getattr(score, part) for score in scores]
            figures.append(pl.Series(column, values, pl.Float64))
        gaps += _largest_gap(title, names, scores)
    taken = {each.name for each in figures}
    spare = "segment" if labels.width == 1 else "segment_{}"
    labels = labels.rename({name: spare.format(name) for name in labels.columns if name in taken})
    return labels.hstack(figures), pl.DataFrame(gaps, GAP_SCHEMA, orient="row")


def segment_name(labels: Sequence[object]) -> str:
    return ", ".join("(empty)" if label is None else str(label) for label in labels)


def _largest_gap(title: str, names: list[str], scores: list[Score | None]) -> list[tuple]:
    known = [
        (score, name)
        for score, name in zip(scores, names, strict=True)
        if score and score.rows >= FEWEST_FOR_A_GAP and np.isfinite(score.value)
    ]
    if len(known) < 2:
        return []
    (bottom, lowest), *_, (top, highest) = sorted(known, key=lambda pair: pair[0].value)
    # Any two might have been the furthest apart, so the interval holds for all pairs at once.
    widening = NormalDist().inv_cdf(0.025 / comb(len(known), 2)) / NormalDist().inv_cdf(0.025)
    below = np.hypot(top.value - top.low, bottom.high - bottom.value)
    above = np.hypot(top.high - top.value, bottom.value - bottom.low)
    gap = top.value - bottom.value
    return [(title, gap, gap - widening * below, gap + widening * above, highest, lowest)]
