"""A feature recipe, and the encoder that it yields on some training rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from holdwater.features.calendar import lacks_season, learn_calendar, replaced_columns
from holdwater.features.categories import Levels
from holdwater.features.dates import DAY_OF_YEAR, MONTH
from holdwater.features.engineered import crossed_keys, learn_arithmetic
from holdwater.features.entities import entity_keys
from holdwater.features.inputs import FLOAT32_SAFE, Inputs
from holdwater.features.means import Key, category_keys, learn_means
from holdwater.features.nearby import learn_nearby
from holdwater.features.numbers import Fill, Numbers, Pieces, Scale, varying
from holdwater.features.strength import strength_of
from holdwater.features.text import learn_topics
from holdwater.features.training import Training
from holdwater.stored import Stored

NUMBER_STYLES = ("raw", "filled", "scaled", "soft", "pieces")
CATEGORY_STYLES = ("codes", "dummies", "means", "codes+means", "dummies+means")
# Beside codes or dummies, only a category with more levels than this gets target means.
FEW_LEVELS = 12


@dataclass(frozen=True)
class Features:
    numbers: str = "filled"
    categories: str = "dummies"
    min_count: int | None = None
    engineered: bool = False
    # Whether the columns that place a row on the time axis are used.
    clock: bool = True
    # Whether a dated row's season is given apart from the clock: see Calendar.
    seasonal: bool = False
    # Whether to add target means of the columns that `entity_keys` picks.
    entities: bool = False
    # Keep only this many of the strongest numbers.
    most_numbers: int | None = None
    # Skip encoding: the learner reads the typed frame.
    raw: bool = False
    precise: bool = False
    # No columns at all.
    blind: bool = False

    def reads_target(self, inputs: Inputs) -> bool:
        """If not, one encoding of all training rows can serve every fold."""
        means = "means" in self.categories and inputs.codes.shape[1] > 0
        screened = inputs.numbers.shape[1] > (self.most_numbers or np.inf)
        return means or screened or self.engineered or self.entities or bool(inputs.words)


class Source(Protocol):
    def transform(self, inputs: Inputs) -> np.ndarray: ...


class Step(Protocol):
    def apply(self, matrix: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Encoder(Stored):
    """Numeric sources side by side, through the steps, and then the category levels."""

    sources: tuple[Source, ...] = ()
    steps: tuple[Step, ...] = ()
    levels: Levels | None = None
    precise: bool = False

    @property
    def coded(self) -> int:
        """How many of the last columns hold category codes."""
        return 0 if self.levels is None or self.levels.dummies else len(self.levels.positions)

    def transform(self, inputs: Inputs) -> Any:
        if not self.sources:
            return inputs.frame
        parts = [source.transform(inputs) for source in self.sources]
        for step in self.steps:
            parts = [step.apply(_joined(parts))]
        return self.finish(parts, inputs)

    def finish(self, parts: list[np.ndarray], inputs: Inputs) -> np.ndarray:
        if self.steps:
            np.clip(parts[0], -FLOAT32_SAFE, FLOAT32_SAFE, out=parts[0])
        levels = [] if self.levels is None else [self.levels.transform(inputs)]
        return np.hstack([*parts, *levels], dtype=np.float64 if self.precise else np.float32)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def encode(train: Training, features: Features) -> tuple[Encoder, Any]:
    """The encoder and the training matrix, made once for all the candidates that ask."""
    if features.raw:
        return Encoder(), train.inputs.frame
    if features.blind:
        return Encoder((Numbers(np.empty(0, dtype=int)),)), np.empty((len(train), 0))
    return train.once(features, lambda: _encode(train, features))


def _encode(train: Training, features: Features) -> tuple[Encoder, np.ndarray]:
    numbers = _numbers(train, features)
    blocks = [(numbers, numbers.transform(train.inputs)), *_learned(train, features, numbers)]
    if features.seasonal and train.inputs.clock:
        calendar = learn_calendar(train, features.clock, smooth=features.numbers != "raw")
        blocks.append((calendar, calendar.transform(train.inputs)))
    parts = [values for _, values in blocks]
    steps: list[Step] = []
    for learn in _STEPS[features.numbers]:
        matrix = _joined(parts)
        steps.append(learn(matrix))
        parts = [steps[-1].apply(matrix)]
    levels = None
    if features.categories != "means":
        most = FEW_LEVELS if features.categories == "codes+means" else None
        dummies = "dummies" in features.categories
        levels = Levels.learn(train.inputs, features.min_count or train.min_count, dummies, most)
    sources = tuple(source for source, _ in blocks)
    encoder = Encoder(sources, tuple(steps), levels, features.precise)
    return encoder, encoder.finish(parts, train.inputs)


def _softly(matrix: np.ndarray) -> Scale:
    return Scale.learn(matrix, soft=True)


_STEPS: dict[str, tuple[Any, ...]] = {
    "raw": (),
    "filled": (Fill.learn,),
    "scaled": (Fill.learn, Scale.learn),
    "soft": (Fill.learn, _softly),
    "pieces": (Fill.learn, _softly, Pieces.learn),
}


def _numbers(train: Training, features: Features) -> Numbers:
    inputs = train.inputs
    positions = train.once("varying", lambda: varying(inputs.numbers))
    if features.seasonal and inputs.clock:
        # A learner that is no tree would follow a running column beyond the stopped clock.
        running = features.clock and features.numbers == "raw"
        positions = np.setdiff1d(positions, replaced_columns(train, running))
        if features.clock and lacks_season(train):
            positions = np.setdiff1d(positions, inputs.clock[0] + np.array([DAY_OF_YEAR, MONTH]))
    elif not features.clock:
        positions = np.setdiff1d(positions, inputs.clock)
    if features.most_numbers and len(positions) > features.most_numbers:
        ranked = np.argsort(-strength_of(train).numbers[positions], kind="stable")
        positions = np.sort(positions[ranked[: features.most_numbers]])
    objective, additive = train.objective, features.numbers not in ("raw", "filled")
    lower = int((positions < inputs.lower).sum()) if additive else 0
    logits, logs = lower * objective.is_classification, lower * objective.log_link
    return Numbers(positions, logits, objective.is_binary, logs)


def _learned(
    train: Training, features: Features, numbers: Numbers
) -> list[tuple[Source, np.ndarray]]:
    """The sources that read the target, each with its out-of-fold values for the training rows."""
    blocks: list[tuple[Source, np.ndarray]] = [
        train.origin.once(("text", column), partial(learn_topics, train.origin, column))
        for column in range(len(train.inputs.words))
    ]
    keys: list[Key] = []
    if "means" in features.categories:
        keys = category_keys(train, 2 if features.categories == "means" else FEW_LEVELS + 1)
    # Means of earlier rows firm up over time, which only a learner with a clock can allow for.
    timeless = features.entities and not features.clock and train.rule.time is not None
    folds = train.block_folds if timeless else train.inner_folds

    def means(keys: list[Key], counts: bool) -> tuple[Source, np.ndarray]:
        key = (*keys, counts, timeless)
        return train.once(key, lambda: learn_means(train, keys, counts, folds))

    if keys:
        blocks.append(means(keys, counts=features.numbers in ("raw", "filled")))
    if features.entities:
        blocks.append(means([key for key in entity_keys(train) if key not in keys], counts=False))
    if features.engineered and len(numbers.positions) + train.inputs.codes.shape[1] > 1:
        arithmetic = learn_arithmetic(train, numbers.positions)
        blocks.append((arithmetic, arithmetic.transform(train.inputs)))
        if not features.entities:
            blocks.append(means(crossed_keys(train, numbers.positions), counts=True))
        blocks += learn_nearby(train, numbers.positions, folds)
    return blocks
