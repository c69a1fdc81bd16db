import re

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import grouped

import holdwater as hw

TERMS = [
    "a", "b", "colour", "C(k)", "a:b", "a*colour", "I(a ** 2)", "np.log(size)", "np.sqrt(size)",
    "colour:C(k)", "b:C(k)", "I(a / size)",
]  # fmt: skip


def frame_of(seed, task="regression"):
    random = np.random.default_rng(seed + 1_000)
    frame = grouped(40, 10, seed=seed).with_columns(
        size=random.lognormal(size=400), k=random.integers(3, size=400), w=random.gamma(2, size=400)
    )
    chance = 1 / (1 + np.exp(-0.5 * frame["y"].to_numpy()))
    return frame.with_columns(y=1 * (random.random(400) < chance)) if task == "binary" else frame


def key(term):
    return ":".join(sorted(re.sub(r"\s", "", term).split(":")))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    terms=st.lists(st.sampled_from(TERMS), min_size=1, max_size=4, unique=True),
    intercept=st.booleans(),
    task=st.sampled_from(["regression", "binary"]),
    se=st.sampled_from(["classical", "hc3", "cluster"]),
    seed=st.integers(0, 50),
)
def test_generated_formulas(terms, intercept, task, se, seed):
    # The two libraries may give a different category the full set of dummies.
    terms = ["colour", "C(k)", *terms] if "colour:C(k)" in terms else terms
    intercept = intercept or ("C(k)" in "".join(terms) and "colour" in "".join(terms))
    formula = f"y ~ {' + '.join(terms)}{'' if intercept else ' - 1'}"
    frame, new = frame_of(seed, task), frame_of(seed + 1, task)
    model = hw.compare(frame, [formula], se=se, group="who" if se == "cluster" else False).models[0]
    data = frame.to_pandas()
    options = {"classical": {}, "hc3": {"cov_type": "HC3"}}.get(
        se, {"cov_type": "cluster", "cov_kwds": {"groups": data["who"].factorize()[0]}}
    )
    if task == "binary":
        theirs, tolerance = smf.logit(formula, data).fit(disp=0, tol=1e-12, **options), 1e-6
        predicted, r2 = model.predict_proba(new)[:, 1], theirs.prsquared
    else:
        theirs, tolerance = smf.ols(formula, data).fit(use_t=True, **options), 1e-8
        predicted, r2 = model.predict(new), theirs.rsquared
    ours = {key(row["term"]): row for row in model.coefficients.to_dicts()}
    assert set(ours) == set(map(key, theirs.params.index))
    for term in theirs.params.index:
        assert ours[key(term)]["estimate"] == pytest.approx(theirs.params[term], rel=tolerance)
        assert ours[key(term)]["std_error"] == pytest.approx(theirs.bse[term], rel=tolerance)
        if task == "regression":
            assert ours[key(term)]["low"] == pytest.approx(theirs.conf_int()[0][term], rel=1e-6)
            assert ours[key(term)]["p_value"] == pytest.approx(theirs.pvalues[term], abs=1e-8)
    assert np.allclose(predicted, theirs.predict(new.to_pandas()), rtol=tolerance, atol=1e-10)
    fit = model.regression
    assert (fit.n, fit.r2, fit.aic, fit.bic) == pytest.approx(
        (400, r2, theirs.aic, theirs.bic), rel=1e-5
    )


def test_weights_give_weighted_least_squares():
    frame = frame_of(0)
    model = hw.fit(frame, layers=[["y ~ a + b"]], weight="w", test=0, group=False)
    theirs = smf.wls("y ~ a + b", frame.to_pandas(), weights=frame["w"].to_numpy()).fit()
    assert np.allclose(model.coefficients["std_error"], theirs.bse, rtol=1e-8)
    fit = model.regression
    assert (fit.adjusted_r2, fit.aic) == pytest.approx((theirs.rsquared_adj, theirs.aic))


def test_longley_to_nine_digits():
    # Certified values from the NIST Statistical Reference Datasets.
    estimates = [-3482258.63459582, 15.0618722713733, -0.358191792925910e-1, -2.02022980381683,
                 -1.03322686717359, -0.511041056535807e-1, 1829.15146461355]  # fmt: skip
    errors = [890420.383607373, 84.9149257747669, 0.334910077722432e-1, 0.488399681651699,
              0.214274163161675, 0.226073200069370, 455.478499142212]  # fmt: skip
    table = (
        hw.compare(sm.datasets.longley.load_pandas().data, ["TOTEMP ~ ."]).models[0].coefficients
    )
    assert np.allclose(table["estimate"], estimates, rtol=1e-9, atol=0)
    assert np.allclose(table["std_error"], errors, rtol=1e-9, atol=0)


@pytest.mark.parametrize("terms", ["a + b*colour", "bs(a, df=5) + colour", "cr(a, df=4) - 1"])
def test_out_of_fold_predictions_are_those_of_a_loop(terms):
    frame = frame_of(3).with_columns(pl.col("a").clip(-1.5, 1.5))
    folds = hw.fit(frame, layers=[{"f": f"y ~ {terms}"}], test=0, group=False).out_of_fold
    for fold in range(5):
        held = folds["fold"] == fold
        theirs = smf.ols(f"y ~ {terms}", frame.filter(~held).to_pandas()).fit()
        expected = theirs.predict(frame.filter(held).to_pandas())
        assert np.allclose(folds["f"].filter(held), expected, rtol=1e-8)


def test_poly_spans_the_powers_and_survives_saving(tmp_path):
    frame = frame_of(1)
    hw.fit(
        frame,
        layers=[["y ~ poly(a, 3) + bs(b, df=4) + scale(size)"]],
        test=0,
        group=False,
        out=tmp_path / "m.hw",
    )
    theirs = smf.ols("y ~ a + I(a**2) + I(a**3) + bs(b, df=4) + size", frame.to_pandas()).fit()
    assert np.allclose(hw.load(tmp_path / "m.hw").predict(frame[:7]), theirs.fittedvalues[:7])
