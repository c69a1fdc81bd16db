import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.reading import read_table
from holdwater.schema.schema import infer_schema


def cells(data):
    return read_table(data).frame.to_dict(as_series=False)


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (pd.array([1, None, 3], dtype="Int64"), "number", [1, None, 3]),
        (pd.array([1.5, None, np.inf], dtype="Float64"), "number", [1.5, None, None]),
        (pd.array([1, None, 3], dtype="int64[pyarrow]"), "number", [1, None, 3]),
        (np.array([1, np.nan, 3], dtype="float16"), "number", [1, None, 3]),
        (pd.array([True, None, False], dtype="boolean"), "category", ["true", None, "false"]),
        (pd.array(["a", None, "b"], dtype="string"), "category", ["a", None, "b"]),
        (pd.Categorical(["7", None, "8"]), "category", ["7", None, "8"]),
        (pd.Categorical([7, None, 8]), "category", ["7", None, "8"]),
        (pd.Categorical([None] * 3), "category", [None] * 3),
        (pd.cut([1, 2, 3], [0, 2, 4]), "category", ["(0, 2]", "(0, 2]", "(2, 4]"]),
        (np.array([1, "2.5", pd.NA], dtype=object), "number", [1, 2.5, None]),
        (np.array([1, "a", np.nan], dtype=object), "category", ["1", "a", None]),
        ([Decimal("1.5"), None, Decimal(2)], "number", [1.5, None, 2]),
        ([2**60 + 1, 2**60, 1], "category", [str(2**60 + 1), str(2**60), "1"]),
        ([[1], [2], None], "category", ["[1]", "[2]", None]),
        (pd.to_timedelta([1, None, 2], unit="m"), "number", [60, None, 120]),
        ([date(2020, 1, 2), None, pd.NaT], "date", [datetime(2020, 1, 2), None, None]),
        (pd.PeriodIndex(["2020-02"] * 3, freq="M"), "date", [datetime(2020, 2, 1)] * 3),
        (pd.to_datetime(["2020-01-01 03:00+02:00"] * 3), "date", [datetime(2020, 1, 1, 1)] * 3),
        (
            pd.to_datetime(["2020-01-01 03:00", None, None]).tz_localize("Europe/Paris"),
            "date",
            [datetime(2020, 1, 1, 2), None, None],
        ),
    ],
)
def test_pandas_columns(values, kind, expected):
    frame = pd.DataFrame({"x": values}).set_axis([5, 5, 0])
    schema, typed = infer_schema(read_table(frame))
    assert (schema["x"].kind, typed.frame["x"].to_list()) == (kind, expected)


def test_pandas_needs_no_pyarrow():
    code = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from holdwater.io.reading import read_table
frame = pd.DataFrame({"a": ["x", None], "b": pd.array([1, None]), "c": pd.Categorical(["u", "v"])})
print(read_table(frame).frame.rows())
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == "[('x', 1, 'u'), (None, None, 'v')]"


def test_reading_and_typing_leave_the_callers_frame_alone():
    frame = pl.DataFrame({"a": [1.0, np.inf], "b": ["?", " x"], "c": [datetime(2020, 1, 1)] * 2})
    before = frame.rows()
    infer_schema(read_table(frame), na=["1", "2020-01-01"])
    assert frame.rows() == before


def test_repeated_pandas_names_are_reported():
    table = read_table(pd.DataFrame([[1, 2, 3]], columns=["a", "a", 0]))
    assert table.frame.columns == ["a", "a (2)", "0"]
    assert "'a'" in table.notes[0]


def test_arrays_dicts_and_rows():
    grid = {"x0": [1, 3], "x1": [2, 4]}
    assert cells(np.array([[1, 2], [3, 4]])) == cells([[1, 2], (3, 4)]) == cells(grid) == grid
    assert cells(np.array([1, 3])) == cells([1, 3]) == {"x0": [1, 3]}
    assert cells({"a": np.float32(1), "b": "x", "c": None}) == {"a": [1], "b": ["x"], "c": [None]}
    assert cells([{"a": 1}, {"b": "x", "a": 2.5}]) == {"a": [1, 2.5], "b": [None, "x"]}
    assert cells(np.ma.array([1, 2], mask=[0, 1])) == {"x0": [1, None]}
    table = read_table(grid)
    assert read_table(table) is table


@pytest.mark.parametrize(
    "data",
    [
        None,
        3,
        [],
        {},
        b"a,b",
        ["\ud800"],
        np.zeros((2, 2, 2)),
        [[1, 2], [3]],
        {"a": [1], "b": [1, 2]},
    ],
    ids=repr,
)
def test_what_is_not_a_table_is_refused(data):
    with pytest.raises(HoldwaterError):
        read_table(data)
