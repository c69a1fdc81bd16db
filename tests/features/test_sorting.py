import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from holdwater.features.sorting import order_within

VALUES = st.floats(width=32, allow_infinity=False) | st.sampled_from([0.0, -0.0, 1.0, np.nan])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), VALUES), min_size=1, max_size=40))
def test_the_order_is_that_of_a_stable_sort(rows):
    groups, values = map(np.array, zip(*rows, strict=True))
    assert np.array_equal(order_within(groups, values), np.lexsort((values, groups)))
    assert np.array_equal(order_within(groups), np.argsort(groups, kind="stable"))
    both = np.array([values, -values])
    assert np.array_equal(order_within(0, both), np.argsort(both, kind="stable"))


def test_many_rows_and_groups_stay_in_their_groups():
    random = np.random.default_rng(0)
    groups, values = random.integers(50_000, size=300_000), random.normal(size=300_000)
    order = order_within(groups, values)
    assert np.allclose(values[order], values[np.lexsort((values, groups))], rtol=1e-4)
    assert np.array_equal(groups[order], np.sort(groups))
