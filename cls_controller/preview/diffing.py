"""What a candidate config would do to the whole fleet. Nothing is written."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace

from cls_controller.api.base import Json
from cls_controller.api.config import Config, ConfigStatus
from cls_controller.api.digests import InstallationKey
from cls_controller.api.errors import Interruption
from cls_controller.api.instance import Instance
from cls_controller.api.passes import Hint, Inbox
from cls_controller.api.previews import Preview
from cls_controller.api.refs import InstanceRef
from cls_controller.api.triggers import Trigger
from cls_controller.configs.compiling import compile_config
from cls_controller.configs.program import Program
from cls_controller.fleet.accepting import revision_of
from cls_controller.preview.dry_pass import dry_pass
from cls_controller.preview.grouping import Group, Member, grouped
from cls_controller.reconcile.runtime import Runtime
from cls_controller.store.configs import Revisions
from cls_controller.store.key import KeyStore

ATTEMPTS = 3


@dataclass(frozen=True)
class FleetDiff:
    groups: list[Group]
    caveats: list[str]


async def diff_fleet(
    runtime: Runtime,
    name: str,
    spec: Json,
    *,
    concurrency: int = 8,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> FleetDiff:
    """Raises InvalidConfig for an edit that the controller would refuse."""
    settings = runtime.settings
    stored = await runtime.configs.get(name)
    config = Config(metadata={"name": name}, spec=spec, status=stored.status if stored else ConfigStatus())
    revision = revision_of(config, settings.cincinnati_base_url)
    trigger = Trigger.model_validate(revision.spec["trigger"])
    config.status = ConfigStatus(revision=revision.name, trigger=trigger.subject_kind, subjects=trigger)
    candidate = compile_config(revision.spec)

    class WithCandidate(Revisions):
        async def program(self, name: str) -> Program:
            return candidate if name == revision.name else await super().program(name)

    # Where the first pass would generate the installation key, a diff uses one that is never saved.
    unsaved = InstallationKey(secrets.token_bytes(32))
    keys = KeyStore(runtime.home, settings.config_namespace, runtime.instances, unsaved)
    runtime = replace(runtime, keys=keys, revisions=WithCandidate(runtime.home, settings.config_namespace))

    fleet = {each.spec.subject: (each, Hint()) async for each in runtime.instances.all(config=name)}
    paused = sum(instance.spec.paused for instance, _ in fleet.values())
    async for listed in runtime.subject_kind(trigger.subject_kind).known(trigger):
        ref = InstanceRef(namespace=settings.config_namespace, config=name, subject=listed.subject)
        hint = Hint(locator=listed.locator, organization=listed.organization)
        fleet.setdefault(listed.subject, (Instance.new(ref), hint))

    async def preview(instance: Instance, hint: Hint, attempt: int = 1) -> Member:
        try:
            return (await dry_pass(runtime, instance, config, Inbox(hint=hint))).member
        except Interruption as error:
            if attempt < ATTEMPTS:
                await asyncio.sleep(attempt / 2)
                return await preview(instance, hint, attempt + 1)
            subject = instance.spec.subject
            failure = Preview(error=str(error), reason=error.reason)
            return Member(subject, instance.spec.subject_name or subject.id, failure)

    members: list[Member] = []
    queue = iter(fleet.values())

    async def work() -> None:
        for instance, hint in queue:
            members.append(await preview(instance, hint))
            progress(len(members), len(fleet))

    progress(0, len(fleet))
    await asyncio.gather(*(work() for _ in range(concurrency)))
    caveats = {
        "there is no such config yet, so this is all that it would do": not stored,
        "the config is paused, so this would happen only once it is resumed": config.paused,
        "the config only observes, so this would happen only once it enforces": config.observes,
        f"paused instances ({paused}) are shown as if they were resumed": paused,
        "node pools cannot be listed, so only those with an instance are shown": trigger.subject_kind == "nodepool",
    }
    return FleetDiff(grouped(members), [text for text, applies in caveats.items() if applies])
