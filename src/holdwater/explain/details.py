"""What the report draws, computed from held-out rows before the final refit."""

from dataclasses import dataclass

from holdwater.stored import Stored


@dataclass(frozen=True, eq=False)
class Details(Stored):
    pass
