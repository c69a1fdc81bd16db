from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.column_names import find_column
from holdwater.io.reading import read_table
from holdwater.schema.schema import Column, infer_schema, local_times, parse_value


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " 2 ", "3e2", "+.5"], [1, 2, 300, 0.5]),
        (["1", "?", "NA", "N/A", "-", "#N/A", "", "inf", "nan", "None"], [1] + [None] * 9),
        (["1,5", "1.234,5", "1.234", "-2"], [1.5, 1234.5, 1234, -2]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1\xa0234,5", "12 345", "0,125"], [1234.5, 12345, 0.125]),
        (["1'234.5", "1.234.567,5"], [1234.5, 1234567.5]),
        (["$1,200", "-$5.50", "($3)", "$ 7", "8"], [1200, -5.5, -3, 7, 8]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12%", "0.5 %"], [12, 0.5]),
        (["\u22123", "4-", "\uff11\uff12"], [-3, -4, 12]),
        ([" 36 months", " 60 months"], [36, 60]),
        (["0", "0.5", "10"], [0, 0.5, 10]),
        (["1e20", "2"], [1e20, 2]),
    ],
)
def test_numbers_as_people_write_them(typed, cells, expected, copies):
    column, values, notes = typed(cells * copies)
    assert (column.kind, values, notes) == ("number", expected * copies, ())


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "98178"],
        [" 01234", " 98178"],
        ["9007199254740993", "9007199254740992"],
        ["yes", "no"],
        ["None", "Stone"],
        ["1", "2", "3", "4+"] * 10,
        ["1.2.3", "1.2.10", "2.0.1"],
        ["3 days", "2 weeks", "1 year"],
        ["12k", "5k"],
        ["10-20", "20-30"],
        ["10:30", "11:45"],
        ["Jan", "Feb"],
        ["+", "-"],
        ["None or Unspecified", "Track Type Tractor"] * 5,
    ],
)
def test_categories_keep_their_spelling(typed, cells):
    column, values, _ = typed(cells)
    assert (column.kind, values) == ("category", [cell.strip() for cell in cells])


def test_strays_among_numbers_are_named(typed):
    column, values, notes = typed([*map(str, range(50)), "about 7", "2 million"])
    assert column.kind == "number"
    assert values[-3:] == [49, None, None]
    assert "2 cells of 'x'" in notes[0] and "'about 7', '2 million'" in notes[0]


def test_a_recurring_word_among_many_numbers_is_a_missing_mark(typed):
    column, values, notes = typed([*map(str, range(50)), *["not measured"] * 20])
    assert (column.kind, values.count(None)) == ("number", 20)
    assert "'not measured'" in notes[0]


def test_an_unclear_mark_follows_the_other_columns_or_is_asked_about(save):
    def first_row(text, **options):
        return infer_schema(read_table(save(text)), **options)[1].frame.row(0)

    assert first_row("a;b;c\n1,234;1.234;0,5\n") == (1.234, 1234, 0.5)
    assert first_row("a;b;c\n1,234;1.234;0.5\n") == (1234, 1.234, 0.5)
    assert first_row('a,b\n"1,234",x\n') == (1234, "x")
    for cell in ("1,234", "1.234"):
        with pytest.raises(HoldwaterError, match="'decimal-comma' or 'decimal-point'"):
            first_row(f"a;b\n{cell};x\n")
    assert first_row("a;b\n1,234;x\n", types={"a": "decimal-comma"}) == (1.234, "x")


def test_later_numbers_show_their_own_style_or_take_the_training_one(later, save):
    assert later(["1,5", "2,25"], ["1,234", "1.234"]) == [1.234, 1234]
    assert later(["1,5", "2,25"], ["1.234", "2.5"]) == [1.234, 2.5]
    assert later(["1,5", "2,25"], read_table(save("x,y\n1.234,a\n"))) == [1.234]
    assert later(["1.5", "2.25"], ["1,234", "2,5"]) == [1.234, 2.5]
    assert later(["0", "1"], ["TRUE", "FALSE"]) == later([0, 1], [True, False]) == [1, 0]


def test_a_change_of_unit_is_noted():
    schema, _ = infer_schema(read_table({"x": ["12%", "5%"]}))
    assert "were in '%' in training" in schema.apply(read_table({"x": 0.12})).notes[0]
    assert schema.apply(read_table({"x": "7%"})).notes == ()


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2012-01-31", datetime(2012, 1, 31)),
        ("2012/1/31 9:05", datetime(2012, 1, 31, 9, 5)),
        ("2012-01-31T09:05:07.25", datetime(2012, 1, 31, 9, 5, 7, 250_000)),
        ("2012-01-31 09:05:07,25", datetime(2012, 1, 31, 9, 5, 7, 250_000)),
        ("1/31/2012 0:00", datetime(2012, 1, 31)),
        ("1/31/12 1:05 PM", datetime(2012, 1, 31, 13, 5)),
        ("1/31/2012 1 pm", datetime(2012, 1, 31, 13)),
        ("31/01/2012", datetime(2012, 1, 31)),
        (" 01.02.2012 ", datetime(2012, 2, 1)),
        ("31-JAN-12", datetime(2012, 1, 31)),
        ("31Jan2012", datetime(2012, 1, 31)),
        ("Sept. 3rd, 2012", datetime(2012, 9, 3)),
        ("Tuesday, January 31, 2012", datetime(2012, 1, 31)),
        ("Tue, 31 Jan 2012 09:05:07 GMT", datetime(2012, 1, 31, 9, 5, 7)),
        ("1949-01", datetime(1949, 1, 1)),
        ("Feb-49", datetime(1949, 2, 1)),
        ("May 2012", datetime(2012, 5, 1)),
        ("2012Q3", datetime(2012, 7, 1)),
        ("20141013T000000", datetime(2014, 10, 13)),
        ("2012-01-31T09:00:00Z", datetime(2012, 1, 31, 9)),
        ("2012-01-31 09:00+05:30", datetime(2012, 1, 31, 3, 30)),
        ("2012-01-31 09:00:00 -0500", datetime(2012, 1, 31, 14)),
        ("2012-01-31 09:00:00+01", datetime(2012, 1, 31, 8)),
        ("2012-01-31 09:00:00 EST", datetime(2012, 1, 31, 14)),
    ],
)
def test_dates_as_people_write_them(typed, cell, expected):
    column, values, notes = typed([cell, "NA", None])
    assert (column.kind, values, notes) == ("date", [expected, None, None], ())


def test_one_column_may_mix_spellings_and_strays(typed):
    cells = ["2012-01-31", "31 Jan 2012", "1/31/12", "1/31/2012 0:00"] * 30 + ["2012-02-30", "soon"]
    _, values, notes = typed(cells)
    assert values == [datetime(2012, 1, 31)] * 120 + [None, None]
    assert "'2012-02-30', 'soon'" in notes[0]


def test_day_or_month_first_is_decided_by_the_values_or_asked(typed):
    assert typed(["01/02/2024"] * 500 + ["13/02/2024"])[1][0] == datetime(2024, 2, 1)
    assert typed(["01/02/2024", "02/13/2024"])[1][0] == datetime(2024, 1, 2)
    assert typed(["01/01/2024", "02/02/2024"])[1][1] == datetime(2024, 2, 2)
    monthly = [f"01/{month:02}/{year}" for year in (2020, 2021) for month in range(1, 13)]
    assert typed(monthly)[1][1] == datetime(2020, 2, 1)
    assert typed(["01/02/2024"], types={"x": "day-first"})[1] == [datetime(2024, 2, 1)]
    with pytest.raises(HoldwaterError, match=r"'01/02/2024' could have.*'day-first'"):
        typed(["01/02/2024", "03/04/2024"])
    with pytest.raises(HoldwaterError, match="Write them all one way"):
        typed(["13/02/2024", "02/13/2024"])
    with pytest.raises(HoldwaterError, match="year first or last"):
        typed([f"24-01-{day:02}" for day in range(1, 29)])


def test_later_dates_show_their_own_order_or_take_the_training_one(later):
    february = datetime(2024, 2, 1)
    assert later(["13/02/2024"], ["01/02/2024"]) == [february]
    assert later(["02/13/2024"], ["01.02.2024"]) == [february]
    assert later(["02/13/2024"], ["01/02/2024", "13/02/2024"])[0] == february
    for cell in (date(2024, 2, 1), "45323", 20240201, "1 Feb 2024", 1706745600):
        assert later(["2020-01-01"], [cell]) == [february]
    with pytest.raises(HoldwaterError, match="day or the month first"):
        later(["2020-01-01"], ["01/02/2024"])


def test_digits_are_dates_only_on_the_word_of_a_name_or_a_type(typed):
    assert typed([20240201], name="sale_date")[1] == [datetime(2024, 2, 1)]
    assert typed([20240201], name="candidate")[1] == [20240201]
    assert typed([2024], types={"x": "date"})[1] == [datetime(2024, 1, 1)]


def test_zoned_dates_are_instants_with_a_wall_clock():
    written = ["2024-01-01T09:00-05:00", "2024-07-01T09:00-04:00"]
    schema, typed = infer_schema(read_table({"t": written}))
    assert typed.frame["t"].dt.hour().to_list() == [14, 13]
    assert local_times(typed.frame[1:], "t").to_list() == [datetime(2024, 7, 1, 9)]
    assert schema.apply(read_table({"t": written})).frame.equals(typed.frame)


def test_a_named_zone_gives_later_cells_the_same_wall_clock():
    summer = datetime(2024, 7, 1, 9, tzinfo=ZoneInfo("Europe/Paris"))
    schema, typed = infer_schema(read_table({"t": [summer]}))
    assert schema["t"].zone == "Europe/Paris"
    assert local_times(typed.frame, "t")[0] == datetime(2024, 7, 1, 9)
    for cell in ("2024-07-01T07:00Z", "2024-07-01 09:00", summer.astimezone(UTC)):
        assert schema.apply(read_table({"t": cell})).frame.equals(typed.frame)
        assert parse_value(schema["t"], cell) == datetime(2024, 7, 1, 7)


def test_parse_value():
    assert parse_value(Column("t", "date"), date(2012, 1, 1)) == datetime(2012, 1, 1)
    assert parse_value(Column("n", "number"), "1,000") == 1000
    with pytest.raises(HoldwaterError, match="'soon' is not a value of 't'"):
        parse_value(Column("t", "date"), "soon")


@pytest.mark.parametrize("copies", [1, 100])
def test_spellings_of_a_level_become_the_commonest(typed, copies):
    cells = ["Café", " café", "Cafe\u0301", "CAFÉ ", "New York", "new  york", "New York", " ?"]
    assert typed(cells * copies)[1] == (["Café"] * 4 + ["New York"] * 3 + [None]) * copies


def test_yes_and_no_in_any_spelling(later):
    assert later(["Y", "N"], ["yes", "FALSE", "1", "maybe"]) == ["Y", "N", "Y", "maybe"]
    assert later([True, False], ["Yes", "n"]) == ["true", "false"]
    assert later(["F", "M"], ["F", "no"]) == ["F", "no"]


def test_free_text(typed):
    cells = [f" the parcel number {at} came late" for at in range(100)] + ["N/A"]
    column, values, _ = typed(cells)
    assert (column.kind, values[0], values[-1]) == ("text", cells[0].strip(), None)


def test_a_code_that_looks_numeric_in_one_file_is_read_as_in_training(later):
    assert later(["01234", "A1234"], ["01234", "98178"]) == ["01234", "98178"]
    assert later(["01234", "98178"], [1234.0, None]) == ["01234", None]
    assert later(["1234", "98178"], ["01234"]) == [1234]


def test_na_beside_country_codes_is_a_level(typed, later):
    assert typed(["DE", "NA", "FR", ""])[1] == ["DE", "NA", "FR", None]
    assert later(["DE", "NA", "FR"], ["NA"]) == ["NA"]
    assert typed(["Gd", "NA", "TA", "Ex"])[1][1] is None
    assert typed(["YES", "NA", "NO"])[1][1] is None
    assert typed(["DE", "NA", "FR"], na="NA")[1][1] is None


def test_a_column_is_typed_from_all_of_its_rows(save):
    early = [f"{at},,,NA,{at % 7},{at}" for at in range(50_000)]
    late = [f"{at},1.5,2020-01-31,2,A{at},{at or 'oops'}" for at in range(5000)]
    text = "\n".join(["n,late,day,marked,code,stray", *early, *late])
    schema, typed = infer_schema(read_table(save(text)))
    kinds = [column.kind for column in schema.columns]
    assert kinds == ["number", "number", "date", "number", "category", "number"]
    assert typed.frame.row(50_000) == (0, 1.5, datetime(2020, 1, 31), 2, "A0", None)
    assert "'oops'" in typed.notes[-1]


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


def test_types_override_inference(typed):
    assert typed([1.0, 2.5], types={"X": "category"})[1] == ["1", "2.5"]
    assert typed(["007", "x"], types={"x": "number"})[1] == [7, None]
    with pytest.raises(HoldwaterError, match="Did you mean 'category'"):
        typed([1], types={"x": "categorical"})


def test_find_column():
    assert find_column("saleprice ", ["SalePrice"], "sales.csv") == "SalePrice"
    assert find_column("a", ["A", "a"], "sales.csv") == "a"
    with pytest.raises(
        HoldwaterError, match=r"No column 'pirce' in sales\.csv\. Did you mean 'Price"
    ):
        find_column("pirce", ["Price", "Size"], "sales.csv")
    with pytest.raises(HoldwaterError, match="could be any of"):
        find_column("ab", ["AB", "Ab"], "sales.csv")
