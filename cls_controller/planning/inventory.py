"""Keeping the inventory: what is wanted, what is dropped, and what may be deleted in which order.

Every function returns a new list. An object leaves it only through `forget` and `hand_over`.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cls_controller.api.config import Management
from cls_controller.api.inventory import DropCause, Entry, ObjectKey, Receipt, Tracked
from cls_controller.planning.manifests import holds, holds_others

Inventory = Sequence[Entry]


def same_unit(one: Entry, other: Entry) -> bool:
    return (one.resource, one.version, one.target, one.receipt.cluster) == (
        other.resource,
        other.version,
        other.target,
        other.receipt.cluster,
    )


def object_count(inventory: Inventory) -> int:
    return sum(len(entry.receipt.objects) for entry in inventory)


def find(inventory: Inventory, like: Entry) -> Entry | None:
    return next((entry for entry in inventory if same_unit(entry, like)), None)


def current(inventory: Inventory, resource: str, version: int) -> Entry | None:
    """The unit that `resources.<name>` shows."""
    return next(
        (each for each in inventory if (each.resource, each.version) == (resource, version) and each.wanted),
        None,
    )


def record(inventory: Inventory, fresh: Entry) -> list[Entry]:
    """Make `fresh` its resource's current unit.

    What the resource had before and lacks now stays, marked as dropped. Earlier versions stay as history.
    """
    result: list[Entry] = []
    placed = False
    for entry in inventory:
        if same_unit(entry, fresh):
            keys = {tracked.key for tracked in fresh.receipt.objects}
            left = [each for each in _dropped(entry, fresh.revision).receipt.objects if each.key not in keys]
            result.append(fresh.holding([*fresh.receipt.objects, *left]))
            placed = True
        elif entry.resource != fresh.resource:
            result.append(entry)
        elif 0 < entry.version < fresh.version:
            result.append(_each(entry, lambda tracked: tracked.model_copy(update={"seen": None})))
        else:
            result.append(_dropped(entry, fresh.revision))
    if not placed:
        last = max(
            (index for index, entry in enumerate(result) if entry.resource == fresh.resource),
            default=len(result),
        )
        result.insert(last + 1, fresh)
    return _without_empty(result)


def refresh(inventory: Inventory, entry: Entry, receipt: Receipt) -> list[Entry]:
    """Take in what a target has just seen of some of a unit's objects."""
    seen = {tracked.key: tracked for tracked in receipt.objects}
    return [
        _each(each, lambda tracked: seen.get(tracked.key, tracked)) if same_unit(each, entry) else each
        for each in inventory
    ]


def drop(inventory: Inventory, unwanted: Callable[[Entry], bool], revision: str) -> list[Entry]:
    return [_dropped(entry, revision) if unwanted(entry) else entry for entry in inventory]


def _dropped(entry: Entry, revision: str) -> Entry:
    # Without a source's version, as when `when` is false, only the config's revision can be compared.
    cause: DropCause = "subject" if revision in (entry.revision, entry.revision.partition("+")[0]) else "edit"
    return _each(entry, lambda each: each if each.dropped else each.model_copy(update={"dropped": cause, "seen": None}))


def drop_objects(inventory: Inventory, unit: Entry, keys: Collection[ObjectKey], revision: str) -> list[Entry]:
    marked = [each for each in _dropped(unit, revision).receipt.objects if each.key in keys]
    return refresh(inventory, unit, unit.holding(marked).receipt)


def under_policies(inventory: Inventory, policies: Mapping[str, Management]) -> list[Entry]:
    """What the config now says about deleting counts, even for a unit that it no longer applies."""
    return [
        entry.model_copy(update={"ownership": policy.ownership, "prune": policy.prune})
        if (policy := policies.get(entry.resource))
        else entry
        for entry in inventory
    ]


def with_inherited(inventory: Inventory, place: Entry, found: Iterable[Tracked]) -> list[Entry]:
    """Record the original's objects. Those that no resource comes to claim stay until their subject is deleted."""
    known = {identity for entry in inventory for each in entry.receipt.objects for identity in _identities(entry, each)}
    new = {each.key: each for each in found if known.isdisjoint(_identities(place, each))}
    if not new:
        return list(inventory)
    before = find(inventory, place) or place
    return [
        *(entry for entry in inventory if entry is not before),
        before.holding([*before.receipt.objects, *new.values()]),
    ]


def beyond_history(inventory: Inventory, resource: str, latest: int, keep: int) -> Callable[[Entry], bool]:
    earlier = sorted(each.version for each in inventory if each.resource == resource and 0 < each.version < latest)
    doomed = set(earlier[: max(0, len(earlier) - keep + 1)])
    return lambda entry: entry.resource == resource and entry.version in doomed


def in_order(inventory: Inventory, resources: Sequence[str]) -> list[Entry]:
    """As the config applies them. Units that it no longer names come last, so they are deleted first."""
    position = {name: index for index, name in enumerate(resources)}
    return sorted(inventory, key=lambda entry: position.get(entry.resource, len(position)))


def hand_over(inventory: Inventory, holder: Entry) -> list[Entry]:
    """Forget other claims on the objects that `holder` wants. One object can be under two names or two targets."""
    held = claims(holder)

    def kept(entry: Entry) -> list[Tracked]:
        own = same_unit(entry, holder)
        # A bundle would go on applying what we forgot. It must be told to let go, unless another bundle took over.
        must_let_go = entry.receipt.handle and not holder.receipt.handle
        objects = []
        for each in entry.receipt.objects:
            if (own and not each.dropped) or held.isdisjoint(_identities(entry, each)):
                objects.append(each)
            elif must_let_go:
                objects.append(each.model_copy(update={"origin": "found", "dropped": "edit", "seen": None}))
        return objects

    return _without_empty([entry.holding(kept(entry)) for entry in inventory])


def claims(entry: Entry) -> set[object]:
    return {identity for tracked in entry.wanted for identity in _identities(entry, tracked)}


def _identities(entry: Entry, tracked: Tracked) -> Iterator[object]:
    yield entry.receipt.cluster, tracked.key
    if tracked.uid:
        yield tracked.uid


def may_delete(entry: Entry, tracked: Tracked) -> bool:
    return entry.ownership == "owned" and tracked.origin == "created" and not tracked.pinned


def pin_holders(inventory: Inventory, leaving: Callable[[Tracked], bool]) -> list[Entry]:
    """Keep for good each Namespace and CRD that holds something we may not delete, once either of them leaves."""
    kept = [each for entry in inventory for each in entry.receipt.objects if each.uid and not may_delete(entry, each)]

    def pinned(tracked: Tracked) -> Tracked:
        needed = holds_others(tracked.key[:2]) and any(
            holds(tracked.key, other.key) and (leaving(tracked) or leaving(other)) for other in kept
        )
        return tracked.model_copy(update={"pinned": True}) if needed else tracked

    return [_each(entry, pinned) for entry in inventory]


@dataclass(frozen=True)
class Batch:
    """Objects of one unit that leave together. Each batch is gone before the next begins."""

    entry: Entry
    objects: Sequence[Tracked]

    @property
    def delete(self) -> list[ObjectKey]:
        return [tracked.key for tracked in self.objects if may_delete(self.entry, tracked)]

    @property
    def release(self) -> list[ObjectKey]:
        return [tracked.key for tracked in self.objects if not may_delete(self.entry, tracked)]

    @property
    def receipt(self) -> Receipt:
        return self.entry.holding(list(self.objects)).receipt


def batches(inventory: Inventory, leaving: Callable[[Tracked], bool]) -> list[Batch]:
    """In reverse order, with Namespaces and CRDs last. One that holds an object which stays is left for later."""
    staying = [each.key for entry in inventory for each in entry.receipt.objects if not leaving(each)]

    def goes(tracked: Tracked, holders: bool) -> bool:
        if not leaving(tracked) or holds_others(tracked.key[:2]) != holders:
            return False
        return not holders or not any(holds(tracked.key, key) for key in staying)

    return [
        Batch(entry, objects)
        for holders in (False, True)
        for entry in reversed(inventory)
        if (objects := [each for each in reversed(entry.receipt.objects) if goes(each, holders)])
    ]


def forget(inventory: Inventory, entry: Entry, gone: Collection[ObjectKey]) -> list[Entry]:
    return _without_empty(
        [
            each.holding([tracked for tracked in each.receipt.objects if tracked.key not in gone])
            if same_unit(each, entry)
            else each
            for each in inventory
        ]
    )


def is_recorded(entry: Entry, stored: Inventory) -> bool:
    """Whether a crash just after writing the unit would leave a record from which cleanup can find all of it."""
    known = find(stored, entry)
    uids = (
        {tracked.key: tracked.uid for tracked in known.wanted} if known and known.ownership == entry.ownership else {}
    )
    return all(uids.get(tracked.key) in ("", tracked.uid) for tracked in entry.wanted)


def _each(entry: Entry, change: Callable[[Tracked], Tracked]) -> Entry:
    return entry.holding([change(tracked) for tracked in entry.receipt.objects])


def _without_empty(inventory: Inventory) -> list[Entry]:
    return [entry for entry in inventory if entry.receipt.objects]
