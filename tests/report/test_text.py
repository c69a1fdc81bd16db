import numpy as np
import pytest

import holdwater as hw
from holdwater.report.text import aligned, figure


@pytest.mark.parametrize(
    ("value", "like", "text"),
    [
        (0.23149, None, "0.2315"),
        (31_099.7, None, "31,100"),
        (-1e-9, 0.5, "0.0000"),
        (3e40, 0.5, "3e+40"),
        (np.nan, None, ""),
    ],
)
def test_figures_have_about_four_digits(value, like, text):
    assert figure(value, like) == text


def test_wide_characters_keep_a_table_aligned():
    lines = aligned(["city", "rows"], [["東京", "1"], ["Oslo", "22"]]).splitlines()
    assert lines[1:] == ["  東京     1", "  Oslo    22"]


def test_a_summary_fits_80_columns_and_steers_no_terminal_or_notebook():
    random, name = np.random.default_rng(0), "\x1b[31m<script>" + "long " * 20 + "name"
    x = random.normal(size=200)
    table = {"x": x, name: x + random.normal(size=200)}
    model = hw.fit(table, name, test=0.3, layers=[{name: "linear"}])
    assert max(map(len, str(model).splitlines())) <= 80
    assert "\x1b" not in str(model)
    assert figure(model.test_score.value) in str(model)
    assert "&lt;script&gt;" in model._repr_html_()
    assert "<script>" not in model._repr_html_()
