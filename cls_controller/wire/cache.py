"""Sharing one answer among the many instances that ask the same question."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class _Asked(Generic[T]):
    at: float
    answer: asyncio.Task[T]


class Cache(Generic[T]):
    """Callers share a request that is under way. A failure is never kept."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._asked: dict[Hashable, _Asked[T]] = {}

    async def get(self, key: Hashable, seconds: float, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        asked = self._asked.pop(key, None)
        if asked is None or time.monotonic() - asked.at >= seconds:
            asked = _Asked(time.monotonic(), asyncio.create_task(ask()))
            asked.answer.add_done_callback(lambda answer: self._drop_if_failed(key, answer))
        self._asked[key] = asked
        while len(self._asked) > self._size:
            del self._asked[next(iter(self._asked))]
        # One caller's timeout must not cancel the request that the others wait for.
        return await asyncio.shield(asked.answer)

    def _drop_if_failed(self, key: Hashable, answer: asyncio.Task[T]) -> None:
        failed = answer.cancelled() or answer.exception() is not None
        if failed and key in self._asked and self._asked[key].answer is answer:
            del self._asked[key]
