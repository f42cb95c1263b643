"""Doing the same for many items, a few at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Lanes:
    """All who share it have at most `width` items under way."""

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

        async def lane() -> None:
            for index, item in queue:
                async with turns:
                    if errors:
                        return
                    try:
                        results[index] = await work(item)
                    except Exception as error:
                        errors[index] = error

        if len(items) <= 1:
            await lane()
        else:
            lanes = [asyncio.create_task(lane()) for _ in items[: self.width]]
            try:
                await asyncio.gather(*lanes)
            finally:
                for each in lanes:
                    each.cancel()
        if errors:
            raise errors[min(errors)]
        return [results[index] for index in range(len(items))]
