import re
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB
from tables import QUICK, TASKS, TREES, codes, dated, entities, grouped, table

import holdwater as hw

Y = pl.col("y")


@pytest.mark.parametrize("task", TASKS)
def test_a_clean_table_holds(task):
    result = hw.audit(table(1_000, task), "y")
    assert (result.verdict, result.findings, result.split.kind) == ("holds", [], "random")


def test_a_column_that_dates_the_rows_splits_by_time():
    frame = dated().rename({"day": "c3"})
    assert hw.audit(frame, "y").split.columns == ("c3",)
    assert hw.audit(frame, "y", time=False).split.kind == "random"


@pytest.mark.parametrize("name", ["birth_date", "DOB", "c3"])
def test_a_birth_date_does_not(name):
    days = np.random.default_rng(0).integers(60 * 365, size=400)
    births = pl.Series(name, [date(1940, 1, 1) + timedelta(days=int(n)) for n in days])
    assert hw.audit(table().with_columns(births), "y").split.kind == "random"


@pytest.mark.parametrize("name", ["c7", "patient_id", "Subject#"])
def test_an_entity_splits_by_group(name):
    assert hw.audit(entities().rename({"c7": name}), "y").split.columns == (name,)


def test_the_summary_says_what_a_random_split_would_have_claimed():
    model = hw.fit(entities().rename({"c7": "patient"}), "y", layers=[[TREES]], test=0.3)
    assert "predict new patients?" in str(model)
    assert model.summary.random_claim < model.test_score.low / 2


def test_a_mere_category_does_not_and_an_unclear_one_gets_both_scores():
    frame = entities().drop("height", "mass")
    assert hw.audit(frame.rename({"c7": "postcode"}), "y").findings == []
    result = hw.audit(frame, "y")
    assert result.split.kind == "random"
    assert re.search(
        r"on known ones and [\d.]+ on new ones", codes(result)["possible-entity"].message
    )


def test_a_panel_defaults_to_groups_and_names_the_other_question():
    frame = dated(600).with_columns(customer_id=pl.int_range(600) % 60)
    result = hw.audit(frame, "y")
    assert result.split.kind == "group"
    assert "time='day'" in codes(result)["repeated-entity"].remedy


@pytest.mark.parametrize("with_ids", [False, True])
def test_a_file_pasted_under_itself_scores_the_same(with_ids):
    frame = table(400, noise=1.5).with_row_index("id") if with_ids else table(400, noise=1.5)
    layers = [[hw.Learner("knn", n_neighbors=2, weights="distance")]]
    once, twice = (hw.fit(each, "y", layers=layers) for each in (frame, pl.concat([frame, frame])))
    assert once.test_score.low < twice.test_score.value < 1.2 * once.test_score.high
    assert twice.test_score.units == 400


def test_rows_that_coincide_by_chance_are_left_alone():
    cells = np.random.default_rng(0).integers(3, size=(2_000, 4))
    frame = pl.DataFrame(cells).with_columns(y=pl.Series(cells[:, 0] + cells[:, 1] > 2))
    assert "copied-rows" not in codes(hw.audit(frame, "y"))
    assert "shared-rows" not in codes(hw.audit(frame[:1_500], "y", test=frame[1_500:]))


@pytest.mark.parametrize(
    ("task", "leak"),
    [
        ("regression", Y),
        ("regression", (-Y).exp().round(3)),
        ("regression", (Y - 1) ** 2),
        ("regression", Y.floor().cast(str) + " band"),
        ("regression", pl.when(pl.col("idle") > 0).then(Y * 3)),
        ("binary", Y.replace({"yes": "closed", "no": "open"})),
        ("binary", (Y == "yes") + pl.col("idle") / 1_000),
        ("multiclass", Y.rank("dense")),
    ],
)
def test_a_transform_of_the_target_is_left_out(task, leak):
    frame = table(600, task).with_columns(c9=leak)
    model = hw.fit(frame, "y", layers=QUICK, test=0.3)
    assert (codes(model)["target-copy"].columns, model.verdict) == (("c9",), "holds")
    assert model.summary.columns["c9"] == "ignored"
    trusted = hw.audit(frame, "y", trust="c9")
    assert (trusted.verdict, trusted.summary.columns["c9"] == "ignored") == ("leaks", False)


@pytest.mark.parametrize("whole", [pl.col("p") + pl.col("q"), pl.col("p") * pl.col("q")])
def test_parts_of_the_target_are_left_out(whole):
    frame = table().with_columns(p=pl.col("a").exp(), q=pl.col("b").exp()).with_columns(y=whole)
    assert codes(hw.audit(frame.drop("a", "b"), "y"))["target-sum"].columns == ("p", "q")


def test_a_strong_column_is_doubted_with_the_score_without_it():
    frame = table(800, noise=2).with_columns(c9=Y + 0.3 * pl.col("idle")).drop("idle")
    finding = codes(hw.audit(frame, "y"))["strong-column"]
    assert (finding.severity, finding.columns) == ("doubt", ("c9",))
    assert "without" in finding.message
    assert hw.audit(frame, "y", trust="c9").verdict == "holds"


def test_telling_missingness():
    frame = table(800, "binary", noise=2).with_columns(pl.when(Y == "yes").then("idle"))
    assert codes(hw.audit(frame, "y"))["telling-missingness"].columns == ("idle",)


def test_a_hidden_clock_in_the_row_order_is_doubted():
    walks = np.random.default_rng(0).normal(size=(1_500, 4)).cumsum(axis=0)
    result = hw.audit(walks[:, :3], walks[:, 3])
    assert codes(result)["row-order"].severity == "doubt"


def test_a_users_own_split_is_checked():
    frame = table(600)
    shared = codes(hw.audit(frame[:400], "y", test=frame[350:]))["shared-rows"]
    assert (shared.severity, shared.message[:13]) == ("leak", "50 of the 250")
    people = grouped().rename({"who": "patient"})
    assert (
        codes(hw.audit(people[:400], "y", test=people[400:]))["shared-entities"].severity == "leak"
    )
    days = dated()
    assert (
        codes(hw.audit(days[:400], "y", test=days[400:], time="day"))["time-overlap"].severity
        == "leak"
    )
    days = days.sort("day")
    assert hw.audit(days[:400], "y", test=days[400:]).verdict == "holds"


def test_a_fold_column_that_breaks_the_named_rule_leaks():
    frame = dated(2_400).with_columns(part=pl.int_range(2_400) % 4, who=pl.int_range(2_400) // 9)
    assert "time-overlap" in codes(hw.audit(frame, "y", folds="part", time="day"))
    assert "shared-entities" in codes(hw.audit(frame, "y", folds="part", group="who"))


def test_drift_and_the_gap_that_it_opens():
    moved = table(seed=1).with_columns(pl.col("a") + 3)
    found = codes(hw.fit(table(), "y", test=moved, layers=QUICK))
    assert found["drift"].columns == ("a",)
    assert found["test-gap"].severity == "doubt"


def test_a_small_test_set_and_a_memorising_model():
    found = codes(hw.fit(table(), "y", test=0.05, layers=[[hw.Learner("knn", weights="distance")]]))
    assert (found["small-test"].severity, found["overfit-gap"].severity) == ("doubt", "note")


def test_evaluate_notices_training_rows_and_drift(tmp_path):
    frame = table()
    hw.fit(frame, "y", layers=QUICK, out=tmp_path / "m.hw")
    model, fresh = hw.load(tmp_path / "m.hw"), table(seed=1)
    pl.concat([frame[:120], fresh]).write_csv(tmp_path / "mixed.csv")
    result = model.evaluate(tmp_path / "mixed.csv")
    assert result.verdict == "leaks"
    assert "120 of the 520" in codes(result)["seen-rows"].message
    assert model.evaluate(fresh).findings == []
    assert codes(model.evaluate(fresh.with_columns(pl.col("b") * 9)))["drift"].columns == ("b",)


def test_calibration_is_applied_where_it_helps_and_reported_where_it_fails():
    frame = table(3_000, "binary", noise=2).with_columns(a2="a", a3="a", a4="a", a5="a")
    model = hw.fit(frame, "y", layers=[{"bayes": GaussianNB()}], metric="logloss")
    new = table(2_000, "binary", seed=1, noise=2).with_columns(a2="a", a3="a", a4="a", a5="a")
    truth = (new["y"] == "yes").to_numpy()
    calibrated, raw = (model.predict_proba(new, candidate=name)[:, 1] for name in (None, "bayes"))
    assert np.mean((calibrated - truth) ** 2) < 0.92 * np.mean((raw - truth) ** 2)
    assert "poor-calibration" not in codes(model.evaluate(new))
    assert "poor-calibration" in codes(
        model.evaluate(new.filter((Y == "yes") | (pl.col("idle") > 1)))
    )


def test_prediction_intervals_cover_and_widen_with_the_noise():
    def noisy(seed):
        frame = table(4_000, seed=seed, noise=0)
        errors = np.random.default_rng(seed + 9).normal(size=4_000) * np.where(
            frame["idle"] > 0, 2, 0.5
        )
        return frame.with_columns(Y + errors)

    new = noisy(1)
    model = hw.fit(noisy(0), "y", layers=QUICK)
    new = new.hstack(model.predict_interval(new, level=0.9))
    covered = new.group_by(pl.col("idle") > 0).agg(Y.is_between("low", "high").mean())
    assert covered["y"].to_list() == pytest.approx([0.9, 0.9], abs=0.035)
    with pytest.raises(hw.HoldwaterError, match=r"level=0\.9"):
        model.predict_interval(new, level=90)


def test_a_count_gets_no_negative_bound():
    frame = table().with_columns(y=np.random.default_rng(0).poisson(0.7, 400))
    model = hw.fit(frame, "y", task="regression", layers=QUICK)
    assert model.predict_interval(frame)["low"].min() == 0


def test_every_code_is_documented():
    source = Path(hw.__file__).parent
    texts = " ".join(path.read_text() for path in source.rglob("*.py"))
    manual = (Path(__file__).parents[2] / "docs" / "findings.md").read_text()
    found = set(re.findall(r'(?:code=|Finding\(\s*)"([a-z-]+)"', texts))
    assert len(found) > 15
    assert [code for code in found if f"`{code}`" not in manual] == []
