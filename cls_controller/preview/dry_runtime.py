"""A runtime that reads the world and writes only to memory, so that the ordinary steps make a preview."""

import json
import secrets
from collections.abc import AsyncIterator, Collection, Mapping
from dataclasses import dataclass, replace

from cls_controller.api.base import Json
from cls_controller.api.config import Config
from cls_controller.api.digests import InstallationKey
from cls_controller.api.instance import Instance
from cls_controller.api.inventory import ObjectKey, Receipt
from cls_controller.api.refs import InstanceRef, SubjectRef
from cls_controller.api.reports import Report
from cls_controller.api.subjects import Gone, Listed, Missing, Present, SubjectKind
from cls_controller.api.targets import (
    Answer,
    Change,
    Feed,
    Inherited,
    Observed,
    Owner,
    Previewed,
    Query,
    Removal,
    Target,
    Targets,
    Unit,
)
from cls_controller.api.triggers import Trigger
from cls_controller.configs.program import Program
from cls_controller.objects import labels
from cls_controller.objects.manifests import holds_others
from cls_controller.reconcile.memo import Memo
from cls_controller.reconcile.runtime import Runtime
from cls_controller.store.configs import Configs, Revisions
from cls_controller.store.instances import Instances
from cls_controller.store.key import KeyStore


class DryKeys(KeyStore):
    """Where the first pass would generate the key, this makes one up."""

    _made_up = InstallationKey(secrets.token_bytes(32))

    async def _generate(self) -> InstallationKey:
        if await self._instances.any_exist():
            raise self._lost("is missing")
        return self._made_up


class DryInstances(Instances):
    """Holds one instance. Its neighbours can be read, and writes to them go nowhere."""

    def __init__(self, instance: Instance, real: Instances) -> None:
        self.instance = instance.model_copy(deep=True)
        self.deleted = False
        self._asker = instance
        self._real = real

    async def get(self, ref: InstanceRef) -> Instance | None:
        return self.instance.model_copy(deep=True)

    async def namesakes(self, instance: Instance) -> list[Instance]:
        return await self._real.namesakes(instance.model_copy(update={"metadata": self._asker.metadata}))

    async def around(
        self, instance: Instance, clusters: Collection[str], container: ObjectKey, *, holders_only: bool = False
    ) -> list[Instance]:
        return await self._real.around(self._asker, clusters, container, holders_only=holders_only)

    async def names_of_cluster(self, cluster: str) -> list[str]:
        return await self._real.names_of_cluster(cluster)

    async def save(self, instance: Instance) -> None:
        if instance.ref == self.instance.ref:
            instance.metadata = {"resourceVersion": "dry", **instance.metadata}
            self.instance = instance.model_copy(deep=True)

    async def ask_for_pass(self, instance: Instance) -> None: ...

    async def delete(self, instance: Instance) -> None:
        self.deleted |= instance.ref == self.instance.ref


class _Configs(Configs):
    def __init__(self, name: str, config: Config | None, stored: Configs) -> None:
        self._name = name
        self._config = config
        self._stored = stored

    async def get(self, name: str) -> Config | None:
        return self._config if name == self._name else await self._stored.get(name)


class _Revisions(Revisions):
    def __init__(self, stored: Revisions, unstored: Mapping[str, Program]) -> None:
        self._stored = stored
        self._unstored = unstored

    async def program(self, name: str) -> Program:
        return self._unstored.get(name) or await self._stored.program(name)

    def all(self, config: str = "") -> AsyncIterator[Json]:
        return self._stored.all(config)


class _Subjects:
    def __init__(self, inner: SubjectKind, seen: list[Present]) -> None:
        self._inner = inner
        self._seen = seen

    async def read(self, instance: Instance, controller: str) -> Present | Missing | Gone:
        reading = await self._inner.read(instance, controller)
        if isinstance(reading, Present):
            self._seen.append(reading)
        return reading

    def known(self, trigger: Trigger) -> AsyncIterator[Listed]:
        return self._inner.known(trigger)

    async def report(self, instance: Instance, controller: str, report: Report) -> None: ...

    async def announce(self, instance: Instance) -> None: ...

    async def hold(self, instance: Instance, held: bool) -> None: ...

    async def let_go(self, instance: Instance) -> None: ...

    async def withdraw(self, instance: Instance) -> None: ...


class _Target:
    """Turns each write into changes. They stand in for the writes in what follows."""

    def __init__(self, inner: Target, changes: dict[ObjectKey, Change]) -> None:
        self._inner = inner
        self._changes = changes

    async def prepare(self, unit: Unit, last: Receipt | None) -> Observed:
        return await self._inner.prepare(self._foreseeing(unit), last)

    async def apply(self, unit: Unit, prepared: Observed) -> Observed:
        gone = {key: each for key, each in self._changes.items() if each.action == "delete"}
        live = {key: each for key, each in prepared.live.items() if key not in gone}
        previewed = await self.preview(unit, replace(prepared, live=live))
        for change in previewed.changes:
            if earlier := gone.get(change.key):
                self._changes[change.key] = replace(change, action="replace", before=earlier.before, partial=True)
            else:
                self._changes[change.key] = change
        return previewed.observed

    async def preview(self, unit: Unit, prepared: Observed) -> Previewed:
        return await self._inner.preview(self._foreseeing(unit), prepared)

    async def seal(self, owner: Owner, observed: Observed) -> Observed:
        return observed

    async def remove(
        self, owner: Owner, receipt: Receipt, delete: Collection[ObjectKey], release: Collection[ObjectKey]
    ) -> Removal:
        leaving = {
            each.key: each.model_copy(update={"dropped": each.dropped or "unwanted"})
            for each in receipt.objects
            if each.key in delete or each.key in release
        }
        observed = await self.observe(owner, receipt.model_copy(update={"objects": list(leaving.values())}))
        for key, live in observed.live.items():
            if labels.is_proven(live.body, owner, leaving[key].uid):
                doomed = key in delete and labels.is_deletable(live.body, owner)
                self._changes[key] = Change("delete" if doomed else "release", key, live.body)
        return Removal(list(leaving))

    async def relabel(self, owner: Owner, receipt: Receipt, changes: Mapping[str, str | None]) -> None:
        await self.remove(owner, receipt, (), [tracked.key for tracked in receipt.objects])

    async def search(self, query: Query) -> Answer | None:
        return await self._inner.search(query)

    async def identity(self) -> str:
        return await self._inner.identity()

    async def observe(self, owner: Owner, receipt: Receipt) -> Observed:
        return await self._inner.observe(owner, receipt)

    async def inherited(self, controller: str, api_version: str, kind: str) -> Mapping[SubjectRef, list[Inherited]]:
        return await self._inner.inherited(controller, api_version, kind)

    async def follow(self, api_version: str, plural: str, controller: str, key: InstallationKey, feed: Feed) -> None:
        await self._inner.follow(api_version, plural, controller, key, feed)

    async def look_up(self, query: Query) -> Answer:
        return await self._inner.look_up(query)

    def _foreseeing(self, unit: Unit) -> Unit:
        holders = [each.after for key, each in self._changes.items() if each.after and holds_others(key[:2])]
        return replace(unit, foreseen=holders)


class DryTargets:
    def __init__(self, inner: Targets) -> None:
        self._inner = inner
        self._changes: dict[str, dict[ObjectKey, Change]] = {}

    @property
    def changes(self) -> list[Change]:
        return [change for each in self._changes.values() for change in each.values()]

    async def get(self, address: Json) -> Target:
        changes = self._changes.setdefault(json.dumps(address, sort_keys=True), {})
        return _Target(await self._inner.get(address), changes)


@dataclass(frozen=True)
class Dry:
    """For one pass of one instance."""

    runtime: Runtime
    instances: DryInstances
    targets: DryTargets
    subjects_seen: list[Present]


def dry_runtime(real: Runtime, instance: Instance, config: Config | None, unstored: Mapping[str, Program]) -> Dry:
    """The stand-in stores have no client, so a write that they do not know of fails rather than goes through."""
    instances, targets = DryInstances(instance, real.instances), DryTargets(real.targets)
    seen: list[Present] = []
    runtime = replace(
        real,
        settings=real.settings.model_copy(update={"observe_only": False}),
        configs=_Configs(instance.spec.config, config, real.configs),
        revisions=_Revisions(real.revisions, unstored),
        instances=instances,
        subjects={name: _Subjects(kind, seen) for name, kind in real.subjects.items()},
        targets=targets,
        memo=Memo(1),
    )
    return Dry(runtime, instances, targets, seen)
