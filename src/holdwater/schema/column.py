"""A column's type, and what it remembers of how the training table wrote it."""

from dataclasses import dataclass
from typing import Literal, get_args

from holdwater.errors import HoldwaterError
from holdwater.stored import Stored

Kind = Literal["number", "category", "date", "text"]


@dataclass(frozen=True)
class Column(Stored):
    """The format fields settle only what a later table's own cells leave open."""

    name: str
    kind: Kind
    na: tuple[str, ...] = ()  # the user's extra missing marks

    # How the training table was saved: 'semicolons' or 'other'. Files of format 1 do not say.
    source: str = ""

    decimal: str = "."
    unit: str = ""  # such as '$', '%' or 'kg'
    typical: float = 0.0  # the median size, to the nearest power of two; it tells 12% from 0.12
    censored: int = 0  # how many cells gave only a bound, such as <0.3
    clock: str = ""  # of durations and times of day, in seconds: whether 1:30 is 'h:mm' or 'm:ss'

    day_first: bool | None = None  # None if the training dates never raised the question
    date_separator: str = ""  # dates written with another one need not share that order
    zone: str | None = None  # a name such as 'Europe/Paris' or 'UTC'
    offsets: tuple[int, ...] = ()  # in files of format 1, in place of a zone: minutes east of UTC

    real_marks: tuple[str, ...] = ()  # missing marks that are levels here, as NA is for Namibia
    code_width: int = 0  # of codes with leading zeros
    no_yes: tuple[str, ...] = ()  # the two spellings of a yes/no column
    case_sensitive: bool = False  # whether AA and Aa are two levels

    def __post_init__(self) -> None:
        texts = (self.name, self.unit, self.zone or "", *self.na, *self.real_marks, *self.no_yes)
        if not (
            self.kind in get_args(Kind)
            and all(isinstance(text, str) for text in texts)
            and self.decimal in (".", ",")
            and self.clock in ("", "h:mm", "m:ss")
            and isinstance(self.typical, float)
            and all(offset in range(-1440, 1441) for offset in self.offsets)
            and self.code_width in range(100)
            and len(self.no_yes) in (0, 2)
        ):
            raise HoldwaterError(f"The description of column {self.name!r} is not valid.")
