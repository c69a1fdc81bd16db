import pytest

from holdwater.io.reading import read_table


def with_unnamed(save, values):
    return read_table(save(",y\n" + "".join(f"{value},1.5\n" for value in values)))


@pytest.mark.parametrize(
    "values",
    [
        range(1990, 2020),
        [202311, 202312, 202401],
        [20240130, 20240131, 20240201],
        range(18, 60),
        range(0, 500, 10),
        [10001, 10007, 10003],
        [3, 1, 3, 2, 2],
        ["001", "002", "003"],
    ],
)
def test_an_unnamed_column_that_is_no_row_number_is_kept(save, values):
    assert with_unnamed(save, values).frame["column 1"].to_list() == list(map(str, values))


@pytest.mark.parametrize(
    ("values", "is_noted"),
    [
        (range(9), False),
        (range(1, 9), False),
        ([0, 2, 3, 7], True),
        ([71, 4, 250], True),
        ([0, 1, 0, 1], True),
    ],
)
def test_row_numbers_are_skipped_with_a_note_unless_they_are_plain(save, values, is_noted):
    table = with_unnamed(save, values)
    assert (table.frame.columns, bool(table.notes)) == (["y"], is_noted)


@pytest.mark.parametrize(
    ("row", "is_data"),
    [
        *((row, True) for row in ("tbd,tbd", "tbd,pending", "n.d.,tbc", "pending,")),
        *((row, False) for row in ("kg,kg", "(cm),(years)", "°C,%", ",EUR")),
    ],
)
def test_a_first_row_of_words_is_data_unless_they_are_units(save, row, is_data):
    assert read_table(save(f"a,b\n{row}\n" + "1.5,2.5\n" * 9)).frame.height == 9 + is_data
