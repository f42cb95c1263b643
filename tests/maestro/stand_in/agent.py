"""Applies one consumer's bundles to an API server, and reports on them."""

import asyncio
import copy
import json
from collections import defaultdict
from contextlib import AsyncExitStack, suppress
from typing import Self

import aiohttp

from cls_controller.api.base import Json, dig
from cls_controller.api.inventory import group_of
from clsctl.devstack.kube_client import KubeError
from clsctl.devstack.kubernetes import Kubernetes
from tests.maestro.stand_in.feedback import feedback
from tests.maestro.stand_in.store import Store, Stored

TICK_SECONDS = 0.05
_MAX_BYTES = 500 * 1024
_MAX_FEEDBACK_BYTES = 2**20
_IDENTIFIER = ("group", "resource", "namespace", "name")


class Agent:
    """Like the real one, it first reports that it has applied, with the old feedback, and only then looks."""

    def __init__(self, store: Store, consumer: str, cluster: Kubernetes) -> None:
        self.silent = False
        """Does nothing while set."""
        self.scraping = True
        """Unset, it applies but keeps its old feedback."""
        self.lost: set[int] = set()
        """Versions that it never acts on, as can happen to the real one."""
        self._store = store
        self._consumer = consumer
        self._kube = cluster.client()
        self._owned: dict[str, dict[str, str]] = defaultdict(dict)
        """By bundle, the UIDs of its objects by path. The real agent writes owner references."""
        self._kinds: dict[tuple[str, str], Json] = {}
        store.register(consumer)

    async def __aenter__(self) -> Self:
        self._stack = AsyncExitStack()
        await self._stack.enter_async_context(self._kube)
        self._task = asyncio.create_task(self._run())
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._stack:
            self._task.cancel()
            with suppress(asyncio.CancelledError):
                await self._task

    async def _run(self) -> None:
        while True:
            for stored in list(self._store.bundles.values()):
                if stored.consumer == self._consumer and not self.silent and stored.version not in self.lost:
                    with suppress(KubeError, aiohttp.ClientError):
                        await self._serve(stored)
            await asyncio.sleep(TICK_SECONDS)

    async def _serve(self, stored: Stored) -> None:
        if stored.deleted_at:
            if await self._delete_all_but(stored, set()):
                self._store.forget(stored)
            return
        version, payload = stored.version, stored.payload
        if not payload["manifests"] or len(json.dumps(payload["manifests"], separators=(",", ":"))) > _MAX_BYTES:
            return
        status = copy.deepcopy(stored.status or {})
        entries = status.get("resourceStatus", [])
        fresh = status.get("ObservedVersion") == version
        # The real agent applies again after a failure, and every few minutes. Here a missing object is cause enough.
        if not fresh or any(_says(entry, kind) == "False" for entry in entries for kind in ("Applied", "Available")):
            before = {_identity(entry["resourceMeta"]): entry for entry in entries}
            entries = [await self._apply(stored.id, payload, manifest, before) for manifest in payload["manifests"]]
        await self._delete_all_but(stored, {_path(entry["resourceMeta"]) for entry in entries})
        for entry in entries if fresh and self.scraping else ():
            await self._look(entry, _config(payload, entry["resourceMeta"]))
        applied = all(_says(entry, "Applied") == "True" for entry in entries)
        condition = {"type": "Applied", "status": str(applied), "observedGeneration": version}
        self._store.report(stored, {"ObservedVersion": version, "conditions": [condition], "resourceStatus": entries})

    async def _apply(self, bundle: str, payload: Json, manifest: Json, before: dict[object, Json]) -> Json:
        meta = await self._locate(manifest)
        entry = before.get(_identity(meta)) or {"resourceMeta": meta, "conditions": []}
        strategy, failure = _config(payload, meta).get("updateStrategy", {}), ""
        if not meta["resource"]:
            failure = f'the server doesn\'t have a resource type "{meta["kind"]}"'
        elif strategy.get("type") != "ReadOnly":
            try:
                body = await self._kube.apply(
                    manifest, dig(strategy, "serverSideApply", "fieldManager") or "work-agent"
                )
            except KubeError as error:
                failure = error.reason
            else:
                self._owned[bundle][_path(meta)] = body["metadata"]["uid"]
                if _is_orphan(payload, meta):
                    del self._owned[bundle][_path(meta)]
        _set(entry, "Applied", not failure, failure)
        return entry

    async def _look(self, entry: Json, config: Json) -> None:
        if not entry["resourceMeta"]["resource"]:
            return
        body = await self._kube.get(_path(entry["resourceMeta"]))
        _set(entry, "Available", body is not None)
        if body:
            values, failure = feedback(body, config, _MAX_FEEDBACK_BYTES)
            entry["statusFeedback"] = {"values": values}
            _set(entry, "StatusFeedbackSynced", not failure, failure)

    async def _delete_all_but(self, stored: Stored, kept: set[str]) -> bool:
        """Returns whether they are gone. What another bundle owns too is only let go of."""
        owned = self._owned[stored.id]
        for path in owned.keys() - kept:
            shared = any(path in others for bundle, others in self._owned.items() if bundle != stored.id)
            if shared or dig(await self._kube.get(path), "metadata", "uid") != owned[path]:
                del owned[path]
            else:
                await self._kube.delete(path)
        return owned.keys() <= kept

    async def _locate(self, manifest: Json) -> Json:
        api_version, kind = manifest["apiVersion"], manifest["kind"]
        meta = {"group": group_of(api_version), "version": api_version.rpartition("/")[2], "kind": kind}
        if (api_version, kind) not in self._kinds:
            for each in (await self._kube.get(_root(meta)) or {}).get("resources", []):
                self._kinds.setdefault((api_version, each["kind"]), each)
        served = self._kinds.get((api_version, kind), {"name": "", "namespaced": True})
        namespace = manifest["metadata"].get("namespace", "") if served["namespaced"] else ""
        return {**meta, "resource": served["name"], "namespace": namespace, "name": manifest["metadata"]["name"]}


def _root(meta: Json) -> str:
    return f"/apis/{meta['group']}/{meta['version']}" if meta["group"] else f"/api/{meta['version']}"


def _path(meta: Json) -> str:
    scope = f"/namespaces/{meta['namespace']}" if meta["namespace"] else ""
    return f"{_root(meta)}{scope}/{meta['resource']}/{meta['name']}"


def _identity(meta: Json) -> object:
    return tuple(meta.get(part, "") for part in _IDENTIFIER)


def _config(payload: Json, meta: Json) -> Json:
    configs: list[Json] = payload.get("manifestConfigs") or []
    return next((each for each in configs if _identity(each["resourceIdentifier"]) == _identity(meta)), {})


def _is_orphan(payload: Json, meta: Json) -> bool:
    rules = dig(payload, "deleteOption", "selectivelyOrphans", "orphaningRules") or []
    return dig(payload, "deleteOption", "propagationPolicy") == "Orphan" or _identity(meta) in map(_identity, rules)


def _says(entry: Json, kind: str) -> str | None:
    return next((each["status"] for each in entry["conditions"] if each["type"] == kind), None)


def _set(entry: Json, kind: str, holds: bool, message: str = "") -> None:
    conditions = {each["type"]: each for each in entry["conditions"]}
    conditions[kind] = {"type": kind, "status": str(holds), "message": message}
    entry["conditions"] = list(conditions.values())
