import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import QUICK, codes, dated, grouped, outputs, table

import holdwater as hw
from holdwater.features.inputs import Inputs
from holdwater.features.training import Training
from holdwater.scoring.objective import Objective
from holdwater.splitting.plan import Request, plan_split
from holdwater.splitting.rule import Rule
from holdwater.splitting.values import Fold


def every_fold(rule, split):
    """The test sets, the folds, and each fold's inner splits, as rows of the table."""
    data = Training(Inputs.of(np.zeros((rule.rows, 1))), rule.target, None, rule, Objective())
    for trial in (split.main, *split.outer):
        if len(trial.test):
            yield Fold(trial.train, trial.test)
        for fold in (each.within(trial.train) for each in trial.folds):
            yield fold
            inside = data.take(fold.train)
            for inner in filter(None, (inside.holdout, *inside.inner_folds)):
                yield inner.within(fold.train)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    rows=st.integers(300, 2_500),
    timed=st.booleans(),
    by_group=st.booleans(),
    gap=st.sampled_from([0, 2]),
    test=st.sampled_from([None, 0.25]),
    valid=st.sampled_from([None, 0.2]),
    seed=st.integers(0, 99),
)
def test_one_rule_governs_every_split(rows, timed, by_group, gap, test, valid, seed):
    random = np.random.default_rng(seed)
    time = random.integers(80, size=rows).astype(float) if timed else None
    group = random.integers(90, size=rows) if by_group else None
    rule = Rule(rows, random.normal(size=rows), time, group, gap)
    split = plan_split(rule, Request(test, valid, layers=2, seed=seed))
    used = np.concatenate(list(split.sets().values()))
    assert len(np.unique(used)) == len(used)
    if not timed or not (gap or by_group):
        assert len(used) == rows
    for fold in every_fold(rule, split):
        assert len(fold.train) and len(fold.scored)
        assert not np.intersect1d(fold.train, fold.scored).size
        if by_group:
            assert not np.intersect1d(group[fold.train], group[fold.scored]).size
        if timed:
            assert time[fold.train].max() + gap < time[fold.scored].min()


def test_the_reported_sets_add_up():
    frame = dated().with_columns(who=pl.int_range(600) % 70)
    model = hw.fit(frame, "y", time="day", group="who", gap="3d", test=0.2, layers=QUICK)
    assert model.split.kind == "time+group"
    assert sum(model.split.rows.values()) == 600
    assert dict(model.out_of_fold["set"].value_counts().iter_rows()) == model.split.rows


def test_a_numeric_target_is_stratified():
    target = np.random.default_rng(0).lognormal(size=1_000)
    top = target > np.quantile(target, 0.9)
    assert {top[fold.scored].sum() for fold in Rule(1_000, target).folds(5, 0)} == {20}


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_test_rows_cannot_reach_the_model(task):
    frame = dated(500, task).with_columns(shade=pl.int_range(500).mod(30).cast(str) + "x")
    late = frame["day"].cast(str) >= "2020-04-05"
    other = dated(500, task, seed=9).with_columns(shade=pl.lit("new"))
    swapped = [other[name].zip_with(late, frame[name]) for name in frame.columns if name != "day"]
    models = [
        hw.fit(each, "y", time="day", test="2020-04-05", task=task, train_on_all=False)
        for each in (frame, frame.with_columns(swapped))
    ]
    assert models[0].test_score != models[1].test_score
    assert np.array_equal(outputs(models[0], other), outputs(models[1], other))
    assert models[0].out_of_fold.equals(models[1].out_of_fold)


def test_a_lone_class_stays_in_training_and_keeps_its_column():
    frame = table(150, "multiclass")
    frame[7, "y"], frame[8, "y"], frame[9, "y"] = "alone", "pair", "pair"
    model = hw.fit(frame, "y", test=0.3, layers=[["linear", "forest", "xgboost", "lightgbm"]])
    assert model.out_of_fold["set"][7] == "train"
    assert "'alone' (1 row)" in codes(model)["rare-class"].message
    assert model.predict_proba(frame).shape == (150, 5)
    assert not model.summary.skipped


def test_few_groups_give_fewer_folds_or_a_refusal():
    model = hw.fit(grouped(4, 20), "y", group="who", folds=10, test=0, layers=QUICK)
    assert model.split.folds == 4
    with pytest.raises(hw.HoldwaterError, match="20 rows in 1 group"):
        hw.fit(grouped(1, 20), "y", group="who")


def test_a_sorted_file_with_row_numbers():
    frame = table(300, "binary").sort("y").with_row_index("n")
    model = hw.fit(frame, "y", test=0, layers=QUICK)
    assert model.summary.columns["n"] == "ignored"
    positives = frame.with_columns(model.out_of_fold["fold"]).filter(y="yes")["fold"].value_counts()
    assert positives["count"].max() - positives["count"].min() <= 1
    assert model.verdict == "holds"


def test_a_test_file_without_labels_points_to_predict(tmp_path):
    table().drop("y").write_csv(tmp_path / "new.csv")
    with pytest.raises(hw.HoldwaterError, match="use predict"):
        hw.fit(table(), "y", test=str(tmp_path / "new.csv"))


def test_split_cuts_at_dates():
    train, valid, test = hw.split(dated(), time="day", valid="2020-03-01", test="2020-04-01")
    assert train.height + valid.height + test.height == 600
    assert str(train["day"].max()) < "2020-03-01" <= str(valid["day"].min())
    assert str(valid["day"].max()) < "2020-04-01" <= str(test["day"].min())


def test_a_valid_date_alone_means_no_test_set():
    model = hw.fit(dated(), "y", valid="2020-04-01", layers=QUICK)
    assert model.test_score is None
    assert model.split.rows["valid"] == (dated()["day"].cast(str) >= "2020-04-01").sum()


def test_a_numeric_clock():
    frame = table().with_columns(step=pl.int_range(400) // 2)
    model = hw.fit(frame, "y", test="step>=150", layers=QUICK)
    assert (model.split.kind, model.test_score.rows) == ("time", 100)


@pytest.mark.parametrize("test", [2012, "2012", 20])
def test_an_ambiguous_cut_shows_both_spellings(test):
    with pytest.raises(hw.HoldwaterError, match=r"could mean two things.*time>="):
        hw.fit(dated(), "y", test=test)


def test_small_tables_score_every_row_in_nested_folds():
    model = hw.fit(table(300), "y", layers=QUICK)
    assert (model.test_score.rows, model.split.outer_folds) == (300, 5)
    assert model.test_score.low < 0.5 < model.test_score.high


@pytest.mark.parametrize(
    ("rows", "row_cost", "folds"),
    [(5_000, 200, 5), (5_000, 960, 3), (10_000, 200, 3), (20_000, 200, 2), (100_000, 20, 4)],
)
def test_only_a_costly_table_gets_fewer_folds(rows, row_cost, folds):
    assert len(plan_split(Rule(rows), Request(row_cost=row_cost)).main.folds) == folds
