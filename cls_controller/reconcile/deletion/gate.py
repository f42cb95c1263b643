"""The gate that every deletion passes: what becomes of an object that leaves the inventory."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from cls_controller.api.base import Json, dig
from cls_controller.api.config import PrunePolicy
from cls_controller.api.digests import digest
from cls_controller.api.instance import Ending
from cls_controller.api.inventory import EVERY_RESOURCE, Entry, Inputs, Receipt, Tracked
from cls_controller.configs.inputs import SUBJECT, changes_between
from cls_controller.objects.fields import MANAGER
from cls_controller.objects.inventory import Inventory, may_delete
from cls_controller.objects.manifests import stores_data
from cls_controller.objects.secrets import is_secret


class Fate(Enum):
    DELETE = auto()
    RELEASE = auto()
    """It stays, and is no longer ours."""
    HOLD = auto()
    """A person must approve first."""
    WAIT = auto()
    """Its successor is not ready, or another config of the subject has yet to clean up in it."""
    HAND_OVER = auto()
    """Another instance still uses it, and deletes it in its turn."""


@dataclass(frozen=True)
class Cause:
    """Why objects leave, and the evidence for it."""

    ending: Ending | None = None
    """Set if the whole instance ends."""
    inputs: Mapping[str, Inputs] = field(default_factory=dict)
    """By resource, as they are now."""
    emptied: Sequence[str] = ()
    """Looked-up inputs that have vanished or emptied."""
    approved: Collection[str] = ()
    unready: Collection[str] = ()
    """The resources that are not ready."""
    disposable: bool = False
    """They are hooks without data, which their policy deletes or whose names are needed again."""


@dataclass(frozen=True)
class Findings:
    """What a look at the object and its surroundings has shown."""

    uid: str = ""
    """Empty if it is gone or going, so that there is nothing left to protect."""
    holds_data: bool = False
    holds_kept: bool = False
    """Something in it must never be deleted by us."""
    awaits: str = ""
    """The config of the same subject whose objects in it must go first."""
    has_heir: bool = False


@dataclass(frozen=True)
class Doubt:
    why: str
    any_kind: bool = False
    """It holds back even an object without data."""


def decide(entry: Entry, tracked: Tracked, cause: Cause, findings: Findings) -> Fate:
    if cause.ending == "orphaned" or not may_delete(entry, tracked):
        return Fate.RELEASE
    if findings.holds_kept:
        return Fate.HAND_OVER if findings.has_heir else Fate.RELEASE
    if findings.awaits and not cause.ending:
        # An approval would be spent on a deletion that cannot happen yet, and then be asked for again.
        return Fate.WAIT
    doubt = doubt_about(entry, tracked, cause)
    at_risk = doubt and findings.uid and (doubt.any_kind or findings.holds_data)
    if at_risk and approval_for(tracked, findings) not in cause.approved:
        return Fate.HOLD
    # An approved deletion does not wait for a successor, which may need the old object gone.
    if findings.awaits or (not at_risk and awaits_successor(tracked, cause)):
        return Fate.WAIT
    return Fate.HAND_OVER if findings.has_heir else Fate.DELETE


def awaits_successor(tracked: Tracked, cause: Cause) -> bool:
    return any(name in tracked.replaced_by or EVERY_RESOURCE in tracked.replaced_by for name in cause.unready)


def doubt_about(entry: Entry, tracked: Tracked, cause: Cause) -> Doubt | None:
    """None if the subject itself asks for the deletion, or if a person or the config has allowed it."""
    if cause.ending in ("deleted", "approved") or entry.prune == "auto" or cause.disposable:
        return None
    if entry.prune == "approve":
        return Doubt("the resource has `prune: approve`", any_kind=True)
    if cause.ending == "deselected":
        return None
    if cause.ending:
        return Doubt("the config is deleted" if cause.ending == "configDeleted" else "nobody saw the subject deleted")
    if cause.emptied:
        return Doubt(f"{cause.emptied[0]} has vanished or emptied", any_kind=True)
    if entry.resource not in cause.inputs:
        return Doubt("the config no longer has the resource")
    if not tracked.inputs:
        return Doubt("it is not known that the subject asked for it")
    changes = changes_between(tracked.inputs, cause.inputs[entry.resource])
    if changes == [SUBJECT]:
        return None
    others = [each for each in changes if each != SUBJECT]
    return Doubt(f"{others[0]} has changed" if others else "the subject has not asked for it")


def doubt_about_resource(name: str, prune: PrunePolicy | None, inventory: Inventory, cause: Cause) -> Doubt | None:
    """For a teardown, which can destroy as much as deleting its resource's data would."""
    inputs = (each.inputs for entry in inventory.of(name) if not entry.hook for each in entry.receipt.objects)
    whole = Tracked(api_version="", kind="", plural="", name=name, inputs=next(filter(None, inputs), None))
    return doubt_about(Entry(resource=name, prune=prune, receipt=Receipt()), whole, cause)


def approval_for(tracked: Tracked, findings: Findings) -> str:
    return digest([tracked.key, findings.uid])


def holds_data(body: Json) -> bool:
    """As far as the object itself shows. A finalizer means that something else is torn down with it."""
    metadata = body["metadata"]
    filled_by_others = is_secret(body) and any(
        each.get("manager") != MANAGER and dig(each, "fieldsV1", "f:data") for each in metadata.get("managedFields", ())
    )
    return stores_data(body) or bool(metadata.get("finalizers")) or filled_by_others
