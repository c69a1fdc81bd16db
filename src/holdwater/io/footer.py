"""Totals and footnotes below a table's rows."""

import re

import polars as pl

from holdwater.errors import with_examples
from holdwater.io.header import is_value
from holdwater.io.missing_marks import is_blank_value
from holdwater.io.table_bounds import HEAD_ROWS

_TOTAL = re.compile(
    r"(grand |overall )?(totals?|sum|summe|gesamt|gesamtsumme|totale|totaal|total général)\W*",
    re.IGNORECASE,
)
FOOTNOTE = re.compile(
    r"```|# |\* |(sources?|notes?):|\(\d+ rows?( affected)?\)|\x1a", re.IGNORECASE
)


def without_footer(frame: pl.DataFrame, name: str) -> tuple[pl.DataFrame, list[str]]:
    notes: list[str] = []
    if frame.width == 1:
        cells = frame.to_series()
        written = ((cells == "") | (cells.str.strip_chars() != "")).arg_true()
        frame = frame.head(written[-1] + 1 if len(written) else 0)
    while frame.height > 1 and len(notes) < 10:
        last = [(cell or "").strip() for cell in frame.row(-1)]
        filled = [at for at, cell in enumerate(last) if cell]
        if filled == [0] and (frame.width > 1 or last[0] == "```") and FOOTNOTE.match(last[0]):
            notes.append(with_examples(f"Skipped a footnote below the rows of {name}.", last[:1]))
        elif _is_total(frame.head(-1), last):
            notes.append(f"Skipped the totals row of {name}.")
        else:
            break
        frame = frame.head(-1)
    return frame, notes


def _is_total(above: pl.DataFrame, last: list[str]) -> bool:
    """'Total' may be an ordinary level, so the rest of the row has to agree."""
    words = [at for at, cell in enumerate(last) if not (is_blank_value(cell) or is_value(cell))]
    if len(words) != 1 or not _TOTAL.fullmatch(last[words[0]]) or above.height < 2:
        return False
    labels = above.to_series(words[0]).drop_nulls().str.strip_chars()
    if (labels.str.to_lowercase() == last[words[0]].lower()).any():
        return False
    if above.height >= HEAD_ROWS or all(map(is_value, labels)):
        return True
    return any(_is_sum(cell, above.to_series(at)) for at, cell in enumerate(last) if is_value(cell))


def _is_sum(total: str, parts: pl.Series) -> bool:
    """Under either decimal mark, since the columns have no types yet."""
    cells = pl.concat([parts, pl.Series([total])]).str.replace(r"^\s*[(\u2212]", "-")
    for mark in ".,":
        digits = cells.str.replace_all(f"[^-0-9eE{mark}]", "").str.replace(",", ".")
        values = digits.cast(pl.Float64, strict=False)
        if values[-1] and abs(values[-1] - values.head(-1).sum()) <= 0.005 * abs(values[-1]):
            return True
    return False
