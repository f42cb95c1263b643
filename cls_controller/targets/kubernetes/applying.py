"""Bringing one object on an API server to its manifest."""

from dataclasses import replace

from cls_controller.api.base import Json, dig
from cls_controller.api.errors import NotYet, TransientError
from cls_controller.api.inventory import Origin, Tracked
from cls_controller.api.reasons import Reason
from cls_controller.api.targets import Live, Unit
from cls_controller.kube.client import APPLY, ApiError
from cls_controller.kube.discovery import ApiResource
from cls_controller.objects import labels
from cls_controller.objects.fields import (
    MANAGER,
    SHARED_MANAGER,
    normalized,
    owned_digest,
    seen_digest,
    taken_over,
    with_live_values,
    without_ttl,
)
from cls_controller.targets.kubernetes.objects import ObjectClient
from cls_controller.targets.kubernetes.refusals import explain

ATTEMPTS = 4
"""Controllers write status all the time, so a conflict is first answered by reading again."""


def origin_for(unit: Unit, tracked: Tracked, live: Live | None) -> Origin:
    """Raises NotYet if the object is another instance's."""
    if live is None:
        return "created"
    if unit.management.ownership != "shared" and (other := labels.other_owner(live.body, unit.owner)):
        fix = "give one of them another name, or set ownership: shared on both"
        raise labels.owned_by_another(tracked.key, live.body, other, fix)
    # The same object as before keeps its origin, even if somebody has wiped its labels.
    same = tracked.uid == live.body["metadata"]["uid"]
    origin = labels.origin_of(live.body, unit.owner) or (tracked.origin if same else None)
    if not (origin or unit.management.ownership == "shared" or labels.may_adopt(live.body, unit.owner)):
        raise labels.not_adopted(tracked.key, unit.owner)
    return origin or "found"


async def apply_object(
    objects: ObjectClient, unit: Unit, document: Json, tracked: Tracked, live: Live | None
) -> tuple[Tracked, Live]:
    for _ in range(ATTEMPTS):
        try:
            return await _Application(objects, unit, document, tracked).run(live)
        except ApiError as error:
            if error.code == 404:
                objects.discovery.forget(tracked.api_version)
            if error.code != 409:
                raise explain(error, tracked.key, creating=live is None) from None
        live = await objects.read(tracked)
        if tracked.uid and tracked.uid != (live and live.body["metadata"]["uid"]):
            # A new object must be recorded before it is written.
            break
    raise NotYet(f"{tracked.key} changed while it was being applied", reason=Reason.CONFLICT)


class _Application:
    def __init__(self, objects: ObjectClient, unit: Unit, document: Json, tracked: Tracked) -> None:
        self.objects = objects
        self.unit = unit
        self.owner = unit.owner
        self.tracked = tracked
        self.shared = unit.management.ownership == "shared"
        self.manager = SHARED_MANAGER if self.shared else MANAGER
        self.manifest, _ = without_ttl(normalized(document, tracked.namespace))

    async def run(self, live: Live | None) -> tuple[Tracked, Live]:
        if live and live.body["metadata"].get("deletionTimestamp"):
            problem = f"{self.tracked.key} is being deleted, and will be made anew once it is gone"
            raise NotYet(problem, reason=Reason.TERMINATING)
        origin = origin_for(self.unit, self.tracked, live)
        manifest = (
            labels.marked_shared(self.manifest) if self.shared else labels.stamped(self.manifest, self.owner, origin)
        )
        if origin == "created" and self.unit.management.ownership == "owned":
            manifest = labels.with_owner_reference(manifest, self.owner)
        applied = self.owner.key.digest(manifest)
        owned = owned_digest(live.body, self.owner.key, self.manager) if live else ""
        if not (live and owned and (applied, owned) == (self.tracked.applied, self.tracked.owned)):
            live = await self._write(manifest, await self._taken_over(live) if live else None)
            owned = owned_digest(live.body, self.owner.key, self.manager)
        update = {
            "uid": live.body["metadata"]["uid"],
            "origin": origin,
            "applied": applied,
            "owned": owned,
            "seen": None if self.shared else seen_digest(live.body, self.owner.key, owned),
        }
        return self.tracked.model_copy(update=update), live

    async def _taken_over(self, live: Live) -> Live:
        if self.shared and labels.origin_of(live.body, self.owner):
            unmarked = {"labels": {**dict.fromkeys(labels.marks_on(live.body)), labels.SHARED: "true"}}
            return await self.objects.patch(self.tracked, live, {"metadata": unmarked})
        if labels.is_inherited(live.body, self.owner) and (entries := taken_over(live.body)):
            return await self.objects.patch(self.tracked, live, {"metadata": {"managedFields": entries}})
        return live

    async def _write(self, manifest: Json, live: Live | None) -> Live:
        # No stored object has version 1, so the server creates an absent one and refuses to touch one that exists.
        # An update needs the UID too: with the version alone, it would bring a deleted object back.
        guard = {"resourceVersion": "1"}
        if live:
            guard = {key: live.body["metadata"][key] for key in ("uid", "resourceVersion")}
            manifest = with_live_values(manifest, live.body, self.unit.management.ignore_fields, self.manager)
        tracked = self.tracked
        body = await self.objects.client.request(
            "PATCH",
            ApiResource(tracked.api_version, tracked.kind, tracked.plural).path(tracked.namespace, tracked.name),
            {**manifest, "metadata": {**manifest["metadata"], **guard}},
            query={"fieldManager": self.manager, "force": "true", **self.objects.write_options},
            content_type=APPLY,
        )
        if not dig(body, "metadata", "uid"):
            raise TransientError(f"the API server's answer for {tracked.key} is not an object", reason=Reason.API_ERROR)
        if live:
            return replace(live, body=body)
        resource = await self.objects.discovery.find(tracked.api_version, tracked.kind)
        return Live(body, resource is not None and resource.has_status)
