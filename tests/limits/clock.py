"""A clock that jumps whenever every task waits, so that a limit of minutes is tried at its real value at once."""

import asyncio
import functools
import selectors
from unittest import mock


class _Jumping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits for ever"
        self.now += timeout
        return super().select(0)


def on_a_jumping_clock(attempt):
    """Only for an attempt with no sockets or threads, whose answers the clock would not wait for."""

    @functools.wraps(attempt)
    def run(*arguments):
        selector = _Jumping()
        with (
            mock.patch("time.monotonic", lambda: selector.now),
            asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selector)) as runner,
        ):
            return runner.run(attempt(*arguments))

    return run
