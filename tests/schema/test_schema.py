from datetime import date, datetime

import polars as pl
import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.reading import read_table
from holdwater.schema.schema import Column, infer_schema, parse_value


def test_parse_value():
    assert parse_value(Column("t", "date"), date(2012, 1, 1)) == datetime(2012, 1, 1)
    assert parse_value(Column("n", "number"), "1,000") == 1000
    with pytest.raises(HoldwaterError, match="'soon' is not a value of 't'"):
        parse_value(Column("t", "date"), "soon")


@pytest.mark.parametrize("na", ["Made=1000", ["made=1000"], {"made": 1000}, {"made": ["1000.0"]}])
def test_a_columns_own_missing_marks(na):
    schema, typed = infer_schema(read_table({"made": ["1000", "1999"], "n": [1000, 1]}), na=na)
    assert typed.frame.rows() == [(None, 1000), (1999, 1)]
    assert schema.apply(read_table({"made": 1000.0, "n": 1000})).frame.rows() == [(None, 1000)]


def test_missing_marks_for_every_column():
    table = read_table({"n": ["tbd", "1", "-9"], "c": ["tbd", "a", "-9"]})
    typed = infer_schema(table, na=["tbd", -9])[1]
    assert (typed.frame.rows(), typed.notes) == ([(None, None), (1, "a"), (None, None)], ())


def test_columns_are_matched_by_name():
    schema, typed = infer_schema(read_table({"Size": [1], "^a.*$": ["x"], "*": ["2020-01-01"]}))
    other = read_table({"*": "2020-01-01", "extra": 0, "^a.*$": "x", " size": "1"})
    assert schema.apply(other).frame.equals(typed.frame)
    assert schema.select(["*", "size"]).names == ("* ", "Size")
    with pytest.raises(HoldwaterError, match=r"No columns 'Size', '\* ' in the table.*'Sise'"):
        schema.apply(read_table({"Sise": 1, "^a.*$": "x"}))


def test_an_empty_or_wrong_later_column(later):
    for training in ([1.5], ["a"], ["2020-01-01"], ["2020-01-01T00:00+01:00"]):
        assert later(training, [None, None]) == later(training, [float("nan")] * 2) == [None] * 2
    assert later(["a", "b"], pl.Series(["b"], dtype=pl.Enum(["b"]))) == ["b"]
    with pytest.raises(HoldwaterError, match="should hold numbers but has only cells such as"):
        later([1.5], ["red"] * 20)
