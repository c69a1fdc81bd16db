import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import outputs, table

import holdwater as hw
from holdwater.features.anonymity import FEWEST_ROWS, clusters, pooled, shared_quantiles
from holdwater.features.inputs import Vocabulary


def planted(task, rows=700):
    random = np.random.default_rng(0)
    north, east = random.uniform(40, 41, (2, rows))
    y = np.sin(north * 20) * np.cos(east * 20) + random.normal(0, 0.1, rows)
    return pl.DataFrame(
        {
            "north": north,
            "east": east,
            "contact": [f"secret{at % 600}@example.org" for at in range(rows)],
            "remark": [
                f"the parcel for secretname{at // 2} was left at the door" for at in range(rows)
            ],
            "y": y if task == "regression" else y > 0,
        }
    )


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_a_default_model_file_holds_no_planted_value(task, tmp_path):
    frame, path = planted(task), tmp_path / "m.hw"
    model = hw.fit(frame, "y", test=0.2, folds=2, group=False, out=path)
    with zipfile.ZipFile(path) as file:
        content = b"".join(map(file.read, file.namelist()))
    assert b"secret" not in content
    for value in frame.select(pl.col(pl.Float64)).to_numpy().ravel():
        assert value.tobytes() not in content
        assert f"{value:.9f}"[:-1].encode() not in content
    assert not any("single training rows" in note for note in model.summary.notes)
    assert np.array_equal(outputs(hw.load(path), frame), outputs(model, frame))


def test_a_kernel_on_centroids_stores_no_row_and_a_plain_one_says_that_it_does():
    frame = table(200).drop("colour")
    rows = frame.drop("y").to_numpy()
    for centroids in (True, False):
        learner = hw.Learner("kernel", centroids=centroids, numbers="filled")
        model = hw.fit(frame, "y", layers=[[learner]], test=0.2, folds=2)
        centres = model.fitted.stack.layers[0]["kernel"].members[0].predictor.centres
        nearest = np.abs(centres[:, None] - rows).max(axis=2).min()
        said = any("may keep single training rows" in note for note in model.summary.notes)
        assert (nearest < 1e-5, said) == (not centroids, not centroids)
        assert model.test_score.value < 0.6 * model.summary.baseline_score.value


def test_hashed_levels_keep_their_codes():
    column = pl.Series(["Usual"] * 5 + ["Ann Lee", "Bo"])
    levels = Vocabulary.learn(column)
    saved, asked = levels.with_rare_hashed(), pl.Series(["ann lee", "Bo", "Usual", "Cy", None])
    assert {"Ann Lee", "Bo", "Usual"} & {*saved.spellings} == {"Usual"}
    assert saved.codes(asked).tolist() == levels.codes(asked).tolist() == [1, 2, 3, -1, 0]


def test_a_wider_table_may_tell_apart_cases_that_the_first_never_held():
    levels = Vocabulary.learn(pl.Series(["AA", "b"]))
    wider = levels.extended(Vocabulary.learn(pl.Series(["AA", "b", "aa"])))
    assert wider.codes(pl.Series(["AA", "b", "aa"])).tolist() == [1, 2, 3]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(FEWEST_ROWS, 300), st.sampled_from([1, 3, 10_000]))
def test_whatever_is_stored_stands_for_several_rows(rows, steps):
    points = np.random.default_rng(rows).integers(steps, size=(rows, 2)) ** 1.37
    assert np.bincount(clusters(points)).min() >= FEWEST_ROWS
    shared = pooled(points[:, 0])
    assert np.unique(shared, return_counts=True)[1].min() >= FEWEST_ROWS
    assert shared.mean() == pytest.approx(points[:, 0].mean())
    for value in shared_quantiles(points, np.linspace(0, 1, 5))[:, 0]:
        assert not 0 < (points[:, 0] == value).sum() < FEWEST_ROWS
