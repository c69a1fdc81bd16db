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
