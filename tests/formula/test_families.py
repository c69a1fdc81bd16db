import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from tables import codes, policies, table

import holdwater as hw

ONCE = {"folds": 2, "time": False, "group": False}


def visits(seed=0):
    """`y` is a count that varies more than a Poisson one."""
    frame, random = policies(600, seed), np.random.default_rng(seed + 7)
    mean = 3 * (frame["rate"] * frame["years"]).to_numpy()
    return frame.with_columns(
        y=random.poisson(mean * random.gamma(2, 0.5, 600)),
        ward=random.integers(25, size=600),
        w=random.uniform(0.5, 2, 600),
    )


def errors_as(se, data):
    if se == "cluster":
        return {"cov_type": "cluster", "cov_kwds": {"groups": data["ward"].to_numpy()}}
    return {"cov_type": "HC3"} if se == "hc3" else {}


def reference(formula, data, family, se="classical", **options):
    offset = np.log(data["years"])
    if family == "negative_binomial":
        model = smf.negativebinomial(formula, data, offset=offset)
        start = model.fit(disp=0, maxiter=500).params
        return model.fit(start, method="newton", tol=1e-13, disp=0, **errors_as(se, data))
    kinds = {"poisson": sm.families.Poisson(), "gamma": sm.families.Gamma(sm.families.links.Log())}
    model = smf.glm(formula, data, family=kinds[family], offset=offset, **options)
    return model.fit(tol=1e-12, tol_criterion="params", **errors_as(se, data))


def assert_same_table(model, theirs):
    terms = model.coefficients["term"].to_list()
    assert np.allclose(model.coefficients["estimate"], theirs.params[terms], rtol=1e-6, atol=0)
    assert np.allclose(model.coefficients["std_error"], theirs.bse[terms], rtol=1e-6, atol=0)


@pytest.mark.parametrize("absorbed", [False, True])
@pytest.mark.parametrize("se", ["classical", "hc3", "cluster"])
@pytest.mark.parametrize("family", ["poisson", "gamma", "negative_binomial"])
def test_a_family_agrees_with_statsmodels(family, se, absorbed):
    frame, target = visits(), "size" if family == "gamma" else "y"
    effects = "| ward + colour" if absorbed else "+ colour"
    errors = {"cluster": "ward"} if se == "cluster" else {"se": se}
    formula = f"{target} ~ a + b + offset(log(years)) {effects}"
    model = hw.compare(frame, [formula], family=family, **errors, **ONCE).models[0]
    data, dummies = frame.to_pandas(), f"{target} ~ a + b + colour" + " + C(ward)" * absorbed
    theirs = reference(dummies, data, family, se)
    assert_same_table(model, theirs)
    assert np.allclose(model.predict(frame), theirs.predict(), rtol=1e-6)
    assert model.regression.aic == pytest.approx(theirs.aic, rel=1e-8)
    if family == "negative_binomial":
        assert model.regression.dispersion == pytest.approx(theirs.params["alpha"], rel=1e-6)
    else:
        assert model.regression.r2 == pytest.approx(1 - theirs.deviance / theirs.null_deviance)


@pytest.mark.parametrize(("family", "target"), [("poisson", "y"), ("gamma", "size")])
def test_weights_and_exposure_are_variance_weights_and_an_offset(family, target, tmp_path):
    frame, formula = visits(), f"{target} ~ a + colour"
    options = {"family": family, "exposure": "years", "weight": "w", "out": tmp_path / "m.hw"}
    hw.fit(frame, layers=[[formula]], test=0, **options, **ONCE)
    model = hw.load(tmp_path / "m.hw")
    theirs = reference(formula, frame.to_pandas(), family, var_weights=frame["w"].to_numpy())
    assert_same_table(model, theirs)
    assert model.summary.metric == family
    assert np.allclose(model.predict(frame), theirs.predict(), rtol=1e-6)
    assert_same_table(model.refit(frame), theirs)


def test_an_offset_in_least_squares_moves_the_target():
    frame = table()
    model = hw.compare(frame, ["y ~ a + offset(-b)"], **ONCE).models[0]
    theirs = smf.ols("I(y + b) ~ a", frame.to_pandas()).fit()
    assert_same_table(model, theirs)
    assert np.allclose(model.predict(frame), theirs.fittedvalues - frame["b"].to_numpy())


def test_too_much_or_too_little_dispersion_is_said():
    assert "times as much as Poisson" in hw.compare(visits(), "y ~ a", family="poisson").summary()
    even = table().with_columns(y=np.random.default_rng(0).binomial(4, 0.5, 400))
    regression = hw.compare(even, "y ~ a", family="negative_binomial").models[0].regression
    assert (regression.dispersion, "the Poisson fit" in regression.notes[0]) == (0, True)


def test_a_level_with_no_events_is_separation():
    frame = visits().with_columns(y=pl.when(pl.col("colour") == "red").then(0).otherwise("y"))
    assert "separation" in codes(hw.compare(frame, "y ~ a + colour", family="poisson", **ONCE))


def test_aic_is_shown_only_for_the_same_outcome(tmp_path):
    frame, counts = (
        visits(),
        [hw.Learner("y ~ a", family=f) for f in ("poisson", "negative_binomial")],
    )
    same = hw.compare(frame, counts, **ONCE)
    assert "  AIC " in same.summary()
    assert "(family=negative_binomial)" in str(same)
    for candidates in (["size ~ a", "log(size) ~ a"], ["y ~ a", counts[0]]):
        mixed = hw.compare(frame, candidates, report=tmp_path / "r.html", **ONCE)
        figure = f"{mixed.models[0].regression.aic:,.1f}"
        assert figure not in mixed.summary() + (tmp_path / "r.html").read_text(encoding="utf-8")
        assert "AIC and BIC are left out" in " ".join(mixed.notes)


@pytest.mark.parametrize(
    ("formula", "family", "said"),
    [
        ("y ~ a", "poison", "Did you mean 'poisson'"),
        ("a ~ b", "poisson", "0 or more"),
        ("y ~ a", "gamma", "above 0"),
        ("log1p(y) ~ a", "poisson", "log link already"),
        ("y ~ a:offset(b)", "poisson", "a term of its own"),
        ("y ~ a + offset(colour)", None, "must be a number"),
        ("y ~ a %in% colour", None, "Write a:g"),
        ("y ~ a + (1 | ward)", None, "Random effects"),
    ],
)
def test_what_cannot_be_fitted_is_refused(formula, family, said):
    with pytest.raises(hw.HoldwaterError, match=said):
        hw.compare(visits(), [formula], family=family, **ONCE)


@pytest.mark.parametrize(
    "terms", ["I(a > 0)", "b:I(a > 0)", "I(a > 0):colour", "I(a > 0) - 1", "b * I(colour == 'red')"]
)
def test_a_comparison_has_two_levels_as_in_patsy(terms):
    frame = table()
    model = hw.compare(frame, [f"y ~ {terms}"], **ONCE).models[0]
    theirs = smf.ols(f"y ~ {terms}", frame.to_pandas()).fit()
    assert model.coefficients.height == len(theirs.params)
    assert np.allclose(model.predict(frame), theirs.fittedvalues)
    if ":colour" not in terms:
        assert_same_table(model, theirs)
