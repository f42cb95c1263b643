"""When each subject's reports arrived. Waiting on this costs the servers nothing."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

from benchmarks.checking import BenchmarkError, holds
from benchmarks.job import Json, Subject
from clsctl.terminal import tell

Stage = Literal["Applied", "Available"]
STALL_SECONDS = 150
PROGRESS_SECONDS = 20


class Arrivals:
    def __init__(self) -> None:
        self.first: dict[Stage, dict[str, float]] = {"Applied": {}, "Available": {}}
        """By subject's name: when that condition was first reported True."""
        self.total = 0
        self.repeated = 0
        """Reports that said what the subject's previous one had said."""
        self._last: dict[str, set[tuple[str, str, str]]] = {}
        self._news = asyncio.Event()

    def record(self, name: str, report: Json) -> None:
        for stage, times in self.first.items():
            if holds(report, stage):
                times.setdefault(name, time.monotonic())
        said = {(each["type"], each["status"], each["reason"]) for each in report.get("conditions") or []}
        self.total += 1
        self.repeated += self._last.get(name) == said
        self._last[name] = said
        self._news.set()

    def count(self, stage: Stage, subjects: Sequence[Subject]) -> int:
        return sum(subject.name in self.first[stage] for subject in subjects)

    async def wait_for_some(self, stage: Stage, subjects: Sequence[Subject], how_many: int) -> None:
        await self._until(lambda: self.count(stage, subjects) >= how_many)

    async def wait_for_more(self, than: int) -> None:
        await self._until(lambda: self.total > than)

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            self._news.clear()
            try:
                await asyncio.wait_for(self._news.wait(), STALL_SECONDS)
            except TimeoutError:
                raise BenchmarkError(f"no report came for {STALL_SECONDS} s") from None

    async def wait(self, stage: Stage, subjects: Sequence[Subject]) -> float:
        """Returns when the last of them arrived. Gives up only when they have stopped coming."""
        times = self.first[stage]
        began = shown = time.monotonic()
        for subject in subjects:
            while subject.name not in times:
                self._news.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), PROGRESS_SECONDS)
                if (now := time.monotonic()) - shown >= PROGRESS_SECONDS:
                    shown = now
                    progress = f"{self.count(stage, subjects)} of {len(subjects)} are reported as {stage}"
                    if now - max(began, *(times.get(each.name, 0) for each in subjects)) > STALL_SECONDS:
                        raise BenchmarkError(f"only {progress}, and none came for {STALL_SECONDS} s")
                    if len(subjects) > 1:
                        tell(f"  {now - began:4.0f} s: {progress}")
        return max(times[subject.name] for subject in subjects)
