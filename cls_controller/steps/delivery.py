"""Delivering one unit: record it, then write it."""

from dataclasses import dataclass, replace

from cls_controller.api.base import Json
from cls_controller.api.errors import PermanentError
from cls_controller.api.inventory import MAX_OBJECTS, Entry, Receipt
from cls_controller.api.targets import Observed, Target, Unit, target_changed
from cls_controller.planning import inventory
from cls_controller.planning.program import ResourceProgram
from cls_controller.steps.context import Context
from cls_controller.steps.reading import take_in_reading


@dataclass(frozen=True)
class Destination:
    target: Target
    place: Entry
    """An entry with no resource and no objects: only where they go."""


@dataclass(frozen=True)
class Prepared:
    target: Target
    unit: Unit
    entry: Entry
    observed: Observed


async def destination_of(context: Context, resource: ResourceProgram) -> Destination:
    record = context.record
    address = context.renderer.address(resource, context.live, record.ref.namespace)
    await context.reads.note_secret(address)
    target = await context.runtime.targets.get(address)
    cluster = await target.identity()
    # Making everything anew wherever a Secret now leads could be a disaster, so that takes a person's word.
    if left := [each for each in record.status.inventory if each.target == address and each.receipt.cluster != cluster]:
        if not record.spec.abandon:
            raise target_changed()
        record.status.inventory = [each for each in record.status.inventory if each not in left]
        record.spec.abandon = False
    return Destination(target, Entry(target=address, receipt=Receipt(cluster=cluster)))


def entry_for(context: Context, resource: ResourceProgram, destination: Destination, version: int) -> Entry:
    update = {
        "resource": resource.name,
        "version": version,
        "revision": context.revision_of(resource.name),
        "ownership": resource.management.ownership,
        "prune": resource.management.prune,
    }
    return destination.place.model_copy(update=update)


async def prepare(
    context: Context,
    resource: ResourceProgram,
    destination: Destination,
    manifests: list[Json],
    version: int = 0,
) -> Prepared:
    """Only reads."""
    entry = entry_for(context, resource, destination, version)
    last = inventory.find(context.status.inventory, entry)
    # An owner reference cannot point to another cluster.
    owner = replace(context.owner, reference=None) if entry.target else context.owner
    unit = Unit(owner, manifests, context.namespace, resource.management)
    observed = await destination.target.prepare(unit, last.receipt if last else None)
    return Prepared(destination.target, unit, entry.model_copy(update={"receipt": observed.receipt}), observed)


def intend(context: Context, entry: Entry) -> None:
    recorded = inventory.record(context.status.inventory, entry)
    if inventory.object_count(recorded) > MAX_OBJECTS:
        problem = f"the instance would hold more than {MAX_OBJECTS} objects"
        raise PermanentError(problem, fix="split the config", reason="TooManyObjects")
    context.status.inventory = recorded


async def store_first(context: Context, entry: Entry) -> None:
    """No crash may lose an object, or the name, timestamp or outcome that went into it."""
    record, status = context.record, context.status
    stored = record.stored_status
    same_inputs = (stored.versions, stored.timestamps) == (status.versions, status.timestamps)
    if not (same_inputs and inventory.is_recorded(entry, stored.inventory)):
        await record.save()
    if not context.held:
        await record.kind.hold(record.instance, True)
        context.held = True


async def deliver(context: Context, resource: ResourceProgram, prepared: Prepared) -> Observed:
    intend(context, prepared.entry)
    await store_first(context, prepared.entry)
    observed = await prepared.target.apply(prepared.unit, prepared.observed)
    entry = prepared.entry.model_copy(update={"receipt": observed.receipt})
    context.status.inventory = inventory.hand_over(inventory.record(context.status.inventory, entry), entry)
    take_in_reading(context, resource, entry, observed)
    return observed
