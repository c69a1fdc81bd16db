import gzip
import io
import subprocess
import sys
import zipfile

import polars as pl
import pytest

from holdwater import limits
from holdwater.errors import HoldwaterError
from holdwater.io import delimited, memory, sources
from holdwater.io.reading import ReadOptions, read_batches, read_table
from holdwater.limits import MOST_CELL_LENGTH, MOST_COLUMNS

CLEAN = "town,size,price\nZürich,3,1.5\nLeeds,4,2.5\nCafé Row,5,4\n"
CELLS = {
    "town": ["Zürich", "Leeds", "Café Row"],
    "size": ["3", "4", "5"],
    "price": ["1.5", "2.5", "4"],
}


def cells(source, **options):
    return read_table(source, ReadOptions(**options)).frame.to_dict(as_series=False)


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SAME_TABLE = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "bare CR and a byte-order mark": CLEAN.replace("\n", "\r").encode("utf-8-sig"),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(**{"a/t.csv": CLEAN, "__MACOSX/._t.csv": "x", "README.txt": "hello"}),
    "title": "Prices, by town\n\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "details": "# Exported: today\nSource,the registry\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "Where,What,\n" + CLEAN,
    "units": CLEAN.replace("price\n", "price\n,m2,EUR\n"),
    "blank rows": CLEAN.replace("Leeds", "\n  \n,,\nLeeds") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "index": "".join(f"{at or ''},{line}\n" for at, line in enumerate(CLEAN.splitlines())),
    "totals": CLEAN + "Total,12,8\n",
    "footnote": CLEAN + "\nSource: the registry\n",
    "joined files": CLEAN.replace("Leeds", "town,size,price\nLeeds"),
    "padded names": CLEAN.replace("town,size,", " town , size ,"),
    "json lines": '{"town": "Zürich", "size": 3, "price": 1.5}\n\n'
    '{"size": 4, "town": "Leeds", "price": 2.5}\n{"town": "Café Row", "size": 5, "price": 4}',
}


@pytest.mark.parametrize("style", SAME_TABLE)
def test_a_saved_file_reads_like_its_clean_twin(save, style):
    assert cells(save(SAME_TABLE[style])) == CELLS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("a,b\nx,y\nx,y,z,w\nu,v\nu,v\n", "Line 3 of table.csv has 4 cells but the header has 2"),
        ("name\nAl\nSmith, Bo\nCy\nDi\n", "Line 3 of"),
        ("a,b\n" + '"x\ny",1\n' * 300 + "1,2,3\n", "Line 602 of"),
        ("a,b,\n" + "1,2,\n" * 300 + "1,2,3\n", "Line 302 of"),
        ('a,b\n1,2\n"open,3\n4,5\n"x",6\n', "Line 3 of table.csv opens a quote"),
        ("a,b\n" + "1,2\n" * 300 + '3,"cut', "Line 302 of table.csv opens a quote"),
        ("1.5,2\n3,4\n", "header_row to 0"),
        ("Details,Values\ntime,load\n1,2\n3,4\n5,6\n", "could each be the header"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
        (zipped(**{"a.csv": CLEAN, "b.csv": CLEAN}), "holds 'a.csv', 'b.csv'"),
        (b"PAR1\x15\x00 cut short", "damaged or cut short"),
        (b"\xd0\xcf\x11\xe0 and so on", "plain xlsx"),
        ('{"a": 1}\n{"a": \n', "Line 2 of table.csv is not one whole JSON object"),
        ("a,b\n1," + "x" * (MOST_CELL_LENGTH + 1), "limit of 100,000 characters"),
        ("a,b\n1," + "x" * 3 * MOST_CELL_LENGTH, "limit of 100,000 characters"),
        ("a," * MOST_COLUMNS + "a,a\n", "the limit is 20,000"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_cause(save, content, message):
    with pytest.raises(HoldwaterError, match=message):
        read_table(save(content))


def test_options_override_detection(save):
    assert cells(save("a b\n1  2\n"), separator="space") == {"a": ["1"], "b": ["2"]}
    assert cells(save("a\nжизнь\n".encode("cp1251")), encoding="cp1251") == {"a": ["жизнь"]}
    assert cells(save("1,2\n3,4\n"), header_row=0) == {"x0": ["1", "3"], "x1": ["2", "4"]}
    assert cells(save("p,q\n\na,b\n1,2\n"), header_row=3) == {"a": ["1"], "b": ["2"]}
    with pytest.raises(HoldwaterError, match="not all utf-8 text"):
        cells(save(CLEAN.encode("cp1252")), encoding="utf-8")


@pytest.mark.parametrize("option", [{"encoding": "hex"}, {"separator": ";;"}, {"header_row": -1}])
def test_a_bad_option_is_refused(option):
    with pytest.raises(HoldwaterError):
        ReadOptions(**option)


def test_a_repeated_name_is_reported(save):
    table = read_table(save('a,"[b], c: é",a,a (2)\n1,2,3,4\n'))
    assert table.frame.columns == ["a", "[b], c: é", "a (3)", "a (2)"]
    assert "More than one column is called 'a'" in table.notes[0]


def test_a_missing_file_gets_a_suggestion(save):
    with pytest.raises(HoldwaterError, match=r"Did you mean 'table\.csv'"):
        read_table(save(CLEAN).with_name("tabel.csv"))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAME_TABLE["gzip"])))
    assert cells("-") == CELLS


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "jsonl", "parquet"])
def test_batches_hold_the_cells_of_the_whole(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 999)
    monkeypatch.setattr(delimited, "_CHARACTERS_PER_COLUMN", 1)
    frame = pl.DataFrame(
        {"n": map(str, range(1000)), "text": ['a,\n"b"', None, "c", "d\n\ne"] * 250}
    )
    path = tmp_path / f"t.{suffix}"
    if suffix == "parquet":
        frame.write_parquet(path, row_group_size=170)
    else:
        text = (frame.write_ndjson() if suffix == "jsonl" else frame.write_csv()).encode()
        path.write_bytes(gzip.compress(text) if suffix.endswith("gz") else text)
    batches = [batch.frame for batch in read_batches(path, rows=300)]
    assert list(map(len, batches)) == [300, 300, 300, 100]
    assert pl.concat(batches).equals(frame)
    assert read_table(path).frame.equals(frame)


def test_a_table_too_large_for_memory_is_refused_but_streams(save, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "machine_memory", lambda: 10_000)
    pl.DataFrame({"a": range(1000)}).write_parquet(tmp_path / "t.parquet")
    for path in (save("a,b\n" + "1,2\n" * 1000), tmp_path / "t.parquet"):
        with pytest.raises(HoldwaterError, match=r"will not fit in memory.*Parquet parts.*dask"):
            read_table(path)
        assert sum(len(batch.frame) for batch in read_batches(path)) == 1000


def test_a_file_that_unpacks_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 2**20)
    monkeypatch.setattr(sources, "_UNPACKED_IN_MEMORY", 2**10)
    text = b"a,b\n" + b"0,0\n" * 2**20
    for packed in (gzip.compress(text), zipped(**{"t.csv": text})):
        with pytest.raises(HoldwaterError, match="unpacks to more than"):
            read_table(save(packed))


def test_the_layer_imports_no_heavy_library():
    code = (
        "import sys, holdwater.io.reading, holdwater.schema.schema, holdwater.schema.levels, "
        "holdwater.io.writing\n"
        "print(*{'pandas', 'pyarrow', 'chardet', 'clevercsv', 'xlsxwriter'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
