"""The source of wakes for Kubernetes subjects: one watch for each config that has such a trigger."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from cls_controller.api.base import Json
from cls_controller.api.digests import InstallationKey
from cls_controller.api.passes import Hint
from cls_controller.api.refs import InstanceRef, Locator, SubjectRef
from cls_controller.api.triggers import Trigger
from cls_controller.kube.watch import Name, Watch
from cls_controller.reconcile.runtime import Runtime
from cls_controller.subjects.kubernetes.shapes import content_of, is_orphaning, locator_of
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


class SubjectWatches:
    def __init__(
        self,
        runtime: Runtime,
        tasks: asyncio.TaskGroup,
        changed: Callable[[InstanceRef, Hint | None], None],
        listed: Callable[[], None],
    ) -> None:
        self._runtime = runtime
        self._tasks = tasks
        self._changed = changed
        self._listed = listed
        self._watched: dict[str, _Watched] = {}

    def seen(self, ref: InstanceRef) -> tuple[str, Locator | None] | None:
        """A digest, empty if the subject is gone or not selected; None while we do not know."""
        watched = self._watched.get(ref.config)
        if not watched or watched.trigger.kind != ref.subject.kind:
            return None
        return watched.seen.get(ref.subject.id, ("", None) if watched.synced else None)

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
        watched.synced, watched.uids, watched.seen = False, {}, {}

        def tell(uid: str, news: Hint | None = None) -> None:
            subject = SubjectRef(kind=trigger.kind, id=uid)
            self._changed(
                InstanceRef(namespace=self._runtime.settings.config_namespace, config=config, subject=subject), news
            )

        def changed(name: Name, body: Json | None) -> None:
            uid = body["metadata"]["uid"] if body else None
            if (earlier := watched.uids.pop(name, None)) and earlier != uid:
                del watched.seen[earlier]
                tell(earlier)
            if body and uid:
                seen = (key.digest(content_of(body)), locator_of(body))
                if watched.seen.get(uid) != seen:
                    orphaned = Hint(reason="subject changed", orphaned=True, locator=seen[1])
                    tell(uid, orphaned if is_orphaning(body) else None)
                watched.uids[name], watched.seen[uid] = uid, seen

        def listed() -> None:
            watched.synced = True
            self._listed()

        await Watch(self._runtime.home, path, changed, selector=str(trigger.selector), listed=listed).run()
