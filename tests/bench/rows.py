"""The benchmark is a list of tables. Each row of one is chosen by name and measured by itself."""

import statistics
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rig import Rig

Cells = Sequence[str]


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float
    peers: bool
    soak_minutes: float


@dataclass(frozen=True)
class Row:
    name: str
    measure: Callable[[Rig, Effort], Iterable[Cells]]  # gives one or more lines of its table
    family: str = ""  # a second name, which it shares with its other sizes


@dataclass(frozen=True)
class Table:
    part: str
    title: str
    columns: Cells
    rows: Sequence[Row]
    rounds: int = 3

    def markdown(self, lines: Iterable[Cells]) -> str:
        head, *body = ("| " + " | ".join(cells) + " |" for cells in (self.columns, *lines))
        rule = "|---" * len(self.columns) + "|"
        return "\n".join([f"## {self.title}", "", head, rule, *body, ""])


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def spread(figures: Sequence[float], form: str, unit: str = "") -> str:
    """The median, and the range."""
    middle = f"{statistics.median(figures):{form}} {unit}".strip()
    return f"{middle} ({min(figures):{form}} to {max(figures):{form}})"
