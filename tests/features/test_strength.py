import numpy as np
import pytest

from holdwater.features.inputs import Inputs
from holdwater.features.nearby import learn_nearby
from holdwater.features.strength import strength_of
from holdwater.features.training import Training
from holdwater.scoring.objective import Objective
from holdwater.splitting.rule import Rule


def training(numbers, y):
    inputs = Inputs(numbers, np.empty((len(y), 0), dtype=np.int32))
    return Training(inputs, y, None, Rule(len(y)), Objective())


@pytest.mark.parametrize("seed", range(3))
def test_two_columns_that_matter_only_together_are_found_among_many(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(3_000, 300))
    y = x[:, 0] + 0.5 * x[:, 100] * x[:, 200] + random.normal(size=3_000)
    x[random.random(x.shape) < 0.05] = np.nan
    assert set(np.argsort(-strength_of(training(x, y)).numbers)[:3]) == {0, 100, 200}


@pytest.mark.parametrize(("ripples", "found"), [(1, [[1, 3]]), (0, [])])
def test_a_map_is_found_only_where_neighbours_are_alike(ripples, found):
    random = np.random.default_rng(0)
    x = random.random((4_000, 5))
    y = 3 * x[:, 0] + ripples * np.sin(30 * x[:, 1]) * np.sin(30 * x[:, 3])
    train = training(x, y + 0.3 * random.normal(size=4_000))
    maps = learn_nearby(train, np.arange(5), train.inner_folds)
    assert [sorted(each.positions) for each, _ in maps] == found
