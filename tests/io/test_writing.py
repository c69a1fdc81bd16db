import csv
import zipfile
from datetime import date, datetime

import polars as pl
import pytest

from holdwater.errors import HoldwaterError
from holdwater.io.outputs import atomic_path, check_output
from holdwater.io.reading import read_table
from holdwater.io.writing import write_batches, write_table
from holdwater.schema.schema import infer_schema

SUFFIXES = ["csv", "tsv", "csv.gz", "parquet", "xlsx", "jsonl"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "{=1}", "<script>", "https://example.org"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_batches_read_back_as_one_table(tmp_path, suffix):
    frame = pl.DataFrame(
        {
            "=code": ["007", "010", None],
            "id": [2**60 + 1, 2, 3],
            "kept": ["-1.50", "2", "3"],
            "x": [-0.1234567890123, float("nan"), 1e-12],
            "day": [date(1850, 1, 1), date(2020, 1, 2), None],
            "at": [datetime(2020, 1, 1, 9, 30), None, datetime(2021, 1, 1)],
            "label": ["=1+1", 'a,"b"\n', "é"],
        }
    )
    path = tmp_path / f"out.{suffix.upper()}"
    write_batches([frame[:2], frame[2:]], path)
    table = read_table(path)
    assert table.frame.select("=code", "kept", "label").equals(frame["=code", "kept", "label"])
    assert infer_schema(table)[1].frame.equals(infer_schema(read_table(frame))[1].frame)
    assert list(tmp_path.iterdir()) == [path]


def test_no_cell_of_a_workbook_is_a_formula(tmp_path):
    frame = pl.DataFrame({"=1+1": FORMULAS, "n": -1.5})
    write_table(frame, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in sheet and "hyperlink" not in sheet and "<v>-1.5</v>" in sheet
    assert read_table(tmp_path / "out.xlsx").frame["=1+1"].to_list() == FORMULAS


def test_no_cell_of_a_csv_file_is_a_formula(capsys):
    harmless = ["-1.5", "-1,5", "+3", "-2e-3", "-5%", "-", "a=b"]
    write_table(pl.DataFrame({"=1+1": FORMULAS[:5] + harmless, "n": -1}), None)
    header, *rows = csv.reader(capsys.readouterr().out.splitlines())
    assert header == ["'=1+1", "n"]
    assert rows == [[cell, "-1"] for cell in ["'" + cell for cell in FORMULAS[:5]] + harmless]


def test_a_lone_column_keeps_its_missing_rows(tmp_path):
    write_table(pl.DataFrame({"y": [None, 1.5, None]}), tmp_path / "out.csv")
    assert read_table(tmp_path / "out.csv").frame.height == 3


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("failure", [KeyboardInterrupt, HoldwaterError])
def test_a_failure_leaves_the_old_file_whole(save, suffix, failure):
    def frames():
        yield from [pl.DataFrame({"a": [1]})] * 3
        raise failure

    path = save("old", f"out.{suffix}")
    with pytest.raises(failure):
        write_batches(frames(), path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_atomic_path_gives_ordinary_permissions_and_keeps_chosen_ones(save, tmp_path):
    ordinary, private = save("", "ordinary"), save("", "private")
    private.chmod(0o600)
    expected = [ordinary.stat().st_mode, private.stat().st_mode]
    for path in (tmp_path / "new", private):
        with atomic_path(path) as temporary:
            temporary.write_text("new")
    assert [(tmp_path / "new").stat().st_mode, private.stat().st_mode] == expected
    with pytest.raises(HoldwaterError, match="Cannot write"), atomic_path(tmp_path / "no" / "x"):
        pass


def test_a_bad_output_is_refused_early(save, tmp_path):
    source = save("a\n1\n")
    (tmp_path / "link.csv").symlink_to(source)
    check_output(tmp_path / "out.csv", source, None, pl.DataFrame(), "-")
    for path, message in [
        (source, "would change the input"),
        (tmp_path / "link.csv", "would change the input"),
        (tmp_path / "no" / "out.csv", "There is no folder"),
        (tmp_path, "is a folder"),
    ]:
        with pytest.raises(HoldwaterError, match=message):
            check_output(path, str(source))
    with pytest.raises(HoldwaterError, match=r"End its name in one of \.csv"):
        write_table(pl.DataFrame({"a": [1]}), tmp_path / "out.doc")
