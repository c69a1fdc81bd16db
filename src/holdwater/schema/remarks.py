"""What there is to say about a table's cells, added up over its batches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from holdwater.errors import counted, with_examples
from holdwater.schema.cells import Parsed

_MOST_EXAMPLES = 5


@dataclass(frozen=True)
class Remarks:
    sentences: tuple[str, ...] = ()
    # Cells that were read as missing, by their column's name and kind, and some of them.
    strays: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)
    censored: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, parsed: Sequence[Parsed]) -> "Remarks":
        odd = [read for read in parsed if len(read.strays)]
        return cls(
            tuple(note for read in parsed for note in read.notes),
            Counter({(read.column.name, read.column.kind): len(read.strays) for read in odd}),
            {
                read.column.name: list(read.strays.unique(maintain_order=True)[:_MOST_EXAMPLES])
                for read in odd
            },
            +Counter({read.column.name: read.column.censored for read in parsed}),
        )

    def __add__(self, other: "Remarks") -> "Remarks":
        return Remarks(
            tuple(dict.fromkeys(self.sentences + other.sentences)),
            self.strays + other.strays,
            other.examples | self.examples,
            self.censored + other.censored,
        )

    @property
    def notes(self) -> tuple[str, ...]:
        strays = (
            with_examples(
                f"Read {counted(count, 'cell')} of {name!r} as missing, not being a {kind}.",
                self.examples[name],
            )
            for (name, kind), count in self.strays.items()
        )
        bounds = (
            f"In {counted(count, 'cell')}, {name!r} gives only a bound, with a sign such as < or "
            ">. Those are read as values at the bound."
            for name, count in self.censored.items()
        )
        return (*self.sentences, *strays, *bounds)
