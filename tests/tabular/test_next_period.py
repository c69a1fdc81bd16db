from tables import dated, table

import holdwater as hw


def test_a_dated_comparison_promises_a_range_for_the_next_period():
    score = hw.compare(dated(), ["y ~ a", "y ~ a + b"], time="day").test_score
    assert score.next_period
    assert score.low < score.value / 1.15 < score.value * 1.15 < score.high
    assert not hw.compare(table(), ["y ~ a", "y ~ a + b"]).test_score.next_period
