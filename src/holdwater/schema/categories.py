"""Categories and free text: tidy cells, missing marks, and one spelling for each level."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace

import polars as pl

from holdwater.errors import counted, with_examples
from holdwater.io.missing_marks import MISSING_MARKS
from holdwater.io.table import as_text
from holdwater.schema.cells import FEW_ROWS, NO_CELLS, Parsed, each_column, sample
from holdwater.schema.column import Column
from holdwater.schema.letter_case import case_matters

_NO = ("no", "false", "n", "f", "0", "nein", "non", "falsch", "faux", "falso")
_YES = ("yes", "true", "y", "t", "1", "ja", "oui", "wahr", "vrai", "si", "sí", "verdadero")
_TRUTH = dict.fromkeys(_NO, 0) | dict.fromkeys(_YES, 1)
_MARKS = sorted(MISSING_MARKS)


def level_key(expr: pl.Expr, case_sensitive: bool = False) -> pl.Expr:
    """The string under which two spellings of a typed category are one level."""
    text = expr.cast(pl.String).str.normalize("NFKC")
    return (
        (text if case_sensitive else text.str.to_lowercase())
        .str.strip_chars()
        .str.replace_all(r"\s{2,}|[\t\n]", " ")
        .str.replace_many(["\u2019", "\u2013"], ["'", "-"])
        .str.replace(r"^(-?[0-9]+)\.0+$|(\p{L}{2})\.$", "${1}${2}")
        .replace({"yes": "true", "no": "false"})
    )


def level_keys(levels: pl.Series, case_sensitive: bool = False) -> pl.Series:
    return levels.to_frame().select(level_key(pl.first(), case_sensitive)).to_series()


def differ_in_case(levels: pl.Series) -> bool:
    """Whether some levels differ only in case. In a typed column, they are then distinct."""
    distinct = levels.unique()
    return level_keys(distinct).n_unique() < level_keys(distinct, True).n_unique()


def describe_category(cells: pl.Series, column: Column) -> Column:
    """The column with what a later table, which may have few rows, could not tell by itself."""
    distinct = as_text(cells).unique().drop_nulls()
    if len(distinct) > 5000:
        distinct = distinct.sort().gather_every(len(distinct) // 2500)
    spellings = {cell.strip() for cell in distinct} - set(column.na)
    levels = spellings - MISSING_MARKS
    is_truths = all(truth(level) is not None for level in levels)
    truths = {level: truth(level) for level in levels} if is_truths else {}
    if not column.case_sensitive and set(truths.values()) == {0, 1} and _is_one_pair(levels):
        counts = as_text(cells).str.strip_chars().alias("cell").value_counts()
        commonest = counts.sort("count", "cell", descending=[True, False])["cell"]
        pair = [next(cell for cell in commonest if truths.get(cell) == side) for side in (0, 1)]
        return replace(column, no_yes=tuple(pair))
    real_marks = ["-"] if "+" in levels else []
    if _are_short_codes(levels):
        real_marks.append("NA")
    widths = {len(level) for level in levels if level.isascii() and level.isdigit()}
    is_padded = len(widths) == 1 and any(re.fullmatch(r"0\d{1,30}", level) for level in levels)
    return replace(
        column,
        real_marks=tuple(m for m in real_marks if m in spellings),
        code_width=widths.pop() if is_padded else 0,
    )


def truth(cell: str) -> int | None:
    """1 for a spelling of yes, 0 for one of no."""
    return _TRUTH.get(cell.strip().lower().removesuffix(".0"))


def _is_one_pair(levels: set[str]) -> bool:
    """N, Y, F and T together may be four grades."""
    letters = {level.lower() for level in levels if len(level) == 1 and level.isalpha()}
    return letters <= {"y", "n"} or letters <= {"t", "f"}


def _are_short_codes(levels: set[str]) -> bool:
    """Countries or regions, such as DE and FR or EU and APAC."""
    codes = {level for level in levels if re.fullmatch(r"[A-Z]{2,5}", level)}
    others = {level.upper() for level in levels} - codes
    return (
        any(len(code) == 2 or code == "EMEA" for code in codes) and len(others) <= len(codes) / 10
    )


def is_free_text(cells: pl.Series) -> bool:
    texts = [cell for cell in sample(cells) if cell.strip() not in MISSING_MARKS]
    words = sum(len(text.split()) for text in texts)
    # Chinese and Japanese put no spaces between words.
    words += sum(len(re.findall("[\u3040-\u9fff]", text)) for text in texts) // 3
    if not texts or (words < 3 * len(texts) and sum(map(len, texts)) < 80 * len(texts)):
        return False
    filled = cells.filter(~cells.str.strip_chars().is_in(_MARKS))
    distinct = filled.n_unique()
    return distinct > len(filled) / 2 or (distinct > 1000 and words >= 8 * len(texts))


def parse_levels(
    raw: Sequence[pl.Series], columns: Sequence[Column], learn: Container[str] = ()
) -> list[Parsed]:
    """Category and text columns. Those named in `learn` decide from their cells if case matters.

    Their distinct cells are stacked and tidied together, so that neither a table of one row nor
    one of thousands of columns pays for a polars query per column.
    """
    if not raw:
        return []
    raw = [as_text(cells) for cells in raw]
    is_short = len(raw[0]) <= FEW_ROWS
    distinct = each_column(
        lambda at: raw[at] if is_short or columns[at].kind == "text" else raw[at].unique(),
        range(len(raw)),
        len(raw[0]),
    )
    stacked = pl.concat(distinct, rechunk=True).to_frame("cell")
    tidy = pl.col("cell").str.normalize("NFC").str.strip_chars().str.strip_chars("\0")
    levels, is_mark = stacked.select(level=tidy, is_mark=tidy.is_in(_MARKS))
    blanked = levels.clone().scatter(is_mark.arg_true(), None) if is_mark.any() else levels
    keys = level_keys(blanked) if len(raw[0]) > 1 else None
    parsed, start = [], 0
    for cells, spelled, column in zip(raw, distinct, columns, strict=True):
        own = slice(start, start := start + len(spelled))
        values = _by_format(levels[own] if column.real_marks else blanked[own], column)
        whole = (values if spelled is cells else _mapped(cells, spelled, values)).alias(column.name)
        found = Parsed(column, whole, NO_CELLS)
        if keys is not None and column.kind == "category":
            has_twins = keys[own].n_unique() < blanked[own].n_unique()
            found = _unified(found, column.name in learn) if has_twins else found
        parsed.append(found)
    return parsed


def _mapped(cells: pl.Series, old: pl.Series, new: pl.Series) -> pl.Series:
    if old.equals(new):
        return cells
    changed = old.ne_missing(new)
    return cells.replace(old.filter(changed), new.filter(changed))


def _by_format(levels: pl.Series, column: Column) -> pl.Series:
    """Apply what the column remembers, and the user's missing marks."""
    if column.real_marks or column.na:
        marks = [*(MISSING_MARKS - set(column.real_marks)), *column.na]
        marks += [f"{mark}.0" for mark in column.na if mark.lstrip("-").isdigit()]
        levels = levels.set(levels.is_in(marks), None)
    if column.code_width:
        is_code = levels.str.contains(r"^[0-9]+(?:\.0)?$").fill_null(False)
        padded = levels.str.strip_suffix(".0").str.zfill(column.code_width)
        levels = padded.zip_with(is_code, levels)
    if column.no_yes:
        spelled = [
            cell if cell is None or (side := truth(cell)) is None else column.no_yes[side]
            for cell in levels.to_list()
        ]
        levels = pl.Series(levels.name, spelled, pl.String)
    return levels


def _unified(found: Parsed, learn: bool) -> Parsed:
    """Each level in its commonest spelling."""
    column, level = found.column, pl.col("level")
    counts = found.values.drop_nulls().alias("level").value_counts()
    ranked = counts.sort("count", "level", descending=[True, False])
    if learn and not column.no_yes:
        keys = ranked.select("count", level_key(level, True), key=level_key(level))
        column = replace(column, case_sensitive=case_matters(keys))
    usual = ranked.select(level.first().over(level_key(level, column.case_sensitive))).to_series()
    notes = []
    if len(changed := ranked["level"].filter(ranked["level"] != usual)):
        note = f"Read {counted(len(changed), 'spelling')} in {column.name!r} as a commoner one"
        undo = (
            "; the type 'case-sensitive' keeps case apart"
            if differ_in_case(counts["level"])
            else ""
        )
        notes.append(with_examples(f"{note}{undo * (not column.case_sensitive)}.", changed.head(6)))
    if learn and column.case_sensitive:
        twins = ranked.filter(pl.len().over(level_key(level)) > 1).sort(level_key(level), level)
        note = (
            f"Levels of {column.name!r} that differ only in case are kept apart; the type "
            "'case-insensitive' would make them one."
        )
        notes.append(with_examples(note, twins["level"].head(5)))
    return Parsed(column, _mapped(found.values, ranked["level"], usual), NO_CELLS, tuple(notes))
