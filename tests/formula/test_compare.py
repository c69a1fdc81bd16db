import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from tables import TREES, codes, dated, grouped, table

import holdwater as hw


def model_of(frame, formula):
    return hw.compare(frame, [formula]).models[0]


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (table(), {}),
        (table(), {"valid": 0.2, "test": 0}),
        (table(), {"test": 0.25}),
        (grouped(), {"group": "who"}),
        (dated(), {"time": "day"}),
    ],
)
def test_a_real_difference_is_found_under_every_split(frame, options):
    result = hw.compare(
        frame, ["y ~ a", "y ~ a + b + colour", "y ~ a + b + colour + idle"], **options
    )
    assert 0 not in result.tied
    assert result.best in result.tied
    assert result.table["difference_low"][0] > 0
    assert result.advice.startswith("Use 'y ~ a + b + colour'")
    assert result.test_score.low < 0.55
    assert result.models[1].regression.se == ("cluster" if "group" in options else "classical")


def test_the_classic_split_scores_the_held_fifth():
    frame = table(500)
    result = hw.compare(frame, ["y ~ a + b"], valid=0.2, test=0, train_on_all=False)
    held = result.models[0].out_of_fold["set"] == "valid"
    theirs = smf.ols("y ~ a + b", frame.filter(~held).to_pandas()).fit()
    errors = theirs.predict(frame.filter(held).to_pandas()) - frame["y"].filter(held).to_numpy()
    assert (held.sum(), result.models[0].regression.n) == (100, 400)
    assert result.table["score"][0] == pytest.approx(np.sqrt((errors**2).mean()))


def test_every_kind_of_candidate():
    frame = table().with_columns(Theirs=pl.col("y") + 0.1 * pl.col("idle"))
    result = hw.compare(frame, ["y ~ a", "linear", TREES, Ridge(), "column:theirs"])
    assert result.table["verified"].to_list() == [True] * 4 + [False]
    assert result.table["score"][4] == pytest.approx(0.1 * np.sqrt((frame["idle"] ** 2).mean()))
    assert "unverified" in result.advice
    assert result.table["score"][1] > 0.45
    assert result.models[0].predict({"a": [0.0]}).shape == (1,)
    assert result.models[4] is None


def test_a_formula_in_a_stack():
    layers = [{"ols": "y ~ a + colour", "trees": TREES}, ["y ~ ols + trees + b"]]
    model = hw.fit(table(), "y", layers=layers, test=0.25)
    assert model.coefficients["term"].to_list() == ["Intercept", "ols", "trees", "b"]
    assert model.test_score.value < 0.6


def test_an_aliased_term_is_named_and_has_no_estimate():
    frame = table().with_columns(on=1 * (pl.col("a") > 0), off=1 * (pl.col("a") <= 0))
    model = model_of(frame, "y ~ on + off")
    assert model.coefficients["estimate"].is_null().to_list() == [False, False, True]
    assert "No estimate for 'off'" in " ".join(model.summary.notes)


def test_a_missing_value_is_dropped_before_knots_are_placed():
    frame = table(60)
    frame[4, "a"] = None
    model = model_of(frame, "y ~ bs(a, df=4)")
    theirs = smf.ols("y ~ bs(a, df=4)", frame.drop_nulls().to_pandas()).fit()
    assert np.allclose(model.coefficients["estimate"], theirs.params, rtol=1e-8)
    assert "Left out 1 row" in " ".join(model.summary.notes)


def test_r_spellings():
    frame = table().with_columns(k=pl.int_range(400) % 3).rename({"b": "b.2", "idle": "my col"})
    model = model_of(frame, "y ~ I((a + 1)^2) + factor(k) + abs(b.2) + `my col`")
    theirs = smf.ols(
        "y ~ I((a + 1)**2) + C(k) + abs(Q('b.2')) + Q('my col')", frame.to_pandas()
    ).fit()
    assert np.allclose(model.predict(frame), theirs.fittedvalues)
    assert model.regression.references == {"factor(k)": "0"}


def test_dot_minus_and_a_chosen_reference():
    model = model_of(table(), "y ~ . - idle - colour + C(colour, Treatment('red'))")
    assert model.coefficients.height == 5
    assert list(model.regression.references.values()) == ["red"]


def test_the_same_rows_on_the_scale_of_y():
    frame = table(noise=0.3).with_columns((pl.col("y") / 3).exp(), copy=pl.col("a"))
    frame[list(range(30)), "copy"] = None
    frame[list(range(20, 50)), "b"] = None
    result = hw.compare(frame, ["y ~ copy", "log(y) ~ a + b"], folds=4)
    assert result.test_score.rows == 350
    errors = (result.models[1].out_of_fold["log(y) ~ a + b"] - frame["y"])[50:]
    assert result.table["score"][1] == pytest.approx(np.sqrt((errors**2).mean()))
    assert result.best == 1


@pytest.mark.parametrize(
    "term",
    ["open('{path}', 'w')", "I(open('{path}', 'w'))", "a.__class__", "I(a.real)", "I(a[0])",
     "np.save('{path}', a)", "{{[x for x in a]}}", "I((lambda: 1)())", "log(a, out=a)",
     "C(a, open('{path}', 'w'))"],
)  # fmt: skip
def test_anything_undocumented_is_refused_unevaluated(term, tmp_path):
    with pytest.raises(hw.HoldwaterError):
        hw.compare(table(30), ["y ~ " + term.format(path=tmp_path / "made")])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "terms",
    ["(a + b + idle + colour)^50", "poly(a, 100000)", "C(a):C(b):C(idle)", "I(9^9^9^9 * a)", "y"],
)
def test_formulas_past_the_limits_are_refused(terms):
    with pytest.raises(hw.HoldwaterError):
        hw.compare(table(60), [f"y ~ {terms}"])


PIECES = [*"ab+-*:/^()~.,10`'| ", "colour", "log(", "C(", "I(", "bs(", "poly(", "df=", "**", "%in%"]


@settings(derandomize=True, max_examples=250, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7))
def test_a_damaged_formula_works_or_is_a_clear_error(pieces):
    try:
        result = hw.compare(table(40), ["y ~ " + "".join(pieces)], folds=2)
    except hw.HoldwaterError as error:
        assert str(error)
    else:
        assert result.table["score"][0] > 0


def test_a_row_that_cannot_be_predicted_stays_empty(caplog):
    model = model_of(table(), "y ~ a + colour")
    rows = {"a": [1.0, None, 1.0], "colour": ["RED", "red", "mauve"]}
    assert np.isnan(model.predict(rows)).tolist() == [False, True, True]
    assert "No prediction for 2 rows" in caplog.text
    assert model.prediction_table(rows)["prediction"].null_count() == 2


def test_a_level_that_a_fold_never_saw_is_not_scored():
    frame = table(100)
    frame[3, "colour"] = "amber"
    assert hw.compare(frame, ["y ~ a + colour"]).test_score.rows == 99


def test_perfect_separation_is_reported():
    frame = table(100).with_columns(y=pl.col("a") > 0)
    assert codes(hw.compare(frame, ["y ~ a + b"]))["separation"].severity == "doubt"
    assert "separation" not in codes(hw.compare(table(300, "binary"), ["y ~ a + b"]))


def test_the_audit_reports_on_a_term_but_never_removes_it():
    result = hw.compare(table().with_columns(twin=2 * pl.col("y")), ["y ~ twin", "y ~ a"])
    assert (result.verdict, result.best) == ("leaks", 0)


def test_summaries_keep_names_as_text():
    frame = table().rename({"a": "<b>_$x|%"})
    result = hw.compare(frame, ["y ~ `<b>_$x|%`", "y ~ b + colour"])
    assert r"\textless{}b\textgreater{}\_\$x\textbar{}\%" in result.summary("latex")
    assert r"| &lt;b>\_\$x\|% |" in result.summary("markdown")
    assert "Reference levels: colour = blue" in result.summary()
