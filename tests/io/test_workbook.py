from datetime import date, datetime

import pytest
import xlsxwriter

from holdwater.errors import HoldwaterError
from holdwater.io.reading import ReadOptions, read_table


def cells(source, **options):
    return read_table(source, ReadOptions(**options)).frame.to_dict(as_series=False)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def test_a_workbook_keeps_every_digit_and_finds_its_table(tmp_path):
    rows = [
        ["Report"],
        [],
        [None, "day", "x", "code", "at"],
        [None, date(2020, 1, 31), 0.1234567890123, "007", datetime(2020, 1, 1)],
        [None, date(2020, 2, 1), 1e-12, 12, datetime(2020, 1, 1, 0, 30)],
    ]
    path = workbook(tmp_path / "book.xlsx", about=[["Made today"]], data=rows)
    expected = {
        "day": ["2020-01-31", "2020-02-01"],
        "x": ["0.1234567890123", "1e-12"],
        "code": ["007", "12"],
        "at": ["2020-01-01 00:00:00", "2020-01-01 00:30:00"],
    }
    assert cells(path) == cells(path, sheet="Data ") == cells(path, sheet=2) == expected
    assert "Read sheet 'data'" in read_table(path).notes[0]
    with pytest.raises(HoldwaterError, match="Did you mean 'data'"):
        cells(path, sheet="dta")


def test_header_row_counts_a_sheets_blank_rows(tmp_path):
    path = workbook(tmp_path / "book.xlsx", data=[[], [], ["p", "q"], ["a", "b"], ["x", "y"]])
    assert cells(path, header_row=4) == {"a": ["x"], "b": ["y"]}


def test_a_stray_cell_far_out_on_a_sheet_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(100_000, 16_000, "b")
    with pytest.raises(HoldwaterError, match="spans 100,001 rows and 16,001 columns"):
        read_table(tmp_path / "far.xlsx")


def test_a_stray_cell_costs_no_more_than_the_cells_that_are_filled(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        data, notes = book.add_worksheet("data"), book.add_worksheet("notes")
        data.write_column(0, 0, ["a", *range(50)])
        notes.write(0, 0, "a")
        notes.write(1_000_000, 40, "b")
    assert read_table(tmp_path / "far.xlsx").frame.height == 50
    with pytest.raises(HoldwaterError, match="41 columns but has only 2 cells"):
        cells(tmp_path / "far.xlsx", sheet="notes")


def test_a_merged_cell_belongs_to_all_that_it_covers_but_a_title_does_not(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "merged.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B1:D1", "Sales")
        sheet.write_row("B2", ["region", "low", "high"])
        sheet.merge_range("B3:B5", "North")
        sheet.write_row("C3", [1, 2])
        sheet.merge_range("C4:D4", 3)
        sheet.write_row("C5", [4])
        sheet.merge_range("B6:D6", "Source: the registry")
    expected = {"region": ["North"] * 3, "low": ["1", "3", "4"], "high": ["2", "3", None]}
    assert cells(tmp_path / "merged.xlsx") == expected


@pytest.mark.parametrize(
    ("shown", "values", "expected"),
    [
        ("0%", [0.07, 1.255], ["7%", "125.5%"]),
        (10, [0.07, -0.5], ["7%", "-50%"]),
        ('0"%"', [7, 8], ["7", "8"]),
        ("h:mm AM/PM", [0, 0.75], ["00:00:00", "18:00:00"]),
        ("[h]:mm", [0.25, 400], ["06:00:00", "9600:00:00"]),
        ("mm:ss.0", [1.5 / 86_400, 0.5 / 24], ["00:00:01.500", "00:30:00"]),
        ("h:mm", [45_000.5, 45_001.5], ["2023-03-15 12:00:00", "2023-03-16 12:00:00"]),
    ],
)
def test_percentages_and_times_read_as_they_are_shown(tmp_path, shown, values, expected):
    with xlsxwriter.Workbook(tmp_path / "shown.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("C2", "x")
        sheet.write_column("C3", values, book.add_format({"num_format": shown}))
    assert cells(tmp_path / "shown.xlsx") == {"x": expected}


def test_a_share_that_lost_its_format_is_still_a_percentage(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "shares.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", 0.1])
        sheet.write_formula("A3", "=A2*2", book.add_format({"num_format": "0%"}), 0.2)
    assert cells(tmp_path / "shares.xlsx") == {"x": ["10%", "20%"]}
