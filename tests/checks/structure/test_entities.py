import re

import numpy as np
import polars as pl
import pytest
from tables import TREES, codes, dated, entities, table

import holdwater as hw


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


@pytest.mark.parametrize("unknown", [None, -1])
def test_rows_with_no_id_are_on_neither_side(unknown):
    frame = entities().with_columns(
        who="c7", c7=pl.when(pl.col("x") > -0.7).then("c7").otherwise(unknown)
    )
    train, _, test = hw.split(frame, "y", drop="who")
    assert test.height > 100
    assert set(train["who"]).isdisjoint(test["who"])


def test_a_code_for_missing_does_not_make_unique_ids_repeat():
    frame = table().with_columns(
        patient_id=pl.when(pl.col("idle") > -0.5).then(pl.int_range(400) * 9).otherwise(-1)
    )
    assert hw.audit(frame, "y").split.kind == "random"


@pytest.mark.parametrize("whole", [False, True])
def test_people_with_no_id_stay_together(whole):
    random = np.random.default_rng(0)
    who, traits = random.integers(300, size=1_500), random.uniform(20, 60, (300, 3))
    columns = np.c_[(traits.round() if whole else traits)[who], random.normal(size=(1_500, 3))]
    frame = pl.DataFrame(columns).with_columns(
        who=who, y=random.normal(size=300)[who] + 0.3 * columns[:, 3]
    )
    train, _, test = hw.split(frame, "y", drop="who")
    assert set(train["who"]).isdisjoint(test["who"])
    assert "ignored" not in hw.audit(frame.drop("who"), "y").summary.columns.values()


def test_a_dated_panel_with_no_newcomers_is_split_by_time():
    frame = entities().with_columns(day=dated(960, days=800)["day"])
    result = hw.audit(frame, "y")
    assert (result.split.kind, codes(result)["possible-entity"].severity) == ("time", "note")
