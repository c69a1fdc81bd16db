"""The strptime format in which one cell spells a date."""

import re
from dataclasses import dataclass
from functools import lru_cache

_MONTHS = "january february march april may june july august september october november december"
_SHORT_MONTHS = "|".join(month[:3] for month in _MONTHS.split())

# Each field's pattern and its strptime code. A and B are day and month, in an order to be decided.
_FIELDS = {
    "Y": (r"[12]\d{3}|9999", "%Y"),
    "y": (r"\d\d", "%y"),
    "m": (r"0?[1-9]|1[0-2]", "%m"),
    "d": (r"[0-3]?\d", "%d"),
    "M": (r"0[1-9]|1[0-2]", "%m"),
    "D": (r"[0-3]\d", "%d"),
    "A": (r"[0-3]?\d", "{first}"),
    "B": (r"[0-3]?\d", "{second}"),
    "N": (f"(?i:{_MONTHS.replace(' ', '|')}|{_SHORT_MONTHS})", "%B"),
}
_GAPS = {"-": r"[-/.]", "/": r"[-/]", "_": r"\.?,? |[-/.]|"}
_DAYS = ("Y-m-d", "A-B-Y", "A-B-y", "d_N_Y", "d_N_y", "N_d_Y", "Y_N_d", "YMD")
_PERIODS = ("Y/M", "m/Y", "N_Y", "Y_N", "N/y")
_WEEKDAY = r"(?P<weekday>(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?P<gap>T|,? +|_|:)(?P<hour>\d\d?)(?P<minute>:?\d\d)?(?P<second>:?\d\d)?"
    r"(?P<fraction>\.\d{1,9})?(?P<half> ?(?i:[ap]m))?"
    r"(?P<zone> ?(?P<name>Z|[A-Z]{3,5})?"
    r"(?:(?P<sign>[-+])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?)?"
    r"(?: [A-Z]{3,5}|\[[\w/]+\])?))?"
)


@dataclass(frozen=True)
class DateFormat:
    pattern: str
    offset: int | None  # minutes east of UTC
    abbreviation: str

    @property
    def has_order(self) -> bool:
        return "{first}" in self.pattern

    def strptime(self, day_first: bool) -> str:
        first, second = ("%d", "%m") if day_first else ("%m", "%d")
        return self.pattern.format(first=first, second=second)


@lru_cache(maxsize=1)
def _spellings() -> list[tuple[str, re.Pattern[str]]]:
    def regex(spelling: str) -> str:
        return "".join(
            f"(?P<f{at}>{_GAPS.get(letter) or _FIELDS[letter][0]})"
            for at, letter in enumerate(spelling)
        )

    days = [(s, re.compile(_WEEKDAY + regex(s) + _TIME, re.ASCII)) for s in _DAYS]
    return days + [(s, re.compile(regex(s), re.ASCII)) for s in _PERIODS]


def find_format(cell: str) -> DateFormat | None:
    for spelling, regex in _spellings() if 5 < len(cell) < 70 else ():
        if (match := regex.fullmatch(cell)) and _is_plausible(spelling, match):
            found = match.groupdict()
            pattern = "".join(
                found[f"f{at}"] if letter in _GAPS else _code(letter, found[f"f{at}"])
                for at, letter in enumerate(spelling)
            )
            pattern = _weekday(found) + pattern + _time(found)
            return DateFormat(pattern, _offset(found), found.get("name") or "")
    return None


def _is_plausible(spelling: str, match: re.Match[str]) -> bool:
    found = match.groupdict()
    if spelling == "A-B-y" and found["f1"] == "." and len(found["f0"] + found["f2"]) < 4:
        return False  # a version, such as 1.2.10
    if spelling[1] == "-" and found["f1"] != found["f3"]:
        return False
    if found.get("hour") and not (found["minute"] or found["half"] or found["gap"] == "T"):
        return False
    return bool(found.get("hour")) or spelling != "YMD"


def _code(letter: str, text: str) -> str:
    return "%b" if letter == "N" and len(text) == 3 else _FIELDS[letter][1]


def _weekday(found: dict[str, str]) -> str:
    return re.sub(r"\w+", lambda m: "%a" if len(m[0]) == 3 else "%A", found.get("weekday") or "")


def _time(found: dict[str, str]) -> str:
    if not found.get("hour"):
        return ""
    pattern = found["gap"] + ("%I" if found["half"] else "%H")
    for field, code in (("minute", "%M"), ("second", "%S")):
        pattern += found[field][:-2] + code if found[field] else ""
    pattern += "%.f" if found["fraction"] else ""
    pattern += found["half"][:-2] + "%p" if found["half"] else ""
    # The zone is matched as it stands, so that both the wall clock and the offset are known.
    return pattern + found["zone"]


def _offset(found: dict[str, str]) -> int | None:
    if found.get("sign"):
        minutes = 60 * int(found["hours"]) + int(found["minutes"] or 0)
        return -minutes if found["sign"] == "-" else minutes
    return 0 if found.get("name") in ("Z", "UTC", "GMT") else None
