from datetime import datetime

import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.reading import read_table
from holdwater.schema.schema import infer_schema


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
        ["0"] * 1000 + ["a", "b", "a"],
        ["2:1", "0:3"],
        ["5m", "12m"],
        ["<30", ">30", "<30"],
        ["Jan", "Feb"],
        ["+", "-"],
        ["None or Unspecified", "Track Type Tractor"] * 5,
    ],
)
def test_categories_keep_their_spelling(typed, cells):
    column, values, _ = typed(cells)
    assert (column.kind, values) == ("category", [cell.strip() for cell in cells])


def test_digits_are_dates_only_on_the_word_of_a_name_or_a_type(typed):
    assert typed([20240201], name="sale_date")[1] == [datetime(2024, 2, 1)]
    assert typed([20240201], name="candidate")[1] == [20240201]
    assert typed([2024], types={"x": "date"})[1] == [datetime(2024, 1, 1)]


def test_free_text(typed):
    cells = [f" the parcel number {at} came late" for at in range(100)] + ["N/A"]
    column, values, _ = typed(cells)
    assert (column.kind, values[0], values[-1]) == ("text", cells[0].strip(), None)


def test_a_column_is_typed_from_all_of_its_rows(save):
    early = [f"{at},,,NA,{at % 7},{at}" for at in range(50_000)]
    late = [f"{at},1.5,2020-01-31,2,A{at},{at or 'oops'}" for at in range(5000)]
    text = "\n".join(["n,late,day,marked,code,stray", *early, *late])
    schema, typed = infer_schema(read_table(save(text)))
    kinds = [column.kind for column in schema.columns]
    assert kinds == ["number", "number", "date", "number", "category", "number"]
    assert typed.frame.row(50_000) == (0, 1.5, datetime(2020, 1, 31), 2, "A0", None)
    assert "'oops'" in typed.notes[-1]


def test_types_override_inference(typed):
    assert typed([1.0, 2.5], types={"X": "category"})[1] == ["1", "2.5"]
    assert typed(["007", "x"], types={"x": "number"})[1] == [7, None]
    with pytest.raises(HoldwaterError, match="Did you mean 'category'"):
        typed([1], types={"x": "categorical"})
