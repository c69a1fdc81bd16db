"""Telling the header from the titles above it, and from the units and values below it."""

import re
from itertools import pairwise, takewhile
from statistics import median_high

from holdwater.errors import HoldwaterError, listed
from holdwater.io.missing_marks import is_blank_value

_MOST_TITLE_ROWS = 50
_VALUE = re.compile(r"[-+(\u2212$€£¥ <>≤≥=]*[.,]?\d[\d.,:/'\s\-+TZeE]*[%$€£)]?")
_UNIT = re.compile(
    r"[(\[].*|.*[%°/²³µμ$€£¥#^].*|[kMGcdmun]?(m|g|s|l|L|W|Wh|V|A|Hz|Pa|J|N|B|mol|bar|cal|t)[23]?"
    r"|[CFK]|hPa|pp[mb]|dB|pH|mmHg|[a-z]+ ?[23]|USD|EUR|GBP|CHF|JPY|UTC|(?i:[ymdh:.\- s]{5,}"
    r"|(h|hr|min|sec|d|yr|second|minute|hour|day|week|month|year|lb|oz|ft|in|mi|mile|mph|kph"
    r"|[br]pm|psi|deg|degree|pc|piece|unit|count|dollar|euro|percent|pct|number|text|date)s?)"
)
# So many rows of values under a row of names are a table, not details about the one below.
_FEWEST_TABLE_ROWS = 5


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return _VALUE.fullmatch(cell) is not None


def value_columns(rows: list[list[str]]) -> list[int]:
    """The columns of numbers or dates, judged by a few rows."""
    found = []
    for at, cells in enumerate(zip(*[row for row in rows if any(row)][:8], strict=True)):
        filled = [cell for cell in cells if not is_blank_value(cell)]
        if filled and sum(map(is_value, filled)) > 0.7 * len(filled):
            found.append(at)
    return found


def _names_values(rows: list[list[str]]) -> bool:
    """Whether the first row has a word above each column of values."""
    columns = value_columns(rows[1:])
    cells = [rows[0][at] for at in columns if at or rows[0][at]]
    return bool(cells) and not any(is_blank_value(cell) or is_value(cell) for cell in cells)


def find_header(rows: list[list[str]], lengths: list[int], name: str) -> int:
    """The header's position among stripped, padded rows that were written with `lengths` cells."""
    filled = {at: count for at, row in enumerate(rows) if (count := len(row) - row.count(""))}
    header, *later = filled
    usual = median_high([lengths[at] for at in later[len(later) // 2 :]] or [0])
    # A row that is longer than the rest is a fault to report, not a header.
    later = [at for at in later if lengths[at] <= usual or at == later[0] or not rows[at][-1]]
    widest = max(filled[at] for at in [header, *later])
    for at in later[:-1][:_MOST_TITLE_ROWS]:
        if _heads_table(rows[header:at], widest):
            break
        above, row = rows[header], rows[at]
        is_remark = above[0].startswith(("# ", "```")) and (filled[header] == 1 or above[-1] == "")
        is_apart = not any(rows[at - 1]) and filled[at] >= filled[header]
        is_whole = filled[header] == widest or _names_all_but_index(above)
        if is_whole and not (is_remark or is_apart):
            break
        words = sum(not is_value(cell) for cell in row if cell)
        is_fuller = filled[at] > filled[header] or _names_all_but_index(row)
        if not words or not (is_fuller or is_remark or is_apart):
            continue
        is_title = filled[header] == 1 and usual > 1
        is_sparse = 2 * filled[header] <= filled[at] == words and lengths[at] <= usual
        if is_remark or (not is_whole and (is_title or is_sparse)) or _names_values(rows[at:]):
            header = at
        elif filled[at] == widest:
            break
    _check_is_header(rows[header], name)
    _check_is_only_header(rows, header, name)
    return header


def _heads_table(rows: list[list[str]], widest: int) -> bool:
    body = list(takewhile(any, rows[1:]))
    if len(body) < _FEWEST_TABLE_ROWS or not _names_values(rows):
        return False
    # A list of details has two columns, and words in the first.
    width = sum(map(bool, rows[0]))
    return width > 2 or width == widest or (width == 2 and 0 in value_columns(body))


def _names_all_but_index(row: list[str]) -> bool:
    return not row[0] and all(row[1:])


def _check_is_only_header(rows: list[list[str]], header: int, name: str) -> None:
    below = rows[header + 1 :]
    if not _is_words_above_values(below) or len(set(below[0])) < len(below[0]):
        return
    if all(re.fullmatch(r"[\w ]{4,}", cell) for cell in below[0]):
        raise HoldwaterError(
            f"Row {header + 1} of {name} ({listed(filter(None, rows[header]), 3)}) and row "
            f"{header + 2} ({listed(below[0], 3)}) could each be the header. "
            "Set header_row to the one that names the columns."
        )


def _check_is_header(row: list[str], name: str) -> None:
    cells = [cell for cell in row if cell]
    if not all(map(is_value, cells)):
        return
    # pandas names unnamed columns 0, 1, 2, and years are names too.
    if all(cell.isascii() and cell.isdigit() and len(cell) < 5 for cell in cells):
        counts_up = all(int(b) - int(a) == 1 for a, b in pairwise(cells))
        if counts_up and (len(cells) > 2 or cells[0] == "0"):
            return
    raise HoldwaterError(
        f"The first row of {name} holds values ({listed(cells, 3)}), not column names. Set "
        "header_row to 0 to call the columns x0, x1, ..., or to the row that holds the names."
    )


def is_units(rows: list[list[str]]) -> bool:
    """Whether the first of the rows below a header gives units, such as kg, and not values."""
    if not _is_words_above_values(rows):
        return False
    # Words that are not plainly units, such as 'pending', stand for a row's missing values.
    words = [cell for cell in rows[0] if not is_blank_value(cell)]
    if not words:
        return "" in rows[0]
    return 2 * sum(_UNIT.fullmatch(word) is not None for word in words) >= len(words)


def _is_words_above_values(rows: list[list[str]]) -> bool:
    if len(rows) < 3 or any(map(is_value, rows[0])):
        return False
    columns = set(value_columns(rows[1:]))
    filled = {at for at, cell in enumerate(rows[0]) if cell}
    words = {at for at in filled & columns if not is_blank_value(rows[0][at])}
    if any(rows[0][at] == row[at] for at in filled for row in rows[1:]):
        return False
    if len(words) >= 2:
        return True
    only_above_values = bool(filled) and filled <= columns and len(filled) < len(rows[0])
    dashes = all(rows[0][at] == "-" for at in filled)
    return only_above_values and (bool(words) or dashes)
