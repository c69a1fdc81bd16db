import re
from html import unescape

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import holdwater as hw
from holdwater.report.html.axes import number_axis, time_axis
from holdwater.report.html.blocks import Mark
from holdwater.report.html.common import stack_diagram
from holdwater.report.text import figure
from holdwater.summary import Entry

SHARED = ["What to do next", "Findings", "To repeat this run"]
MODEL = ["The split", "Leaderboard", "What makes the prediction", "Learning curve", "Importance"]
CLASSES = ["ROC", "Precision and recall", "Calibration", "Confusion matrix", "Where it errs"]
HEADINGS = {
    "regression": [*MODEL, "Typical error", "Residuals", "Interval coverage", "Error over time"],
    "binary": [*MODEL, *CLASSES, "Gains", "Lift"],
    "multiclass": [*MODEL, *CLASSES],
    "audit": ["The split", "Leaks"],
    "compare": ["The split", "Paired differences", "Coefficients"],
    "forecast": ["Forecasts", "Error by horizon", "Leaderboard", "Lag weights"],
}


def read(path):
    return path.read_text(encoding="utf-8")


def table(rows):
    random = np.random.default_rng(0)
    x = random.normal(size=rows)
    return pl.DataFrame({"x": x, "y": x + random.normal(size=rows)})


@pytest.mark.parametrize("kind", HEADINGS)
def test_each_report_has_its_parts_and_no_markup_from_the_data(reports, hostile, kind):
    page = read(reports[kind])
    assert set(SHARED + HEADINGS[kind]) <= set(re.findall(r"<h[23]>(.*?)</h[23]>", page))
    assert hostile in unescape(page)
    assert not re.search(r"<script|<img|https?:|\bnan\b|\bNone\b", page)


def test_the_first_screen_gives_the_score_its_interval_and_the_baseline(reports):
    summary = hw.load(reports["regression"].with_suffix(".hw")).summary
    first, score = read(reports["regression"]).partition("</header>")[0], summary.test_score
    for value in (score.value, score.low, score.high):
        assert figure(value, score.value) in first
    assert figure(summary.baseline_score.value) in first


@pytest.mark.parametrize("kind", ["regression", "binary", "multiclass"])
def test_the_model_file_alone_gives_the_same_report(reports, kind, tmp_path):
    hw.load(reports[kind].with_suffix(".hw")).report(tmp_path / "again.html")
    assert read(tmp_path / "again.html") == read(reports[kind])


def test_a_report_says_what_it_left_out_and_that_there_was_no_test(tmp_path):
    hw.fit(table(300), "y", test=0, layers=[["linear"]]).report(tmp_path / "r.html")
    page = read(tmp_path / "r.html")
    for said in ("Importance: fit was not given report=", "no test set", "out of fold"):
        assert said in page
    assert "on unseen rows" not in page


def test_a_report_does_not_grow_with_the_table(tmp_path):
    sizes = []
    for rows in (10_000, 60_000):
        hw.fit(table(rows), "y", test=0.2, folds=2, layers=[["linear"]]).report(tmp_path / "r.html")
        sizes.append((tmp_path / "r.html").stat().st_size)
    assert sizes[1] < 1.1 * sizes[0] < 200_000


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1.0] * 40, "y": np.arange(40) % 7 / 3},
        {"x": np.arange(12) * 7 % 12 / 2, "y": np.arange(12) * 7 % 12 + 0.5},
        {"x": np.sin(np.arange(60)), "y": ["rare"] + ["usual"] * 59},
        {"x": np.sin(np.arange(300)), "y": [f"class {at % 14}" for at in range(300)]},
        {"x": np.sin(np.arange(60)) * 1e-9, "y": np.cos(np.arange(60)) * 1e18},
    ],
    ids=["no usable column", "tiny", "one positive", "many classes", "extreme sizes"],
)
def test_odd_tables_still_get_a_report(columns, tmp_path):
    model = hw.fit(pl.DataFrame(columns), "y", layers=[["linear"]], report=tmp_path / "r.html")
    assert f'class="verdict {model.verdict}"' in read(tmp_path / "r.html")
    assert not re.search(r'="[^"]*nan|>nan', read(tmp_path / "r.html"))
    assert model.explain(pl.DataFrame(columns).head(2)).height == 2


def test_a_missing_folder_is_named(reports, tmp_path):
    with pytest.raises(hw.HoldwaterError, match="no folder"):
        hw.load(reports["binary"].with_suffix(".hw")).report(tmp_path / "absent" / "r.html")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.floats(-1e30, 1e30).filter(lambda x: not 0 < abs(x) < 1e-30), min_size=1))
def test_an_axis_holds_its_values_and_its_labels_are_true(values):
    axis = number_axis(values)
    assert axis.low <= min(values) <= max(values) <= axis.high
    assert 1 <= len(axis.ticks) <= 7
    for at, label in axis.marks:
        size = 1_000 ** ("kMBT".find(label[-1]) + 1)
        value = float(label.rstrip("kMBT").replace(",", "")) * size
        assert value == pytest.approx(at, rel=1e-11, abs=(axis.high - axis.low) / 100)


@pytest.mark.parametrize(
    ("ends", "labels"),
    [
        (["1989-01-17", "2012-04-28"], ["1990", "1995", "2000", "2005", "2010"]),
        (["2012-01-01", "2012-04-28"], ["2012-01", "2012-02", "2012-03", "2012-04"]),
        (["2024-05-01T09:10", "2024-05-01T11:20"], ["05-01 09:30", "05-01 10:00"]),
    ],
)
def test_dates_get_round_ticks(ends, labels):
    axis = time_axis(np.array(ends, dtype="M8[us]").astype(float), dated=True)
    assert [label for _, label in axis.ticks][: len(labels)] == labels


def test_a_line_breaks_at_a_missing_value():
    axis = number_axis(0, 4)
    assert Mark("line", range(5), [1, 2, np.nan, 3, 4]).path(axis, axis).count("M") == 2


def test_the_timeline_of_a_small_dated_table_shows_its_nested_folds(tmp_path):
    rows, path = table(300).with_row_index("day"), tmp_path / "r.html"
    model = hw.fit(rows, "y", time="day", layers=[["linear"]], report=path)
    times = model.fitted.details.fold_times
    assert len(times) == model.split.outer_folds == read(path).count("<span>Fold ")
    assert (times[:, 1] < times[:, 2]).all()


def test_a_forecast_with_no_test_says_so(tmp_path):
    series, path = np.sin(np.arange(80) / 3) + 2, tmp_path / "r.html"
    hw.forecast(series, horizon=3, test=0, layers=[["theta"]], report=path)
    assert "in validation (no test)" in read(path)
    assert "What comes next" in read(path)


def test_a_comparison_marks_a_tie_and_a_column_made_elsewhere(tmp_path):
    rows, path = table(200).with_columns(guess=pl.col("x")), tmp_path / "r.html"
    hw.compare(rows, ["y ~ x", "column:guess"], report=path)
    assert "(unverified)" in read(path)
    assert "a tie" in read(path)


@pytest.mark.parametrize(
    ("candidates", "drawn"),
    [
        ([("blend", 2, None), ("a", 1, 0.3), ("b", 1, 0.7), ("unused", 1, None)], [["b", "a"]]),
        ([("top", 2, 1.0), ("a", 1, None), ("b", 1, None)], [["a", "b"]]),
        ([("blend", 3, None), ("top", 2, 1.0), ("lost", 2, 0.0), ("a", 1, None)], [["a"], ["top"]]),
    ],
)
def test_the_diagram_draws_only_what_feeds_the_winner(candidates, drawn):
    every = [*candidates, ("baseline", 1, None)]
    entries = [Entry(name, layer, None, 1, 0, 2, weight, 0) for name, layer, weight in every]
    layers = stack_diagram(entries, candidates[0][0], "baseline", "columns").layers
    assert [[node.label for node in layer] for layer in layers[1:-1]] == drawn
