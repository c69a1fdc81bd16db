from datetime import date

import numpy as np
import polars as pl
import pytest
from tables import TASKS, codes, table

import holdwater as hw

Y = pl.col("y")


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


def stay_together(frame):
    train, _, test = hw.split(frame.sample(fraction=1, shuffle=True, seed=0), "y", drop="source")
    return set(train["source"]).isdisjoint(test["source"])


@pytest.mark.parametrize("task", TASKS[:2])
@pytest.mark.parametrize("exports", [3, 8])
def test_exports_of_the_same_rows_stay_together(task, exports):
    frame = table(200, task, noise=2).with_row_index("source")
    months = range(1, exports + 1)
    assert stay_together(
        pl.concat(frame.with_columns(on=date(2024, n, 1), run=pl.lit(f"r{n}")) for n in months)
    )


@pytest.mark.parametrize("seed", range(3))
def test_rows_oversampled_with_noise_stay_together(seed):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(random.normal(size=(500, 7))).with_row_index("source")
    frame = frame.with_columns(y=pl.col("column_0") + random.normal(size=500) > 1.5)
    more = frame.filter("y").sample(350, with_replacement=True, seed=seed)
    more = more.with_columns(
        pl.col(f"column_{at}") + random.normal(0, 0.02, 350) for at in range(7)
    )
    assert stay_together(pl.concat([frame, more]))


def test_rows_that_share_all_but_one_value_and_not_the_target_are_no_copies():
    frame = pl.concat([table(200)] * 3).with_columns(dose=pl.int_range(600) // 200)
    frame = frame.with_columns(Y + pl.col("dose") + np.random.default_rng(1).normal(size=600))
    assert "copied-rows" not in codes(hw.audit(frame, "y"))


def test_repeated_text_is_no_entity():
    random = np.random.default_rng(0)
    words = [f"{a}{b}{c}" for a in "bdfgklm" for b in "aeiou" for c in "lmnrst"]
    spam = random.random(400) < 0.3
    texts = [" ".join(random.choice(words[:90] if each else words[60:], 12)) for each in spam]
    frame = pl.DataFrame({"text": texts, "y": spam})
    result = hw.audit(pl.concat([frame, *[frame[:40]] * 3]), "y")
    assert (result.verdict, result.split.kind) == ("holds", "random")


def test_oversampling_before_the_users_own_split_leaks():
    random = np.random.default_rng(0)
    rows = np.tile(random.normal(size=(200, 7)), (3, 1))
    frame = pl.DataFrame(rows[:, 1:] + random.normal(0, 0.01, (600, 6))).with_columns(y=rows[:, 0])
    assert codes(hw.audit(frame[:450], "y", test=frame[450:]))["shared-copies"].severity == "leak"


def test_look_alikes_that_have_an_id_are_entities():
    ids = np.random.default_rng(0).choice(5_000, 150, replace=False)
    frame = pl.concat([table(150).with_columns(c7=ids)] * 4).with_columns(idle=table(600)["a"])
    assert hw.audit(frame, "y").split.columns == ("c7",)


def test_noise_in_every_number_does_not_leave_the_categories_to_tell_the_copies():
    frame = pl.concat([table(200, "multiclass", noise=2).with_row_index("source")] * 3)
    noise = np.random.default_rng(1).normal(0, 0.003, 600)
    assert stay_together(frame.with_columns(pl.col("a", "b", "idle") + noise))
