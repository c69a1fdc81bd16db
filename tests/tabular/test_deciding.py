import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix, f1_score
from tables import QUICK, table

import holdwater as hw
from holdwater.cli import run
from holdwater.scoring.decision import Prices, cheapest_decision

COST = {"false_positive": 1, "false_negative": 5}
OLD, NEW = (table(2_500, "binary", seed, noise=2) for seed in (0, 1))
SEALED = {"test": NEW, "train_on_all": False, "layers": QUICK}


@pytest.fixture(scope="module")
def model():
    return hw.fit(OLD, "y", cost=COST, **SEALED)


def cost_of(labels):
    (_, wrongly), (missed, _) = confusion_matrix(NEW["y"], labels)
    return (wrongly + 5 * missed) / len(NEW)


def test_calibrated_probabilities_get_the_break_even_threshold_and_others_a_better_one():
    random = np.random.default_rng(0)
    chance = random.random((5_000, 1))
    truth, weight = (random.random(5_000) < chance[:, 0]).astype(int), np.ones(5_000)
    assert cheapest_decision(Prices(1, 4), truth, chance, weight).threshold == 0.2
    skewed = cheapest_decision(Prices(1, 4), truth, chance**4, weight).threshold
    assert skewed**0.25 == pytest.approx(0.2, abs=0.07)


def test_the_cost_and_the_saving_are_those_of_the_test_rows(model):
    cost, constant = cost_of(model.predict(NEW)), cost_of(["yes"] * len(NEW))
    assert model.threshold == pytest.approx(1 / 6)
    for pricing in (model.pricing, model.evaluate(NEW).pricing):
        assert (pricing.cost.value, pricing.saving.value) == pytest.approx((cost, constant - cost))
        assert pricing.saving.rival == "flagging every row"
    assert cost < cost_of(model.predict(NEW, threshold=0.5))


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_new_threshold_decides_and_its_figures_follow(positive, tmp_path):
    fitted = hw.fit(OLD, "y", metric="f1", positive=positive, out=tmp_path / "m.hw", **SEALED)
    before, changed = fitted.predict(NEW), hw.load(tmp_path / "m.hw").with_threshold(0.8)
    flagged = fitted.predict_proba(NEW)[:, list(fitted.classes_).index(positive)] >= 0.8
    changed.save(tmp_path / "m.hw")
    for labels in (
        hw.load(tmp_path / "m.hw").predict(NEW),
        fitted.predict(NEW, threshold=0.8),
        fitted.prediction_table(NEW, threshold=0.8)["prediction"].to_numpy(),
    ):
        assert ((labels == positive) == flagged).all()
    f1 = f1_score(NEW["y"] == positive, flagged)
    assert changed.test_score.value == pytest.approx(f1, abs=0.005)
    assert fitted.evaluate(NEW, threshold=0.8).score.value == pytest.approx(f1)
    assert (fitted.predict(NEW) == before).all()


def test_a_new_threshold_is_priced(model):
    changed = model.with_threshold(0.6)
    assert changed.pricing.cost.value == pytest.approx(cost_of(changed.predict(NEW)), abs=0.01)


def test_refit_keeps_the_cost_and_a_set_threshold_until_prices_change(model):
    assert model.refit(NEW).threshold == pytest.approx(1 / 6)
    changed = model.with_threshold(0.6)
    assert changed.refit(NEW).threshold == 0.6
    assert changed.refit(NEW, cost=COST | {"false_negative": 3}).threshold == 0.25


@pytest.mark.parametrize(
    "cost",
    [{"false_positive": 1}, COST | {"false_positive": 0}, COST | {"true_positive": 1}, 5, "cheap"],
)
def test_bad_prices_are_refused(cost):
    with pytest.raises(hw.HoldwaterError, match="a price above 0"):
        hw.fit(OLD, "y", cost=cost)


def test_only_two_classes_have_a_threshold():
    numbers = hw.fit(table(), "y", layers=QUICK)
    for call in (
        lambda: numbers.with_threshold(0.2),
        lambda: numbers.evaluate(table(seed=1), cost=COST),
        lambda: hw.fit(table(task="multiclass"), "y", cost=COST),
    ):
        with pytest.raises(hw.HoldwaterError, match="two classes"):
            call()


def test_the_commands_take_a_cost_and_a_threshold(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    OLD.write_csv("old.csv")
    fit = "fit old.csv --target y --layer linear --out m.hw --report r.html --json --cost"
    assert run([*fit.split(), "false_positive=1,false_negative=3"]) == 0
    assert json.loads(capsys.readouterr().out)["pricing"]["threshold"] == 0.25
    assert "Cost against threshold" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert run(["predict", "m.hw", "old.csv", "--threshold", "0.9", "--out", "p.csv"]) == 0
    written = pl.read_csv("p.csv")
    assert ((written["prediction"] == "yes") == (written["p_yes"] >= 0.9)).all()
