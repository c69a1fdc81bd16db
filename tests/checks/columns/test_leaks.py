import numpy as np
import polars as pl
import pytest
from tables import QUICK, codes, table

import holdwater as hw
from holdwater.checks.covariates import check_covariates

Y = pl.col("y")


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


def test_a_flag_for_zero_is_kept_and_asked_about_with_its_twin():
    frame = table(800).with_columns(claims=(pl.col("idle") - 0.5).clip(0).ceil()).drop("idle")
    frame = frame.with_columns(y=pl.col("claims") * Y.exp(), claimed=pl.col("claims") > 0)
    result = hw.audit(frame, "y")
    assert (result.verdict, codes(result)["zero-flag"].columns) == (
        "doubtful",
        ("claims", "claimed"),
    )
    assert "ignored" not in result.summary.columns.values()
    assert hw.audit(frame, "y", trust=["claims", "claimed"]).verdict == "holds"
    assert codes(hw.audit(frame.with_columns(c9=Y * 3), "y"))["target-copy"].columns == ("c9",)


def test_the_twin_of_a_column_that_was_left_out_is_doubted():
    frame = table().with_columns(y=pl.col("a") + pl.col("b"), c9=pl.col("a").exp())
    finding = codes(hw.audit(frame, "y"))["leak-twin"]
    assert (finding.severity, finding.columns, finding.evidence) == (
        "doubt",
        ("c9",),
        {"leak": "a"},
    )


@pytest.mark.parametrize(
    ("share_of_noise", "verdict"), [(1, "leaks"), (0.6, "doubtful"), (0, "holds")]
)
def test_predictions_made_elsewhere_are_checked(share_of_noise, verdict):
    truth = table(noise=0)["y"]
    frame = table(noise=2).with_columns(p=truth + share_of_noise * (Y - truth))
    assert hw.compare(frame, ["column:p", "linear"], target="y").verdict == verdict


def test_a_covariate_computed_from_the_target_is_not_known_ahead():
    random = np.random.default_rng(0)
    series, promo = np.repeat([0, 1, 2], 100), random.integers(2, size=300)
    units = 100 * (1 + series) + 30 * promo + random.normal(0, 2, 300)
    frame = pl.DataFrame({"takings": units * 3 / (1 + series), "promo": promo, "size": series})
    assert check_covariates(frame, units, series, ())[1] == {"takings"}
    results, leaky = check_covariates(frame, units, series, ["takings"])
    assert (leaky, results.findings[0].severity) == (set(), "doubt")


def test_traits_are_no_copies_of_a_target_that_each_entity_repeats():
    frame = pl.concat([table(120).with_row_index("patient")] * 6).with_columns(idle=table(720)["a"])
    assert "target-copy" not in codes(hw.audit(frame, "y"))
