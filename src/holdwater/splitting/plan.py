"""From what the user asked for, and the table's size, to a frozen Split."""

from dataclasses import dataclass, replace

import numpy as np

from holdwater.errors import HoldwaterError, counted
from holdwater.splitting.rule import Rule
from holdwater.splitting.values import NO_ROWS, Fold, Split, Trial

# Below either, one test set is too noisy, and nested folds give the test score.
NESTED_BELOW_ROWS = 2_000
NESTED_BELOW_GROUPS = 50
OUTER_FOLDS = 5
# Each is then about as long as the test period, so candidates are judged as far ahead.
FORWARD_FOLDS = 2
FIVE_FOLDS_UP_TO_ROWS = 5_000
# Two folds cost a third of four, and of this many rows a half still ranks candidates well.
FEWEST_ROWS_TO_HALVE, COSTLY_ROW, COSTLY_TABLE = 12_000, 150, 1_200_000
# Above this, one validation set ranks candidates as well as folds do.
FOLDS_UP_TO_ROWS = 100_000


@dataclass(frozen=True)
class From:
    """Hold out the rows from this time on."""

    time: float


# A share of the rows (0 for none), a time, or a mask of the rows of a second table.
Cut = float | From | np.ndarray


@dataclass(frozen=True, eq=False)
class Request:
    test: Cut | None = None
    valid: Cut | None = None
    # A count, or each row's fold number with one column per repeat.
    folds: int | np.ndarray | None = None
    repeats: int = 1
    layers: int = 1
    seed: int = 0
    nest: bool = True
    # For the automatic portfolio, what a row costs it: the columns times the predicted outputs.
    row_cost: int = 0
    # Rows whose entity is not known, which may belong to one on either side.
    unplaced: np.ndarray | None = None


def plan_split(rule: Rule, request: Request) -> Split:
    # A row with no time cannot be placed before or after anything.
    usable = np.arange(rule.rows) if rule.time is None else np.flatnonzero(~np.isnan(rule.time))
    if not len(usable):
        raise HoldwaterError("The time column is empty, so the rows cannot be put in order.")
    if request.unplaced is not None and not request.unplaced[usable].all():
        usable = usable[~request.unplaced[usable]]
    test, one_set = request.test, request.valid is not None
    if test is None and isinstance(request.valid, From):
        test = 0.0
    if test is None and not one_set and request.nest and _too_small(rule, request):
        main = _trial(rule, Fold(usable, NO_ROWS), request)
        outer = _folds(rule, usable, replace(request, repeats=1), OUTER_FOLDS)
        return Split(main, tuple(_trial(rule, fold.within(usable), request, 3) for fold in outer))
    if test is None and isinstance(request.folds, np.ndarray):
        test = request.folds[:, 0] == request.folds[:, 0].max()
    if test is None:
        test = float(np.clip(20_000 / rule.rows, 0.1, 0.2))
    if isinstance(test, float) and test == 0:
        outer_fold = Fold(usable, NO_ROWS)
    else:
        outer_fold = _cut(rule, usable, test, "test", request.seed).within(usable)
    return Split(_trial(rule, outer_fold, request), one_validation_set=one_set)


def _too_small(rule: Rule, request: Request) -> bool:
    if isinstance(request.folds, np.ndarray) and request.folds.max() < 2:
        return True
    members = int(rule.members.max()) + 1
    if "group" in rule.kind:
        return members < NESTED_BELOW_GROUPS or rule.rows < NESTED_BELOW_ROWS
    return members < NESTED_BELOW_ROWS


def _trial(rule: Rule, outer: Fold, request: Request, usual: int = 5) -> Trial:
    rows, valid = outer.train, request.valid
    # Each upper layer loses the earliest forward fold, which has nothing before it to learn from.
    count = FORWARD_FOLDS - 1 + request.layers
    if rule.time is None:
        count = usual if len(rows) <= FIVE_FOLDS_UP_TO_ROWS else min(usual, 4)
        if request.row_cost >= max(COSTLY_ROW, COSTLY_TABLE / len(rows)):
            count = 2 if len(rows) > FEWEST_ROWS_TO_HALVE else 3
    if valid is None and request.folds is None and len(rows) > FOLDS_UP_TO_ROWS:
        valid = float(np.clip(30_000 / len(rows), 0.1, 0.2))
    elif isinstance(valid, float):
        valid = valid * rule.rows / len(rows)  # like test, a share of the whole table
    if valid is None:
        return Trial(rows, _folds(rule, rows, request, count), outer.scored)
    held = _cut(rule, rows, valid, "valid", request.seed + 1)
    inner = _folds(rule, rows[held.train], request, count) if request.layers > 1 else ()
    feeding = (replace(fold.within(held.train), judged=False) for fold in inner)
    return Trial(rows, (*feeding, held), outer.scored)


def _folds(rule: Rule, rows: np.ndarray, request: Request, usual: int) -> tuple[Fold, ...]:
    if isinstance(request.folds, np.ndarray) and (assigned := _assigned(rule, rows, request.folds)):
        return assigned
    count = request.folds if isinstance(request.folds, int) else usual
    part = rule.take(rows)
    repeats = request.repeats if rule.time is None else 1
    folds = [
        fold for repeat in range(repeats) for fold in part.folds(count, request.seed + 1 + repeat)
    ]
    if not folds:
        raise HoldwaterError(
            f"Too little to make folds from: a training set would have {_size(part)}. "
            "Add rows, or hold out less (test=0 for no test set)."
        )
    return tuple(folds)


def _assigned(rule: Rule, rows: np.ndarray, numbers: np.ndarray) -> tuple[Fold, ...]:
    folds = []
    for column in numbers[rows].T:
        for number in np.unique(column):
            scored = column == number
            train = ~scored
            if rule.time is not None:
                train = rule.time[rows] < rule.time[rows][scored].min() - rule.gap
            if train.any():
                folds.append(Fold(np.flatnonzero(train), np.flatnonzero(scored)))
    return tuple(folds)


def _cut(rule: Rule, rows: np.ndarray, cut: Cut, option: str, seed: int) -> Fold:
    part = rule.take(rows)
    fold: Fold | None
    if isinstance(cut, np.ndarray):
        fold = Fold(np.flatnonzero(~cut[rows]), np.flatnonzero(cut[rows]))
    elif isinstance(cut, From):
        fold = part.between(cut.time, np.inf, seed)
    else:
        fold = part.holdout(cut, seed) if cut < 1 else None
    if fold is None or not len(fold.train) or not len(fold.scored):
        raise HoldwaterError(
            f"{option} leaves nothing to train on or nothing to score: there are {_size(part)} "
            f"to divide. Move {option}, or shorten the gap if there is one."
        )
    return fold


def _size(rule: Rule) -> str:
    size = counted(rule.rows, "row")
    if "group" in rule.kind:
        size += f" in {counted(int(rule.members.max(initial=-1)) + 1, 'group')}"
    if rule.time is not None:
        size += f" at {counted(len(np.unique(rule.time)), 'distinct time')}"
    return size
