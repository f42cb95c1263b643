"""Python's garbage collector and event loop, set for speed."""

import asyncio
import gc
import sys
from collections.abc import Coroutine
from typing import Any


def collect_seldom() -> None:
    """What is loaded by now lives as long as the process. Imports and passes each make many thousands of objects."""
    gc.freeze()
    gc.set_threshold(50_000, 5, 5)


def run_fast(main: Coroutine[Any, Any, None]) -> None:
    collect_seldom()
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)
