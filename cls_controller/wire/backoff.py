"""Waiting longer after each failure. Workflows have their own backoff, which must be deterministic."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog

from cls_controller.api.errors import ControllerError

log = structlog.get_logger()
T = TypeVar("T")


def backoff(failures: int, longest: float, first: float = 0.2, jitter: float = 0.5) -> float:
    """Seconds to wait after this many earlier failures. `jitter` is the largest share that is taken off at random."""
    return min(first * 2.0 ** min(failures, 10), longest) * random.uniform(1 - jitter, 1)


async def until_done(attempt: Callable[[], Awaitable[T]]) -> T:
    failures = 0
    while True:
        try:
            return await attempt()
        except ControllerError as error:
            if not failures:
                log.warning("will try again", problem=str(error))
        await asyncio.sleep(backoff(failures, longest=5))
        failures += 1
