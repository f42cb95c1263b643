"""The source of wakes for Kubernetes subjects: one watch for each config that has such a trigger."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from cls_controller.api.base import Json
from cls_controller.api.digests import InstallationKey
from cls_controller.api.passes import Hint
from cls_controller.api.refs import InstanceRef, Locator, SubjectRef
from cls_controller.api.status_parts import StatusPart, StatusRead, digest_read
from cls_controller.api.triggers import Trigger
from cls_controller.kube.watch import Name, Watch
from cls_controller.reconcile.runtime import Runtime
from cls_controller.subjects.kubernetes.shapes import content_of, is_orphaning, locator_of
from cls_controller.subjects.kubernetes.slots import Slot, slots_of, status_of, written_by_others
from cls_controller.wire.backoff import until_done
from cls_controller.wire.crashes import restarting
from starter.keys import with_current_key

AWAIT_CRD_SECONDS = 2


@dataclass
class _Watched:
    trigger: Trigger
    task: asyncio.Task[None] | None = None
    synced: bool = False
    uids: dict[Name, str] = field(default_factory=dict)
    seen: dict[str, tuple[str, Locator]] = field(default_factory=dict)
    statuses: dict[str, dict[str, Slot]] = field(default_factory=dict)
    key: InstallationKey | None = None


class SubjectWatches:
    def __init__(
        self,
        runtime: Runtime,
        tasks: asyncio.TaskGroup,
        changed: Callable[[InstanceRef, Hint | None], None],
        status_changed: Callable[[InstanceRef], None],
        listed: Callable[[], None],
    ) -> None:
        self._runtime = runtime
        self._tasks = tasks
        self._changed = changed
        self._status_changed = status_changed
        self._listed = listed
        self._watched: dict[str, _Watched] = {}

    def seen(self, ref: InstanceRef) -> tuple[str, Locator | None] | None:
        """A digest, empty if the subject is gone or not selected; None while we do not know."""
        watched = self._watched.get(ref.config)
        if not watched or watched.trigger.kind != ref.subject.kind:
            return None
        return watched.seen.get(ref.subject.id, ("", None) if watched.synced else None)

    def status_differs(self, ref: InstanceRef, read: StatusRead | None, part: StatusPart | None) -> bool:
        """Whether somebody else has changed what the last pass read in the subject's status."""
        watched = self._watched.get(ref.config)
        if not (read and watched and watched.key and ref.subject.id in watched.statuses):
            return False
        others = written_by_others(watched.statuses[ref.subject.id], part)
        return digest_read(others, read.fields, part, watched.key) != read.digest

    def serve(self, triggers: dict[str, Trigger]) -> None:
        """Keeps one watch for each trigger. The keys are config names."""
        for config, watched in list(self._watched.items()):
            if triggers.get(config) != watched.trigger and watched.task:
                watched.task.cancel()
                del self._watched[config]
        for config, trigger in triggers.items():
            if config not in self._watched:
                watched = self._watched[config] = _Watched(trigger)
                watched.task = self._tasks.create_task(restarting("a watch", partial(self._watch, config, watched)))

    async def _watch(self, config: str, watched: _Watched) -> None:
        find = partial(self._runtime.home.discovery.find, watched.trigger.api_version, watched.trigger.kind)
        while not (resource := await until_done(find)):  # noqa: ASYNC110
            await asyncio.sleep(AWAIT_CRD_SECONDS)
        await with_current_key(self._runtime, partial(self._follow, config, watched, resource.path()))

    async def _follow(self, config: str, watched: _Watched, path: str, key: InstallationKey) -> None:
        trigger = watched.trigger
        watched.synced, watched.uids, watched.seen, watched.statuses, watched.key = False, {}, {}, {}, key

        def ref_of(uid: str) -> InstanceRef:
            subject = SubjectRef(kind=trigger.kind, id=uid)
            return InstanceRef(namespace=self._runtime.settings.config_namespace, config=config, subject=subject)

        def changed(name: Name, body: Json | None) -> None:
            uid = body["metadata"]["uid"] if body else None
            if (earlier := watched.uids.pop(name, None)) and earlier != uid:
                del watched.seen[earlier], watched.statuses[earlier]
                self._changed(ref_of(earlier), None)
            if body and uid:
                seen = (key.digest(content_of(body)), locator_of(body))
                if watched.seen.get(uid) != seen:
                    orphaned = Hint(reason="subject changed", orphaned=True, locator=seen[1])
                    self._changed(ref_of(uid), orphaned if is_orphaning(body) else None)
                slots = slots_of(status_of(body))
                if watched.statuses.get(uid, slots) != slots:
                    self._status_changed(ref_of(uid))
                watched.uids[name], watched.seen[uid], watched.statuses[uid] = uid, seen, slots

        def listed() -> None:
            watched.synced = True
            self._listed()

        await Watch(self._runtime.home, path, changed, selector=str(trigger.selector), listed=listed).run()
