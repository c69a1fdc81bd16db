import numpy as np
import polars as pl
import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.reading import read_table
from holdwater.limits import MOST_CLASSES
from holdwater.schema.levels import Labels, level_key
from holdwater.schema.schema import infer_schema


def distinct_keys(*levels):
    return pl.DataFrame({"x": levels}).select(level_key(pl.col("x"))).n_unique()


def test_level_keys():
    assert distinct_keys("New York", " new\xa0 YORK") == distinct_keys("1", "1.0") == 1
    assert distinct_keys("Yes", "TRUE") == distinct_keys("no", "False") == 1
    assert distinct_keys("01234", "1234", "1.1", "1.10", "F", "N", "10", "1") == 8


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["10", " 9", "NA", "-1"], (-1, 9, 10)),
        ([2, 1, None], (1, 2)),
        ([2**60 + 1, 2**60], (2**60, 2**60 + 1)),
        ([True, False], (False, True)),
        ([1.0, 0.0, float("nan")], (0.0, 1.0)),
        (["1.0", "0.0"], (0.0, 1.0)),
        (["01", "02"], ("01", "02")),
        ([" well", "Well", "well", "sick"], ("sick", "well")),
        (["+", "-"], ("+", "-")),
        (["None", "Mild"], ("Mild", "None")),
    ],
)
def test_labels_come_back_as_written(cells, expected):
    raw = pl.Series("y", cells)
    column = infer_schema(read_table(raw))[0]["y"]
    for labels in (Labels.infer(raw), Labels.infer(raw, column)):
        assert repr(labels.values) == repr(expected)
        assert labels.decode(np.arange(len(expected))).tolist() == list(expected)
        assert set(labels.encode(raw)) - {-1} == set(range(len(expected)))


def test_encoding_takes_any_spelling():
    labels = Labels.infer(pl.Series("y", ["No", "Yes"]))
    assert labels.encode(pl.Series(["y", "FALSE", "?", None, "maybe"])).tolist() == [
        1,
        0,
        -1,
        -1,
        -2,
    ]
    assert labels.index(True) == labels.index(" YES") == labels.index(1) == 1
    grades = Labels.infer(pl.Series("y", [0.5, 2.0]))
    assert grades.encode(pl.Series(["0,5", "2", "3"])).tolist() == [0, 1, -2]
    assert grades.encode(pl.Series([None])).tolist() == [-1]
    with pytest.raises(HoldwaterError, match=r"'Yess' is not a class of 'y'\. Did you mean 'Yes'"):
        labels.index("Yess")


def test_the_users_marks_and_strays_are_not_classes():
    raw = pl.Series("y", ["1", "2"] * 10 + ["9", "oops"])
    labels = Labels.infer(raw, infer_schema(read_table(raw), na="9")[0]["y"])
    assert labels.values == (1, 2)
    assert labels.encode(raw).tolist()[-3:] == [1, -1, -1]


def test_too_many_classes_are_refused():
    with pytest.raises(HoldwaterError, match="1,001 classes; the limit is 1,000"):
        Labels.infer(pl.Series("y", range(MOST_CLASSES + 1)))


def test_labels_that_differ_in_case_are_classes_of_their_own():
    raw = pl.Series("y", list("cCoOx") * 5)
    labels = Labels.infer(raw, infer_schema(read_table(raw))[0]["y"])
    assert labels.decode(labels.encode(raw)).tolist() == raw.to_list()
    assert labels.index("C") != labels.index("c")


def test_a_stray_cell_of_the_target_is_not_kept():
    raw = pl.Series("y", ["1", "2"] * 10 + ["ask Ms Private"])
    assert "Private" not in repr(Labels.infer(raw, infer_schema(read_table(raw))[0]["y"]))
