import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import holdwater as hw
from holdwater.cli import run
from holdwater.formula import absorption


def panel(seed=0, states=20, years=8):
    """A fifth of the rows are missing. States lie within regions."""
    random = np.random.default_rng(seed)
    state, year = np.divmod(np.arange(states * years), years)
    level, z = random.normal(size=states)[state], random.normal(size=len(state))
    tax = level + random.normal(size=len(state))
    rate = 2 * level + 0.3 * year - 0.6 * tax + 0.2 * z + random.normal(size=len(state))
    columns = {"state": [f"s{n}" for n in state], "region": state % 3, "year": 1982 + year}
    columns |= {"tax": tax, "z": z, "rate": rate, "w": random.uniform(0.5, 2, len(state))}
    return pl.DataFrame(columns).filter(random.random(len(state)) > 0.2)


def with_dummies(frame, effects, se, weighted=False):
    """The dummies are reduced to independent ones, since statsmodels counts every column."""
    data = frame.to_pandas()
    keys = [data[each.split(":")].astype(str).agg("/".join, axis=1) for each in effects]
    dummies = np.hstack([key.to_numpy()[:, None] == key.unique().astype(object) for key in keys])
    basis, sizes, _ = np.linalg.svd(dummies.astype(float), full_matrices=False)
    span = basis[:, sizes > 1e-8]  # noqa: F841
    options = {"cov_type": "HC3"} if se == "hc3" else {}
    if se == "cluster":
        options = {"cov_type": "cluster", "cov_kwds": {"groups": data["state"].factorize()[0]}}
    return smf.wls("rate ~ tax + z + span - 1", data, weights=data["w"] ** weighted).fit(**options)


@settings(derandomize=True, max_examples=12, deadline=None)
@given(
    effects=st.lists(
        st.sampled_from(["state", "year", "region", "region:year"]), min_size=1, unique=True
    ),
    se=st.sampled_from(["classical", "hc3", "cluster"]),
    weighted=st.booleans(),
    seed=st.integers(0, 20),
)
def test_absorbed_effects_equal_their_dummies(effects, se, weighted, seed):
    frame, options = panel(seed), {"cluster": "state"} if se == "cluster" else {"se": se}
    formula, weight = f"rate ~ tax + z | {' + '.join(effects)}", "w" if weighted else None
    model = hw.compare(frame, [formula], weight=weight, time=False, folds=2, **options).models[0]
    theirs = with_dummies(frame, effects, se, weighted)
    assert model.coefficients["term"].to_list() == ["tax", "z"]
    assert np.allclose(model.coefficients["estimate"], theirs.params[:2], rtol=1e-8)
    assert np.allclose(model.coefficients["std_error"], theirs.bse[:2], rtol=1e-8)
    assert np.allclose(model.predict(frame), theirs.fittedvalues)
    fit = model.regression
    assert (fit.adjusted_r2, fit.aic) == pytest.approx((theirs.rsquared_adj, theirs.aic))


def test_effects_with_many_levels_are_solved_by_iteration(monkeypatch):
    monkeypatch.setattr(absorption, "MOST_DIRECT_LEVELS", 2)
    frame = panel()
    model = hw.compare(frame, ["rate ~ tax + z | state + year + region"], cluster="state").models[0]
    theirs = with_dummies(frame, ["state", "year"], "cluster")
    assert np.allclose(model.coefficients["std_error"], theirs.bse[:2], rtol=1e-8)
    assert np.allclose(model.predict(frame), theirs.fittedvalues)


@pytest.mark.parametrize("effects", ["+ C(state) + C(year)", "| state + year", "| C(state)"])
@pytest.mark.parametrize("options", [{"group": "state"}, {"cluster": "state", "time": "year"}])
def test_a_formula_is_judged_on_the_levels_that_it_has_effects_for(effects, options):
    frame = panel()
    result = hw.compare(frame, [f"rate ~ tax + z {effects}"], **options)
    theirs = with_dummies(frame, ["state", "year"][: 1 + ("year" in effects)], "cluster")
    tax = result.models[0].coefficients.filter(term="tax")
    assert tax["std_error"][0] == pytest.approx(theirs.bse["tax"])
    if "time" in options:
        assert result.split.kind == ("random" if "year" in effects else "time")
    assert f"judged on {'other' if result.split.kind == 'random' else 'later'} rows" in " ".join(
        result.notes
    )


def test_later_years_cannot_be_asked_of_year_effects():
    with pytest.raises(hw.HoldwaterError, match="cannot predict later rows"):
        hw.compare(panel(), ["rate ~ tax | year"], time="year", test="year>=1988")


def test_clusters_change_the_errors_and_not_the_split():
    frame = panel()
    result = hw.compare(frame, ["rate ~ tax"], cluster="state", time=False, group=False)
    data = frame.to_pandas()
    clusters = {"groups": data["state"].factorize()[0]}
    theirs = smf.ols("rate ~ tax", data).fit(cov_type="cluster", cov_kwds=clusters)
    assert result.split.kind == "random"
    assert np.allclose(result.models[0].coefficients["std_error"], theirs.bse)
    assert result.models[0].predict({"tax": [0.0]})[0] == pytest.approx(theirs.params.iloc[0])


def test_what_the_effects_hold_has_no_estimate_and_a_new_level_no_prediction(tmp_path):
    frame = panel()
    frame.write_csv(tmp_path / "panel.csv")
    arguments = ["--layer", "rate ~ tax + region | state", "--cluster", "state", "--no-time"]
    assert (
        run(["fit", str(tmp_path / "panel.csv"), *arguments, "--out", str(tmp_path / "m.hw")]) == 0
    )
    model = hw.load(tmp_path / "m.hw")
    assert model.coefficients["estimate"].is_null().to_list() == [False, True]
    assert model.regression.absorbed == {"state": 20}
    rows = {"tax": [1.0, 1.0], "region": [0, 0], "state": ["s3", "new"]}
    assert np.isnan(model.predict(rows)).tolist() == [False, True]
    assert model.refit(frame).coefficients.row(0) == pytest.approx(model.coefficients.row(0))


def test_an_entity_with_no_events_changes_no_poisson_estimate():
    frame = panel().with_columns(n=(pl.col("rate").clip(0, 9) * (pl.col("state") != "s1")).round())
    fits = [
        hw.compare(rows, ["n ~ tax | state + year"], family="poisson", time=False).models[0]
        for rows in (frame, frame.filter(pl.col("n").sum().over("state") > 0))
    ]
    assert np.allclose(*(each.coefficients.row(0)[1:3] for each in fits), rtol=1e-7)


def test_a_logit_absorbs_effects_too():
    frame = panel(years=30).with_columns(up=1 * (pl.col("z") + pl.col("w") * 3 > 3.5))
    model = hw.compare(frame, ["up ~ z | state"], time=False, folds=2).models[0]
    theirs = smf.logit("up ~ z + state", frame.to_pandas()).fit(disp=0)
    assert model.coefficients.row(0)[1:3] == pytest.approx((theirs.params["z"], theirs.bse["z"]))
