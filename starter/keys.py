"""Watching with whichever installation key there is."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from typing import Any

from cls_controller.api.digests import InstallationKey
from cls_controller.api.errors import KeyLost
from cls_controller.reconcile.runtime import Runtime
from cls_controller.wire.backoff import until_done

RECHECK_SECONDS = 5
_PLACEHOLDER_KEY = InstallationKey(secrets.token_bytes(32))
"""Its digests match no instance's, so all are woken: they say that the key is lost, and deletions go on."""


async def with_current_key(runtime: Runtime, watch: Callable[[InstallationKey], Coroutine[Any, Any, None]]) -> None:
    """Runs `watch`, and starts it again when the key changes."""

    async def current() -> InstallationKey:
        try:
            return await runtime.keys.get()
        except KeyLost:
            return _PLACEHOLDER_KEY

    while True:
        key = await until_done(current)
        async with asyncio.TaskGroup() as tasks:
            watching = tasks.create_task(watch(key))
            while await until_done(current) == key:  # noqa: ASYNC110
                await asyncio.sleep(RECHECK_SECONDS)
            watching.cancel()
