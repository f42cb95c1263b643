"""Reading a resource's live objects into the pass."""

from cls_controller.api.inventory import Entry, Version, key_of
from cls_controller.api.targets import Observed
from cls_controller.configs.program import ResourceProgram
from cls_controller.objects.readiness import READY, Health
from cls_controller.reconcile import versions
from cls_controller.reconcile.context import Context
from cls_controller.reconcile.health import resource_health, version_finish


async def read_resource(context: Context, resource: ResourceProgram) -> Observed | None:
    """A failed read raises, so that it can never be taken for absence."""
    if entry := context.record.inventory.current(resource.name):
        target = await context.runtime.targets.get(entry.target)
        observed = await target.observe(context.owner, entry.holding(entry.wanted).receipt)
        take_in_reading(context, resource, entry, observed)
        return observed
    version = context.status.versions.get(resource.name)
    context.live[resource.name] = []
    if version and version.outcome and not version.unwanted:
        context.live[resource.name], context.health[resource.name] = (
            version.remains,
            _recorded_health(version),
        )
    return None


def take_in_reading(context: Context, resource: ResourceProgram, entry: Entry, observed: Observed) -> None:
    status, name = context.status, resource.name
    context.record.inventory.refresh(entry, observed.receipt)
    objects = {tracked.key: observed.live.get(tracked.key) for tracked in observed.receipt.objects}
    context.live[name] = bodies = [live.body for live in objects.values() if live]
    context.renderer.marker.read(bodies)

    version = status.versions.get(name)
    how = version_finish(resource, objects, context.renderer, context.live) if entry.running else None
    if version and how:
        version = versions.finished(version, how, entry, bodies, context.now)
        marker, blind = context.renderer.marker, not context.knows_secrets_of(resource)
        remains_shown = [body | {"status": marker.status(body, blind=blind)} for body in version.remains]
        version = version.model_copy(update={"remains": remains_shown})
        status.versions = {**status.versions, name: version}
        context.record.inventory.note_finished(entry)

    if version and version.outcome:
        remains = {key_of(body): body for body in version.remains}
        context.live[name] = [
            live.body if live else remains[key] for key, live in objects.items() if live or key in remains
        ]
        context.health[name] = _recorded_health(version)
        return
    health = resource_health(resource, objects, context.renderer, context.live, context.now)
    if entry.running and health.state == "ready":
        health = Health("pending", f"{next(iter(objects))} has not finished")
    context.health[name] = health


def _recorded_health(version: Version) -> Health:
    return READY if version.outcome == "Succeeded" else Health("failed", version.summary)
