import pandas as pd
import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.reading import ReadOptions, read_table

ROWS = [("New York", "3", "1.5"), ("Leeds", "14", "22.25"), ("El Paso", "5", "-4.75")]


@pytest.mark.parametrize("separator", [None, "space"])
@pytest.mark.parametrize(
    "text",
    [
        'town size price\n"New York" 3 1.5\nLeeds 14 22.25\n"El Paso" 5 -4.75\n',
        "town      size  price\nNew York     3    1.5  \n"
        "Leeds       14  22.25\nEl Paso      5  -4.75\n",
        '  town  size price\n------ ---- ---\n  "New York"  3\t1.5\n'
        ' Leeds 14 22.25\n"El Paso" 5 -4.75\n',
        '"town" "size" "price"\n"1" "New York" 3 1.5\n'
        '"2" "Leeds" 14 22.25\n"3" "El Paso" 5 -4.75\n',
        "Prices of 2024 by town and size\n\n"
        'town size price\n"New York" 3 1.5\nLeeds 14 22.25\n"El Paso" 5 -4.75\n',
    ],
    ids=["quoted", "aligned", "ruled", "from R", "titled"],
)
def test_spaces_part_the_columns(save, text, separator):
    frame = read_table(save(text), ReadOptions(separator=separator)).frame
    assert (frame.columns, frame.rows()) == (["town", "size", "price"], ROWS)


def test_a_printed_frame_reads_back(save):
    frame = pd.DataFrame({"a": [1.5, -20.25, 3], "day": pd.date_range("2024-01-30", periods=3)})
    for index in (True, False):
        read = read_table(save(frame.to_string(index=index))).frame
        assert (read.columns, read.row(1)) == (["a", "day"], ("-20.25", "2024-01-31"))


def test_numbers_aligned_before_a_tab_and_a_name(save):
    path = save('18.0   8   307.0\t"a b c"\n15.0   4   98.00\t"d e"\n')
    assert read_table(path, ReadOptions(header_row=0)).frame.row(1) == ("15.0", "4", "98.00", "d e")


def test_single_spaces_keep_an_empty_cell_in_its_place(save):
    frame = read_table(save("a b c\n1 2 3\n4  6\n7 8 \n"), ReadOptions(separator=" ")).frame
    assert frame.rows() == [("1", "2", "3"), ("4", None, "6"), ("7", "8", None)]


def test_a_short_row_is_refused_since_its_cells_could_be_anywhere(save):
    with pytest.raises(HoldwaterError, match=r"Line 302 of .* has 2 cells between spaces"):
        read_table(save("a b c\n" + "1 2 3\n" * 300 + "1 3\n"))


@pytest.mark.parametrize(
    "text",
    [
        "full name\nAl Smith\nBo Jones\n",
        "term\n36 months\n60 months\n",
        "amount\n1 234 567\n2 345 678\n",
        "sale time\n2024-01-31 10:00\n2024-02-01 11:00\n",
    ],
)
def test_one_column_of_phrases_stays_one(save, text):
    assert read_table(save(text)).frame.width == 1


@pytest.mark.parametrize(
    "text", ["a, b\n1, 2\n3, 4\n", "a b\tc\nx 1\t2\ny 3\t4\n", "a b;c\nx 1;2\n"]
)
def test_spaces_inside_delimited_cells_part_nothing(save, text):
    assert read_table(save(text)).frame.width == 2


@pytest.mark.parametrize(
    ("lines", "row"),
    [
        (
            ["            mpg cyl  disp", "Mazda RX4  21.0   6 160.0", "Datsun 710 22.8   4 108.0"],
            {"column 1": "Datsun 710", "mpg": "22.8", "cyl": "4", "disp": "108.0"},
        ),
        (["a     b   c", "1.5   2   3", "2.5       4"], {"a": "2.5", "b": None, "c": "4"}),
        (
            ["            when  unit price", "2024-01-31 10:00         2.5"],
            {"when": "2024-01-31 10:00", "unit price": "2.5"},
        ),
        (["# Measured by the hour", "# year co2", "1958  315.7"], {"year": "1958", "co2": "315.7"}),
    ],
)
def test_cells_are_found_under_their_names(save, lines, row):
    assert read_table(save("\n".join(lines))).frame.row(-1, named=True) == row


def test_names_of_two_words_are_not_taken_for_row_names(save):
    with pytest.raises(HoldwaterError, match="has 3 cells but the header has 2"):
        read_table(save("name age\nAl Smith 2\nBo Jones 3\n"))
