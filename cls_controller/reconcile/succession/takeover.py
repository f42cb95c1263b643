"""Recording objects that are an instance's by their labels alone: the original controller's, and a lost record's."""

from collections.abc import Iterable

from cls_controller.api.base import Json
from cls_controller.api.config import Management
from cls_controller.api.inventory import Entry
from cls_controller.api.targets import Inherited, Query, Target
from cls_controller.api.triggers import BACKEND_KINDS
from cls_controller.objects import labels
from cls_controller.objects.recognizing import as_inherited
from cls_controller.reconcile.record import Record

Kinds = Iterable[tuple[str, str]]


async def made_by_original(record: Record, target: Target, kinds: Kinds) -> list[Inherited]:
    return [
        each
        for api_version, kind in dict.fromkeys(kinds if record.ref.subject.kind in BACKEND_KINDS else ())
        for each in (await target.inherited(record.controller, api_version, kind)).get(record.ref.subject, [])
    ]


async def stamped(record: Record, target: Target, kinds: Kinds) -> list[tuple[Inherited, Json]]:
    """The objects that bear this instance's stamp, each with its metadata."""
    found = []
    for api_version, kind in dict.fromkeys(kinds):
        if answer := await target.search(
            Query(api_version, kind, "", selector=f"{labels.INSTANCE}={record.ref.stamp}")
        ):
            found += [
                (as_inherited(record.ref.subject, api_version, kind, answer.plural, body), body)
                for body in answer.objects
                if not labels.is_derived(body)
            ]
    return found


def record_unclaimed(record: Record, place: Entry, found: list[Inherited], management: Management) -> None:
    """Those that no resource comes to claim stay until their subject is deleted."""
    objects = [each.tracked for each in found]
    if management.ownership != "owned":
        # Nothing says which resource made them, so all of this kind are kept.
        objects = [tracked.model_copy(update={"origin": "found"}) for tracked in objects]
        record.inventory.forget(place, {tracked.key for tracked in objects})
    record.inventory.add([place.holding(objects)])
