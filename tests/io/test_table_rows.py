import pytest

from holdwater.errors import HoldwaterError
from holdwater.io import delimited
from holdwater.io.reading import ReadOptions, read_table


def rows(count):
    return "".join(f"{2000 + at},{at}.5,7\n" for at in range(count))


@pytest.mark.parametrize("count", [8, 95, 97, 98, 99, 100, 300])
@pytest.mark.parametrize(
    "between",
    [
        "\nYearly figures\nyear,a,b\n",
        ",,\nYearly figures,,\n,,\nyear,a,b\n",
        "\nperiod,cost,units\n",
        "period,cost,units\n",
        "year,b,a\n",
    ],
)
def test_a_second_table_is_refused_or_chosen(save, monkeypatch, count, between):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 50)
    monkeypatch.setattr(delimited, "_CHARACTERS_PER_COLUMN", 1)
    path, line = (
        save("year,a,b\n" + rows(count) + between + rows(6)),
        1 + count + between.count("\n"),
    )
    with pytest.raises(HoldwaterError, match=f"Another table starts at line {line} "):
        read_table(path)
    first = read_table(path, ReadOptions(header_row=1))
    assert first.frame.height == count and "only the rows above" in first.notes[0]
    assert read_table(path, ReadOptions(header_row=line)).frame.height == 6


def test_a_second_table_of_words_or_of_another_width_is_refused(save):
    words = "name,town\n" + "Al,Leeds\nBo,York\n" * 60 + "\nStaff\nwho,role\nCy,cook\n"
    narrower = "year,a,b\n" + rows(20) + "\nkind,share\nx,1\ny,2\n"
    wider = "year,a,b\n" + rows(8) + "\np,q,r,s\n" + "1,2,3,4\n" * 40
    for text in (words, narrower, wider):
        with pytest.raises(HoldwaterError, match=r"Another table|has 4 cells"):
            read_table(save(text))


@pytest.mark.parametrize("row", ["\ntbd,tbd,tbd\n", "\nNA,?,-\n", "2020,late,lost\n"])
def test_a_row_of_words_is_no_second_table(save, row):
    assert read_table(save("year,a,b\n" + rows(20) + row + rows(20))).frame.height == 41


def test_rows_with_every_cell_empty_are_named(save):
    table = read_table(save('a,b\n1,"x\ny"\n,\n\n2,z\n,\n'))
    assert table.frame.height == 2
    assert table.notes == ("Skipped 2 rows of table.csv with every cell empty: lines 4, 7.",)


def test_a_row_with_only_its_row_number_is_a_row(save):
    assert read_table(save(",a,b\n0,1,2\n1,,\n2,3,4\n")).frame.row(1) == (None, None)


@pytest.mark.parametrize("between", ["\nYearly figures\n", ",,\nBy year,,\n", "\nyear,2023,2024\n"])
def test_a_second_table_with_no_words_for_names_is_refused(save, between):
    with pytest.raises(HoldwaterError, match="Another table"):
        read_table(save("year,a,b\n" + rows(30) + between + rows(6)))
