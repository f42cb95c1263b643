"""Rebuilding a lost instance from its objects' labels, before its resources are applied."""

from contextlib import suppress

from cls_controller.api.errors import NotYet, PermanentError
from cls_controller.api.targets import Inherited
from cls_controller.configs.program import ResourceProgram
from cls_controller.reconcile.context import Context
from cls_controller.reconcile.delivery import destination_of
from cls_controller.reconcile.succession.inheriting import noted_draws
from cls_controller.reconcile.succession.places import Kinds, guessed_places
from cls_controller.reconcile.succession.takeover import record_unclaimed, stamped


async def rebuild(context: Context) -> None:
    """By the kinds that the templates spell out, so that it also finds what they do not render just now."""
    for resource in context.program.resources if context.may_be_lost else ():
        # A resource whose target cannot be worked out yet is looked for in its turn.
        with suppress(NotYet, PermanentError):
            await rediscover(context, resource, guessed_places(context.record, resource.spec.template or ""))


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
