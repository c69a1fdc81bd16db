import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from tables import QUICK, TASKS, TREES, codes, dated, grouped, table

import holdwater as hw
from holdwater.cli import run
from holdwater.tabular import monitor as monitoring

RELEASED = Path(__file__).parents[1] / "persistence" / "released"


def shop(rows, seed):
    """`size` goes with `price` and `floor`. Errors grow with `price`, and `idle` does nothing."""
    random = np.random.default_rng(seed)
    price, idle = random.lognormal(3, 0.5, rows), random.normal(50, 5, rows)
    size = 30 * np.log(price) + random.normal(0, 8, rows)
    town = random.choice(["north", "south", "west"], rows)
    y = 0.3 * price + 0.2 * size + 5 * (town == "west") + random.normal(0, price / 10)
    floor = size / 10 + random.normal(0, 0.5, rows)
    return pl.DataFrame(
        {"price": price, "size": size, "floor": floor, "idle": idle, "town": town, "y": y}
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("monitored") / "model.hw"
    hw.fit(shop(3_000, 0), "y", layers=QUICK, out=path)
    return hw.load(path)


def doubts(result):
    return {each.code: each.columns for each in result.findings if each.severity == "doubt"}


def test_fresh_samples_of_any_size_hold(model):
    sizes = [60, 200, 1_000, 5_000] * 5
    verdicts = [model.monitor(shop(n, seed).drop("y")).verdict for seed, n in enumerate(sizes, 1)]
    assert verdicts.count("holds") >= 19


def in_some(column, value):
    return pl.when(pl.int_range(pl.len()) % 4 == 0).then(value).otherwise(column).alias(column)


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("emptied-column", in_some("size", None)),
        ("new-levels", in_some("town", pl.lit("W"))),
        ("changed-units", pl.col("price") * 100),
        ("changed-units", pl.col("size") / 2.54),
        ("changed-units", pl.col("size") * 1.8 - 200),
        ("out-of-range", in_some("size", -999)),
        ("stuck-value", in_some("size", 90)),
        ("stuck-value", pl.lit("west").alias("town")),
        ("broken-link", pl.col("size").shuffle(0)),
        ("drift", pl.col("size") + 12),
    ],
)
def test_each_fault_is_named_with_its_column(model, code, fault):
    result, name = model.monitor(shop(600, 1).with_columns(fault)), fault.meta.output_name()
    assert doubts(result)[code] == (name,)
    assert result.columns.row(0, named=True).items() >= {"column": name, "change": code}.items()


def test_a_changed_unit_is_measured(model):
    result = model.monitor(shop(600, 1).with_columns(pl.col("price") * 100))
    assert "about 100 times" in codes(result)["changed-units"].message


def test_a_fault_in_a_column_that_does_not_matter_is_a_note(model):
    result = model.monitor(shop(600, 1).with_columns(idle=None))
    assert (result.verdict, codes(result)["emptied-column"].columns) == ("holds", ("idle",))


def test_reliance_is_a_columns_share_of_the_variance():
    found = hw.fit(table(3_000), "y", layers=QUICK).monitor(table(seed=1)).columns
    variances = {"a": 1.5**2, "b": 1, "colour": 0.8**2 * 2 / 3, "idle": 0}
    shares = {name: each / sum(variances.values()) for name, each in variances.items()}
    assert dict(found.select("column", "reliance").rows()) == pytest.approx(shares, abs=0.08)


def test_moved_is_the_total_variation(model):
    rows = shop(6_000, 1).with_columns(pl.col("town").replace("north", "south"))
    assert model.monitor(rows).columns["moved"][0] == pytest.approx(1 / 3, abs=0.03)


@pytest.mark.parametrize("dear", [True, False])
def test_the_expected_error_follows_the_mix_of_rows(model, dear):
    rows = shop(8_000, 2).filter((pl.col("price") > 22) == dear)
    result, truth = model.monitor(rows), root_mean_squared_error(rows["y"], model.predict(rows))
    assert result.expected_score.value == pytest.approx(truth, rel=0.1)
    assert result.expected_score.low < truth < result.expected_score.high
    assert abs(model.test_score.value / truth - 1) > 0.2
    assert ("expected-drop" in codes(result)) == dear


@pytest.mark.parametrize(
    "fault", [pl.col("price") * 10, in_some("size", None), in_some("size", -999)]
)
def test_the_expected_error_includes_the_harm_of_a_plain_fault(model, fault):
    rows = shop(3_000, 2).with_columns(fault)
    expected, truth = model.monitor(rows).expected_score, model.evaluate(rows).score.value
    assert expected.value == pytest.approx(truth, rel=0.15)


def test_the_interval_reaches_the_baseline_where_the_harm_is_not_known(model):
    rows = shop(3_000, 2).with_columns(pl.col("price").shuffle(0))
    assert model.monitor(rows).expected_score.high == model.baseline_score.value


def test_the_expected_auc_follows_the_mix_of_rows():
    model = hw.fit(table(3_000, "binary", noise=1.5), "y", layers=QUICK)
    rows = table(9_000, "binary", 1, noise=1.5).filter(pl.col("a").abs() < 0.4)
    truth = roc_auc_score(rows["y"] == "yes", model.predict_proba(rows)[:, 1])
    assert model.monitor(rows).expected_score.value == pytest.approx(truth, abs=0.025)
    assert model.test_score.value > truth + 0.05


@pytest.mark.parametrize(
    "options",
    [
        *({"task": task} for task in TASKS),
        *({"task": "binary", "metric": name} for name in ("f1", "logloss")),
        *({"task": "regression", "metric": name} for name in ("mae", "rmsle", "mape", "poisson")),
        {"task": "regression", "quantiles": [0.1, 0.5, 0.9]},
        {"task": "regression", "weight": "w"},
        {"task": "regression", "exposure": "w"},
    ],
    ids=str,
)
def test_the_interval_holds_the_score_that_labels_give(options):
    def rows(seed):
        made = table(2_100, options["task"], seed, noise=1).with_columns(
            w=0.5 + pl.col("idle").abs()
        )
        positive = (pl.col("y") + 10) * (pl.col("w") if "exposure" in options else 1)
        return made.with_columns(positive) if options["task"] == "regression" else made

    model = hw.fit(rows(0), "y", layers=[[TREES]], **options)
    result, truth = model.monitor(rows(1).drop("y")), model.evaluate(rows(1)).score.value
    assert doubts(result) == {}
    assert result.expected_score.low < truth < result.expected_score.high
    assert result.expected_score.high - result.expected_score.low < truth


def test_later_rows_are_shown_by_period_and_one_bad_week_is_found():
    model = hw.fit(dated(2_400), "y", time="day", layers=QUICK)
    later = dated(6_000, seed=1, days=140).with_columns(pl.col("day").dt.offset_by("124d"))
    result = model.monitor(later)
    assert (result.verdict, result.periods["rows"].sum()) == ("holds", 6_000)
    assert result.periods["day"].to_list()[:2] == ["2020-W19", "2020-W20"]
    week = pl.col("day").dt.week() == 30
    result = model.monitor(later.with_columns(pl.when(~week).then("colour")))
    assert codes(result)["local-fault"].evidence["parts"] == ("2020-W30",)
    assert result.periods.sort("impact").row(-1)[::7] == ("2020-W30", "colour")


def test_new_entities_are_no_fault_in_a_model_of_new_entities():
    model = hw.fit(grouped(), "y", group="who", layers=QUICK)
    assert model.monitor(grouped(seed=1).with_columns("new " + pl.col("who"))).verdict == "holds"


def test_a_long_file_is_sampled_evenly(model, tmp_path, monkeypatch):
    monkeypatch.setattr(monitoring, "SAMPLE_ROWS", 2_000)
    batches = monitoring.read_batches
    monkeypatch.setattr(monitoring, "read_batches", lambda *given: batches(*given, rows=1_500))
    early = pl.int_range(pl.len()) < 7_500
    shop(10_000, 1).with_columns(pl.when(early).then("size")).write_csv(tmp_path / "rows.csv")
    result = model.monitor(tmp_path / "rows.csv")
    assert result.notes == ["Compared a random 2,000 of the 10,000 rows."]
    assert result.columns["empty"][0] == pytest.approx(0.25, abs=0.03)


def test_too_few_rows_are_no_pass_and_none_an_error(model):
    assert doubts(model.monitor(shop(1, 1))) == {"few-rows": ()}
    with pytest.raises(hw.HoldwaterError, match="no rows"):
        model.monitor(shop(0, 1))


def test_predict_speaks_of_empty_cells_only_where_they_matter(model, caplog):
    model.predict(shop(300, 1).with_columns(idle=None))
    assert caplog.messages == []
    model.predict(shop(300, 1).with_columns(size=None))
    assert "'size' is empty in 300 of 300 rows" in caplog.text


@pytest.mark.parametrize("name", ["regression", "multiclass", "dated", "formula"])
def test_a_format_1_file_is_monitored_and_says_what_it_lacks(name):
    model = hw.load(RELEASED / f"format-1-{name}.hw")
    rows = pl.concat([pl.read_parquet(RELEASED / f"format-1-{name}.parquet")] * 3)
    column = model.fitted.layout.names[0]
    result = model.monitor(rows.with_columns(pl.lit(None).alias(column)))
    assert doubts(result)["emptied-column"] == (column,)
    assert "format 1" in result.notes[0]
    assert "broken-link" not in result.summary.checked


def test_the_file_holds_none_of_the_rows_numbers(model, tmp_path):
    model.save(tmp_path / "model.hw")
    content = zipfile.ZipFile(tmp_path / "model.hw").read("blocks.bin")
    stored = np.frombuffer(content[: len(content) // 8 * 8])
    assert not np.isin(shop(3_000, 0).drop("town").to_numpy(), stored).any()


def test_the_command_gates_and_reports(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model.hw")
    shop(500, 1).write_csv("good.csv")
    shop(500, 1).with_columns(town=pl.lit("<b>")).write_csv("bad.csv")
    assert run(["monitor", "model.hw", "good.csv", "--strict", "--by", "price", "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["periods"]) == 5
    assert run(["monitor", "model.hw", "bad.csv", "--strict", "--by=town", "--report=r.html"]) == 3
    page = Path("r.html").read_text(encoding="utf-8")
    assert "new-levels" in page
    assert "&lt;b&gt;" in page
