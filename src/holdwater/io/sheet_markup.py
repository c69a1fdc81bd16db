"""What a workbook's XML says that its values do not: extent, number formats and merged cells."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

import polars as pl

_CHUNK = 2**22
_BUILT_IN = {"9": "0%", "10": "0%", "46": "[h]"} | dict.fromkeys(
    ["18", "19", "20", "21", "32", "33", "45", "47"], "h:s"
)
# A cell with a format and no value closes itself, and the reader does not hold it.
_CELL = (
    r"<(?:\w+:)?c(?:\s[^>]*[^>/])?>"
    r"(?:\s*<(?:\w+:)?f[^<]*(?:</[\w:]+>)?)?\s*<(?:\w+:)?(?:v|is)[^<]*"
)
_MERGE = r"""mergeCell\s+ref=["']([A-Za-z]{1,9})(\d{1,12}):([A-Za-z]{1,9})(\d{1,12})"""


@dataclass(frozen=True)
class Markup:
    """Rows and columns count from 0."""

    cells: int
    rows: int
    columns: int
    first_column: int
    # The row, column, kind and value of each number shown as a percentage or a time.
    formatted: pl.DataFrame
    merged: list[tuple[int, int, int, int]]  # top, left, bottom and right


def sheet_paths(archive: zipfile.ZipFile) -> dict[str, str]:
    """Where in the archive each sheet lies, by name."""
    targets = {
        link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:]
        for link in _parsed(archive, "xl/_rels/workbook.xml.rels")
    }
    return {
        sheet.get("name", ""): targets[link]
        for sheet in _parsed(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def hidden_sheets(archive: zipfile.ZipFile) -> set[str]:
    sheets = _parsed(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
    return {sheet.get("name", "") for sheet in sheets if sheet.get("state", "visible") != "visible"}


def _parsed(archive: zipfile.ZipFile, path: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(path))


def number_kinds(archive: zipfile.ZipFile) -> dict[str, str]:
    """'percent', 'time' or 'duration', for each style that shows a number as one."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = _parsed(archive, "xl/styles.xml")
    formats = _BUILT_IN | {
        each.get("numFmtId", ""): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        str(at): kind
        for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (kind := _kind(formats.get(style.get("numFmtId", ""), "")))
    }


def _kind(number_format: str) -> str | None:
    code = re.sub(r'"[^"]*"|[\\_*].', "", number_format.lower())
    if re.search(r"\[(h+|m+|s+)\]", code):
        return "duration"
    code = re.sub(r"\[.*?\]", "", code)
    if "%" in code:
        return "percent"
    return "time" if re.search("[hs]", code) and not re.search("[dy]", code) else None


def read_markup(archive: zipfile.ZipFile, path: str, kinds: dict[str, str]) -> Markup:
    extents, formatted, merged = [], [], []
    for text in _chunks(archive, path):
        cells = _cells(text, kinds)
        extents.append(
            cells.select(pl.len(), pl.max("row", "column"), first=pl.min("column")).fill_null(0)
        )
        formatted.append(cells.drop_nulls().filter(pl.col("value").is_finite()))
        for left, top, right, bottom in re.findall(_MERGE, text) if "mergeCell" in text else ():
            merged.append((int(top) - 1, _column(left), int(bottom) - 1, _column(right)))
    extent = pl.concat(extents).filter(pl.col("len") > 0)
    sizes = extent.select(pl.sum("len"), pl.max("row", "column") + 1, pl.min("first"))
    count, rows, columns, first = sizes.fill_null(0).row(0)
    return Markup(count, rows, columns, first, pl.concat(formatted), merged)


def _chunks(archive: zipfile.ZipFile, path: str) -> Iterator[str]:
    """The sheet's XML, cut at the ends of rows."""
    rest = b""
    with archive.open(path) as sheet:
        while chunk := sheet.read(_CHUNK):
            whole, end, rest = (rest + chunk).rpartition(b"row>")
            yield (whole + end).decode("latin-1")
    yield rest.decode("latin-1")


def _cells(text: str, kinds: dict[str, str]) -> pl.DataFrame:
    cells = pl.Series("cell", [text]).str.extract_all(_CELL).explode().drop_nulls().to_frame()

    def attribute(name: str, pattern: str) -> pl.Expr:
        return pl.col("cell").str.extract(rf"""^[^>]*\s{name}=["']{pattern}""")

    places = cells.select(attribute("r", r"([A-Za-z]{1,9}\d{1,12})")).to_series()
    letters = places.str.strip_chars_end("0123456789")
    columns = {each: _column(each) for each in letters.drop_nulls().unique()}
    kind, value = pl.lit(None, pl.String), pl.lit(None, pl.Float64)
    if kinds:
        kind = attribute("s", r"(\d+)").replace_strict(kinds, default=None)
        number = pl.col("cell").str.extract(r"v>([^<>]*)$").cast(pl.Float64, strict=False)
        value = pl.when(attribute("t", r"(\w+)").fill_null("n") == "n").then(number)
    return cells.with_columns(
        row=places.str.slice(letters.str.len_bytes()).cast(pl.Int64) - 1,
        column=letters.replace_strict(columns, default=None, return_dtype=pl.Int64),
        kind=kind,
        value=value,
    ).drop("cell")


def _column(letters: str) -> int:
    return sum((ord(each) - 64) * 26**at for at, each in enumerate(letters.upper()[::-1])) - 1
