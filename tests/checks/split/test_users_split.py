import polars as pl
from tables import QUICK, codes, dated, grouped, table

import holdwater as hw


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


def test_evaluate_knows_the_training_rows_of_a_dated_table_with_copies():
    frame = pl.concat([dated()] * 2)
    assert hw.fit(frame, "y", layers=QUICK).evaluate(frame).verdict == "leaks"


def test_a_few_unchanged_rows_among_many_new_ones_are_no_leak():
    result = hw.fit(table(), "y", layers=QUICK).evaluate(
        pl.concat([table()[:20], table(1_000, seed=1)])
    )
    assert (result.verdict, codes(result)["seen-rows"].evidence["shared"]) == ("holds", 20)
