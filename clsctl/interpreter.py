"""Python's event loop and garbage collector, set for a process that runs long and is busy."""

import asyncio
import gc
import sys
from collections.abc import Coroutine
from typing import Any


def run_fast(main: Coroutine[Any, Any, None]) -> None:
    # What is loaded by now lives as long as the process, and a pass makes thousands of objects that die young.
    gc.freeze()
    gc.set_threshold(20_000, 5, 5)
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)
