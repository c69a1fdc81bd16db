"""What a model's mistakes cost, on rows that it had no part in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from holdwater.ensemble.build import ValidatedStack
from holdwater.scoring.decision import Prices
from holdwater.scoring.intervals import Evaluator
from holdwater.summary import Pricing
from holdwater.tabular.holdout import Holdout
from holdwater.tabular.screening import Screened

CONSTANT_ANSWERS = ("flagging no row", "flagging every row")


def pricing_of(
    prices: Prices, threshold: float, evaluator: Evaluator, labels: np.ndarray
) -> Pricing:
    """`evaluator` holds the rows that `labels` are for, whatever its metric."""
    scorer, truth = prices.scorer, evaluator.truth
    constants = [np.full(len(truth), answer) for answer in (0, 1)]
    best = int(np.argmin([scorer(truth, each, evaluator.weight) for each in constants]))
    cost, _, saving = replace(evaluator, scorer=scorer).versus(
        ("model", CONSTANT_ANSWERS[best]), labels, constants[best]
    )
    return Pricing(prices.false_positive, prices.false_negative, threshold, cost, saving)


def held_out_pricing(
    screened: Screened, validated: ValidatedStack, tests: Sequence[Holdout]
) -> Pricing | None:
    """On the test rows or, like the score, on the validation rows if there are none."""
    stack = validated.stack
    if (prices := stack.decision.prices) is None:
        return None
    if tests:
        rows = np.concatenate([test.rows for test in tests])
        labels = np.concatenate([test.stack.decision.labels(test.predicted) for test in tests])
    else:
        rows, blend = screened.train_rows[validated.judged], validated.predictions[validated.winner]
        labels = stack.decision.labels(stack.finished(blend[validated.judged]))
    evaluator = Evaluator.of(prices.scorer, screened.dataset, rows, len(tests) != 1)
    return pricing_of(prices, stack.decision.threshold, evaluator, labels)
