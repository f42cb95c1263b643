"""Doing the same for many items, a few at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import ClassVar, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_EXTRA_LANES = 48
"""In the whole process, beside the one lane that every call has. A busy worker gains nothing by more connections."""


class Lanes:
    """All who share it have at most `width` items under way."""

    _extra: ClassVar[set[asyncio.Task[None]]] = set()

    def __init__(self, width: int, *, shared: bool) -> None:
        self.width = width
        self._shared = asyncio.Semaphore(width) if shared else None

    async def map(self, work: Callable[[Item], Awaitable[Result]], items: Sequence[Item]) -> list[Result]:
        """Results come in the items' order.

        After an error nothing more starts. What is under way ends first, so that no write outlives the call. Then the
        earliest item's error is raised.
        """
        turns = self._shared or asyncio.Semaphore(self.width)
        queue = iter(enumerate(items))
        results: dict[int, Result] = {}
        errors: dict[int, Exception] = {}

        helpers: list[asyncio.Task[None]] = []

        async def lane() -> None:
            for index, item in queue:
                while len(helpers) < min(self.width, len(items) - index) - 1 and len(self._extra) < MAX_EXTRA_LANES:
                    helpers.append(helper := asyncio.create_task(lane()))
                    self._extra.add(helper)
                    helper.add_done_callback(self._extra.discard)
                async with turns:
                    if errors:
                        return
                    try:
                        results[index] = await work(item)
                    except Exception as error:
                        errors[index] = error

        try:
            await lane()
            for helper in helpers:
                await helper
        finally:
            for helper in helpers:
                helper.cancel()
        if errors:
            raise errors[min(errors)]
        return [results[index] for index in range(len(items))]
