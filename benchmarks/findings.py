"""What a measure found, and how that stands against the targets."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from benchmarks.meter import Phase


@dataclass(frozen=True)
class Score:
    name: str
    value: float
    must: float | None
    aim: float | None = None
    unit: str = "x"
    at_least: bool = False
    """Whether the targets are floors. Otherwise they are ceilings."""

    def meets(self, target: float) -> bool:
        return self.value >= target if self.at_least else self.value <= target

    def row(self) -> list[str]:
        shown = f"{self.value:.3g}" if self.value < 100 else f"{self.value:.0f}"
        return [self.name, shown + self.unit, self._against(self.must), self._against(self.aim)]

    def _against(self, target: float | None) -> str:
        if target is None:
            return ""
        return f"{'>=' if self.at_least else '<='} {target:g}{self.unit} {'met' if self.meets(target) else 'MISSED'}"


@dataclass(frozen=True)
class Latency:
    samples: int
    median_ms: float
    p95_ms: float
    worst_ms: float

    @classmethod
    def of(cls, times_ms: Sequence[float]) -> Self:
        """The p95 is by nearest rank, so it is a time that was measured."""
        ordered = sorted(times_ms)
        return cls(len(ordered), statistics.median(ordered), ordered[math.ceil(0.95 * len(ordered)) - 1], ordered[-1])

    def __str__(self) -> str:
        return f"median {self.median_ms:.0f} ms, p95 {self.p95_ms:.0f}, worst {self.worst_ms:.0f} of {self.samples}"


@dataclass
class Finding:
    text: str
    figures: dict[str, Any]
    """For the JSON file. May hold dataclasses."""
    scores: list[Score] = field(default_factory=list)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(cells).rstrip() for cells in lines)


def phase_table(phases: dict[str, Phase]) -> str:
    columns = phases.values()
    return table(
        [
            ["", *phases],
            ["subjects", *(str(each.subjects) for each in columns)],
            ["seconds", *(f"{each.seconds:.1f}" for each in columns)],
            ["subjects a second", *(f"{each.rate:.1f}" for each in columns)],
            ["CPU ms for each subject", *(f"{each.total_cpu_ms:.1f}" for each in columns)],
            *([f"  {part}", *(f"{each.cpu_ms[part]:.1f}" for each in columns)] for part in next(iter(columns)).cpu_ms),
        ]
    )


def score_table(scores: Sequence[Score]) -> str:
    return table([["", "measured", "must", "aim"], *(score.row() for score in scores)])
