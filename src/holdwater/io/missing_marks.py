"""The ways in which people write that a value is missing."""

# In any column. Case matters, because 'Na' is sodium and 'Nan' a name; 'None' is often a level.
MISSING_MARKS = frozenset(
    {
        *("", "?", "-", "--", "\u2013", "\u2014", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A."),
        *("<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"),
        *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
    }
)
# Among numbers and dates, in any case.
_BLANK_VALUES = {mark.lower() for mark in MISSING_MARKS} | {
    *("none", "nil", "missing", "unknown", ".", "..", "...", "---"),
    *("inf", "-inf", "+inf", "infinity", "-infinity", "0000-00-00", "0000-00-00 00:00:00"),
}


def is_blank_value(cell: str) -> bool:
    """Whether a cell among numbers or dates says that there is none."""
    return cell.strip().lower() in _BLANK_VALUES


BLANK_VALUES = sorted(_BLANK_VALUES)
