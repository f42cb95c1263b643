"""Watches the objects that instances applied or looked up. It keeps their digests, never their content."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from cls_controller.api.base import Json
from cls_controller.api.digests import InstallationKey, digest
from cls_controller.api.errors import ControllerError
from cls_controller.api.instance import Read
from cls_controller.api.inventory import Entry, Tracked
from cls_controller.kube.discovery import ApiResource
from cls_controller.kube.watch import Name, Watch
from cls_controller.objects.fields import read_digest
from cls_controller.reconcile.runtime import Runtime
from cls_controller.targets.remote.access import BadSecret
from cls_controller.wire.backoff import until_done
from cls_controller.wire.crashes import restarting

RECHECK_TARGET_SECONDS = 10


class Applied(NamedTuple):
    """One label-selected watch for each target and kind."""

    target: str
    api_version: str = ""
    plural: str = ""


class LookedUp(NamedTuple):
    """A watch of just what was asked for, so that no other Secret passes through us."""

    api_version: str
    plural: str
    namespace: str
    name: str
    selector: str


Kind = Applied | LookedUp
Place = tuple[Kind, Name]


def place_of(entry: Entry, tracked: Tracked) -> Place:
    target = json.dumps(entry.target, sort_keys=True)
    if entry.receipt.handle:
        return Applied(target), ("", entry.receipt.handle)
    return Applied(target, tracked.api_version, tracked.plural), (tracked.namespace, tracked.name)


def place_of_read(read: Read) -> Place:
    return LookedUp(read.api_version, read.plural, read.namespace, read.name, read.selector), ("", "")


class _Feed:
    def __init__(
        self, kind: Kind, changed: Callable[[Place], None], listed: Callable[[Kind], None], places: Iterable[Place]
    ) -> None:
        self._kind = kind
        self._changed = changed
        self._listed = listed
        self._digests: dict[Name, str] = {}
        self._places = places
        self._complete: set[str] = set()
        """The namespaces that have been listed. The empty name stands for all."""
        self.last_contact = time.monotonic()

    def seen(self, name: Name) -> str | None:
        return self._digests.get(name, "" if self._is_listed(name[0]) else None)

    def _is_listed(self, namespace: str) -> bool:
        return "" in self._complete or namespace in self._complete

    def saw(self, namespace: str, name: str, digest: str) -> None:
        differs = self.seen((namespace, name)) != digest
        self._digests[namespace, name] = digest
        if self._is_listed(namespace) and not digest:
            del self._digests[namespace, name]
        if differs:
            self._changed((self._kind, (namespace, name)))

    def listed(self, namespace: str = "") -> None:
        self._complete.add(namespace)
        self._listed(self._kind)

    def namespaces(self) -> set[str]:
        return {name[0] for kind, name in self._places if kind == self._kind}

    def forget(self, namespace: str = "") -> None:
        self._complete = self._complete - {namespace} if namespace else set()
        self._digests = {name: seen for name, seen in self._digests.items() if namespace not in ("", name[0])}

    def heard(self) -> None:
        self.last_contact = time.monotonic()


class ObjectWatches:
    def __init__(
        self,
        runtime: Runtime,
        tasks: asyncio.TaskGroup,
        changed: Callable[[Place], None],
        listed: Callable[[Kind], None],
        places: Iterable[Place] = (),
    ) -> None:
        """`places` is a live view of where instances have objects."""
        self._places = places
        self._runtime = runtime
        self._tasks = tasks
        self._changed = changed
        self._listed = listed
        self._users: Counter[Kind] = Counter()
        self._running: dict[Kind, asyncio.Task[None]] = {}
        self._queued: dict[Kind, None] = {}
        """Kinds that wait for a watch because of MAX_WATCHES. Until then, timers and sweeps find their changes."""
        self._feeds: dict[Kind, _Feed] = {}

    @property
    def silence(self) -> float:
        now = time.monotonic()
        return max((now - feed.last_contact for feed in self._feeds.values()), default=0)

    def seen(self, place: Place) -> str | None:
        """Empty for an absent object; None while we do not know."""
        kind, name = place
        return self._feeds[kind].seen(name) if kind in self._feeds else None

    def use(self, kinds: Iterable[Kind]) -> None:
        for kind in kinds:
            self._users[kind] += 1
            if kind not in self._running:
                self._queued[kind] = None
        self._start_more()

    def stop_using(self, kinds: Iterable[Kind]) -> None:
        for kind in kinds:
            self._users[kind] -= 1
            if not self._users[kind]:
                del self._users[kind]
                self._queued.pop(kind, None)
                self._feeds.pop(kind, None)
                if task := self._running.pop(kind, None):
                    task.cancel()
        self._start_more()

    def _start_more(self) -> None:
        while self._queued and len(self._running) < self._runtime.settings.max_watches:
            kind = next(iter(self._queued))
            del self._queued[kind]
            self._running[kind] = self._tasks.create_task(restarting("a watch", partial(self._watch, kind)))

    async def _watch(self, kind: Kind) -> None:
        key = await until_done(self._runtime.keys.get)
        while True:
            feed = self._feeds[kind] = _Feed(kind, self._changed, self._listed, self._places)
            await (self._follow(kind, key, feed) if isinstance(kind, Applied) else self._follow_read(kind, key, feed))

    async def _follow(self, kind: Applied, key: InstallationKey, feed: _Feed) -> None:
        """Returns once the target's Secret has changed or gone."""
        targets, address = self._runtime.targets, json.loads(kind.target)
        target = await until_done(lambda: targets.get(address))
        async with asyncio.TaskGroup() as group:
            controller = self._runtime.settings.controller_name
            following = group.create_task(target.follow(kind.api_version, kind.plural, controller, key, feed))
            current = target
            while current is target:
                await asyncio.sleep(RECHECK_TARGET_SECONDS)
                try:
                    current = await targets.get(address)
                except BadSecret:
                    break
                except ControllerError:
                    # The home API server is unreachable; keep the current watch.
                    continue
            following.cancel()

    async def _follow_read(self, kind: LookedUp, key: InstallationKey, feed: _Feed) -> None:
        digests: dict[Name, str] = {}

        def tell() -> None:
            feed.saw("", "", digest(sorted(digests.values())))

        def changed(name: Name, body: Json | None) -> None:
            digests.pop(name, None)
            if body:
                digests[name] = read_digest(body, key)
            if watch.synced.is_set():
                tell()

        path = ApiResource(kind.api_version, "", kind.plural).path(kind.namespace)
        watch = Watch(
            self._runtime.home, path, changed, selector=kind.selector, name=kind.name, listed=tell, heard=feed.heard
        )
        await watch.run()
