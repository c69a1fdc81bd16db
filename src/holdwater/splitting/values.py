"""Splits as values. Every array holds row positions, in ascending order."""

from dataclasses import dataclass

import numpy as np

NO_ROWS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class Fold:
    train: np.ndarray
    scored: np.ndarray
    # A fold that is not judged only supplies upper layers with out-of-fold predictions.
    judged: bool = True

    def within(self, rows: np.ndarray) -> "Fold":
        """This fold of the subset `rows`, as positions in the whole."""
        return Fold(rows[self.train], rows[self.scored], self.judged)


@dataclass(frozen=True, eq=False)
class Trial:
    """Rows to fit and choose on, their folds (positions within `train`), and sealed test rows."""

    train: np.ndarray
    folds: tuple[Fold, ...]
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Split:
    """`main` gives the model. With nested folds, the `outer` trials give the test score."""

    main: Trial
    outer: tuple[Trial, ...] = ()
    one_validation_set: bool = False

    @property
    def tested(self) -> tuple[Trial, ...]:
        return self.outer or ((self.main,) if len(self.main.test) else ())

    def sets(self) -> dict[str, np.ndarray]:
        """The disjoint train, valid and test rows. Rows in none were left out by the rule."""
        main = self.main
        if not self.one_validation_set:
            return {"train": main.train, "valid": NO_ROWS, "test": main.test}
        fold = main.folds[-1].within(main.train)
        return {"train": fold.train, "valid": fold.scored, "test": main.test}


@dataclass(frozen=True, eq=False)
class Units:
    """For each row, the number of its independent unit, counted from 0 without gaps."""

    name: str
    of_row: np.ndarray

    @property
    def count(self) -> int:
        return int(self.of_row.max(initial=-1)) + 1
