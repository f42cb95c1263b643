"""Rebuilding a lost instance from its objects' labels, before its resources are applied."""

from contextlib import suppress

from cls_controller.api.base import Json
from cls_controller.api.draws import Draws
from cls_controller.api.errors import Interruption, NotYet, PermanentError
from cls_controller.api.instance import Instance
from cls_controller.api.reasons import Reason
from cls_controller.api.refs import InstanceRef
from cls_controller.api.targets import Inherited, OwnedByAnother
from cls_controller.configs.program import ResourceProgram
from cls_controller.reconcile.context import Context
from cls_controller.reconcile.delivery import destination_of
from cls_controller.reconcile.record import Record
from cls_controller.reconcile.succession.inheriting import noted_draws
from cls_controller.reconcile.succession.places import Kinds, guessed_places, rendered_places
from cls_controller.reconcile.succession.takeover import record_unclaimed, stamped


async def rebuild(context: Context) -> None:
    """By the kinds that the templates spell out, so that it also finds what they do not render just now."""
    for resource in context.program.resources if context.may_be_lost else ():
        # A resource whose target cannot be worked out yet is looked for in its turn.
        with suppress(NotYet, PermanentError):
            await rediscover(context, resource, guessed_places(context.record, resource.spec.template or ""))


async def succeed_lost_instance(context: Context, rival: OwnedByAnother) -> None:
    """If the owner's config is gone as well as its instance, no pass will rebuild it. So its successor does."""
    record, status = context.record, context.status
    if context.runtime.looks_ahead or (status.draws and status.draws.origin):
        return
    if not (lost := await _lost_owner(record, rival)):
        return
    bodies: list[Json] = []
    for resource in context.program.resources:
        rendered = rendered_places(context.rendered.get(resource.name, ()), context.namespace)
        kinds = {**guessed_places(record, resource.spec.template or ""), **rendered}
        with suppress(NotYet, PermanentError):
            destination = await destination_of(context, resource)
            found = await stamped(Record(record.runtime, lost), destination.target, kinds)
            record_unclaimed(record, destination.place, [each for each, _ in found], resource.management)
            bodies += [body for _, body in found]
    # Maestro cannot be searched.
    if not bodies:
        return
    draws = next(filter(None, (noted_draws(body, lost, context.key) for body in bodies)), Draws())
    status.draws = draws.model_copy(update={"origin": draws.origin or lost.ref.path})
    status.predecessors = [*status.predecessors, lost.ref.stamp]
    await record.kind.hold(record.instance, True)
    await record.kind.let_go(lost)
    await record.save()
    raise Interruption("the pass starts again with the objects of a deleted config", reason=Reason.SUPERSEDED)


async def _lost_owner(record: Record, rival: OwnedByAnother) -> Instance | None:
    """Only a config that has left revisions here counts: any other may be alive in another installation."""
    runtime = record.runtime
    known = [each.ref.stamp for each in await runtime.instances.namesakes(record.instance)]
    if not rival.subject or rival.stamp in known:
        return None
    for config in await runtime.revisions.by_config():
        ref = InstanceRef(namespace=record.ref.namespace, config=config, subject=rival.subject)
        if ref.stamp == rival.stamp and not await runtime.configs.get(config) and not await runtime.instances.get(ref):
            lost = Instance.new(ref)
            lost.spec.locator = record.spec.locator
            return lost
    return None


async def rediscover(context: Context, resource: ResourceProgram, kinds: Kinds) -> list[Inherited]:
    record = context.record
    if not (context.may_be_lost or record.inventory.of("")):
        return []
    destination = await destination_of(context, resource)
    found = await stamped(record, destination.target, kinds)
    record_unclaimed(record, destination.place, [each for each, _ in found], resource.management)
    if context.status.draws and not context.status.draws.origin:
        noted = (noted_draws(body, record.instance, context.key) for _, body in found)
        context.status.draws = next(filter(None, noted), context.status.draws)
        context.follow_draws()
    return [each for each, _ in found]
