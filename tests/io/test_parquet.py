from datetime import time

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.reading import ReadOptions, parquet_parts, read_table
from holdwater.schema.schema import infer_schema


def cells(source, **options):
    return read_table(source, ReadOptions(**options)).frame.to_dict(as_series=False)


def test_a_folder_of_parquet_parts(tmp_path):
    for folder, number, x in (("year=1", 2, [None]), ("year=1", 10, [1.5]), ("year=2", 0, [2])):
        (tmp_path / folder).mkdir(exist_ok=True)
        pl.DataFrame({"x": x}).write_parquet(tmp_path / folder / f"part-[{number}].parquet")
    (tmp_path / "_SUCCESS").touch()
    assert len(parquet_parts(tmp_path)) == 3
    assert cells(tmp_path) == {"x": [None, 1.5, 2.0], "year": ["1", "1", "2"]}


@pytest.mark.parametrize(
    "values",
    [
        pd.PeriodIndex(["2020-02", None, "1960-05"], freq="M"),
        pd.period_range("2020Q1", periods=3, freq="Q"),
        pd.to_datetime(["2024-01-01T10:00+05:30", None, "2024-07-01T00:00+05:30"]),
        pd.to_datetime(["2024-01-01T10:00-03:30"] * 3),
        pd.Categorical([7, None, 8]),
        pd.interval_range(0, 3),
        pd.to_timedelta([1, None, 2], unit="m"),
        [time(9, 30), None, time(18)],
    ],
    ids=["months", "quarters", "India", "Newfoundland", "codes", "intervals", "durations", "times"],
)
def test_a_file_from_pandas_has_the_values_of_its_frame(tmp_path, values):
    frame = pd.DataFrame({"x": values}).set_axis(pd.MultiIndex.from_arrays([[5, 1, 1], [0, 0, 1]]))
    frame.to_parquet(tmp_path / "t.parquet")
    schema, typed = infer_schema(read_table(tmp_path / "t.parquet"))
    twin, expected = infer_schema(read_table(frame))
    assert schema == twin and typed.frame.equals(expected.frame)


def test_arrow_extension_types_and_the_index_from_dask(tmp_path):
    table = pa.table({"j": pa.array(["{}"], pa.json_()), "__null_dask_index__": [0]})
    pq.write_table(table, tmp_path / "t.parquet")
    assert cells(tmp_path / "t.parquet") == {"j": ["{}"]}
    assert cells(table)["j"] == ["{}"]


@pytest.mark.parametrize("name", ["day", None])
def test_an_index_that_was_a_column_in_the_file_is_found_in_the_frame(tmp_path, name):
    frame = pd.DataFrame({"x": [1, 2]}, index=pd.date_range("2024-01-01", periods=2, name=name))
    frame.to_parquet(tmp_path / "t.parquet")
    schema, typed = infer_schema(read_table(tmp_path / "t.parquet"))
    assert len(schema.columns) == 2 and schema.apply(read_table(frame)).frame.equals(typed.frame)


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/x"])
@pytest.mark.parametrize("given", ["", "t", "t/year=1"])
def test_a_folder_that_keeps_deleted_rows_is_refused(tmp_path, log, given):
    for path in (tmp_path / "t" / log, tmp_path / "t/year=1/part.parquet"):
        path.parent.mkdir(parents=True)
        pl.DataFrame({"x": [1]}).write_parquet(path)
    with pytest.raises(HoldwaterError, match="also holds deleted rows"):
        read_table(tmp_path / given)


def test_a_named_index_of_years_is_a_column(tmp_path):
    years = pd.RangeIndex(2000, 2004, 2, name="year")
    pd.DataFrame({"x": [1, 2]}, index=years).to_parquet(tmp_path / "t.parquet")
    assert cells(tmp_path / "t.parquet") == {"x": [1, 2], "year": [2000, 2002]}
