"""Watching one kind: across the cluster if that is allowed, and otherwise in each namespace that has our objects."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from cls_controller.api.base import Json
from cls_controller.api.errors import ControllerError
from cls_controller.api.targets import Feed
from cls_controller.kube.client import METADATA_LIST, ApiError, KubeClient
from cls_controller.kube.discovery import ApiResource
from cls_controller.kube.watch import Name, Watch

MAX_NAMESPACES = 200
NEW_NAMESPACES_SECONDS = 1
RIGHTS_SECONDS = 30
SILENT_SECONDS = 90
"""A working watch hears from its server every minute."""


class Follower:
    def __init__(
        self,
        client: KubeClient,
        resource: ApiResource,
        selector: str,
        changed: Callable[[Name, Json | None], None],
        feed: Feed,
    ) -> None:
        self._client = client
        self._resource = resource
        self._feed = feed
        self._watch = partial(Watch, client, changed=changed, selector=selector, heard=feed.heard)

    async def run(self) -> None:
        """Changes over when rights are granted or taken away."""
        confined = await self._is_confined()
        while True:
            await (self._by_namespace() if confined else self._everywhere())
            confined = not confined
            self._feed.forget()

    async def _everywhere(self) -> None:
        watch = self._watch(self._resource.path(), listed=self._feed.listed)
        async with asyncio.TaskGroup() as group:
            running = group.create_task(watch.run())
            while True:
                await asyncio.sleep(RIGHTS_SECONDS)
                if (not watch.synced.is_set() or watch.silence > SILENT_SECONDS) and await self._is_confined():
                    break
            running.cancel()

    async def _by_namespace(self) -> None:
        running: dict[str, asyncio.Task[None]] = {}
        asked = time.monotonic()
        async with asyncio.TaskGroup() as group:
            while True:
                wanted = set(self._feed.namespaces()) - {""}
                for namespace in running.keys() - wanted:
                    running.pop(namespace).cancel()
                    self._feed.forget(namespace)
                for namespace in sorted(wanted - running.keys())[: MAX_NAMESPACES - len(running)]:
                    watch = self._watch(self._resource.path(namespace), listed=partial(self._feed.listed, namespace))
                    running[namespace] = group.create_task(watch.run())
                await asyncio.sleep(NEW_NAMESPACES_SECONDS)
                if time.monotonic() - asked > RIGHTS_SECONDS:
                    asked = time.monotonic()
                    if await self._is_confined() is False:
                        break
            for task in running.values():
                task.cancel()

    async def _is_confined(self) -> bool | None:
        """None if the server does not say."""
        with suppress(ControllerError):
            try:
                await self._client.request("GET", self._resource.path(), query={"limit": "1"}, accept=METADATA_LIST)
            except ApiError as error:
                return True if error.code == 403 else None
            return False
        return None
