"""What the three boosting libraries share: the rows to stop on, and the stopping itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from holdwater.learners.contract import Problem

MOST_ROUNDS = 3_000
ROUNDS_WITHOUT_HOLDOUT = 100
# The held rows' loss is read every so many rounds, which also smooths it.
STRIDE = 5


@dataclass(frozen=True, eq=False)
class Schedule:
    rounds: int
    rows: np.ndarray | slice
    # The rows that decide when to stop; None for a fixed number of rounds.
    held: np.ndarray | None = None

    def found(self, rounds: int) -> dict[str, float]:
        if isinstance(self.rows, slice):
            return {}
        return {"rounds": rounds, "rows": len(self.rows)}


def schedule(problem: Problem) -> Schedule:
    if problem.settings["n_estimators"] is not None:
        return Schedule(int(problem.settings["n_estimators"]), slice(None))
    if "rounds" in problem.found:
        return Schedule(rounds_for(len(problem.train), problem.found), slice(None))
    held = problem.train.holdout
    if held is None:
        return Schedule(ROUNDS_WITHOUT_HOLDOUT, slice(None))
    return Schedule(int(problem.settings.get("most_rounds", MOST_ROUNDS)), held.train, held.scored)


def rounds_for(rows: int, found: Mapping[str, float]) -> int:
    """More rows support more rounds than the folds found."""
    return min(int(found["rounds"] * min(rows / found["rows"], 9) ** 0.5) + 1, MOST_ROUNDS)


def patience(learning_rate: float) -> int:
    return int(np.clip(1.5 / learning_rate, 10, 150))


def boost(
    problem: Problem,
    plan: Schedule,
    rate: float,
    grow: Callable[[int], object],
    held_loss: Callable[[], float],
) -> int:
    """Grows trees until the held rows stop gaining, and returns how many rounds to keep."""
    best_loss, best_round, last_gain = np.inf, 1, 0
    mark = np.inf
    for done in range(1, plan.rounds + 1):
        grow(done - 1)
        if plan.held is None:
            best_round = done
        elif done % STRIDE == 0:
            loss = held_loss()
            if loss < best_loss:
                best_loss, best_round = loss, done
            # Gains too small to matter do not buy more rounds.
            if loss < mark * (1 - 5e-4):
                mark, last_gain = loss, done
            if done - last_gain >= patience(rate):
                break
        if problem.clock.expired():
            break
    return best_round


def held_deviance(problem: Problem, plan: Schedule, predicted: np.ndarray) -> float:
    """The libraries' own figures add a constant, which would hide how much a round gains."""
    train = problem.train
    labels = train.y[plan.held] / train.y.mean()
    return float(
        train.importance[plan.held] @ train.objective.definition.of_rows(labels, predicted)
    )


def standardised(problem: Problem) -> tuple[np.ndarray, float, float]:
    """The labels, centre and spread. Boosters hold labels as float32, which loses large ones."""
    return problem.train.objective.standardised(problem.train.y)
