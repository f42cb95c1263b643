"""The second step: a check that fails before anything is written."""

import asyncio
from contextlib import suppress

from cls_controller.api.base import Json
from cls_controller.api.errors import ControllerError, NotYet, concerning
from cls_controller.api.inventory import Version
from cls_controller.api.passes import Pass
from cls_controller.planning.gates import closed_gate
from cls_controller.planning.manifests import as_manifests
from cls_controller.planning.program import LookupProgram, ResourceProgram
from cls_controller.steps.context import Context
from cls_controller.steps.runtime import Runtime
from cls_controller.steps.succession import succeed_resource
from cls_controller.templates import read_yaml


async def render(runtime: Runtime, state: Pass) -> Pass:
    context = await Context.resume(runtime, state)
    try:
        if context.program.lookups:
            await context.answer_lookups()
            if closed := closed_gate(context.renderer):
                return await context.stop(state, *closed)
        for resource in context.program.resources:
            if not resource.reads_live:
                # Waiting holds back only the resource itself, which `apply` finds out again.
                with concerning(resource.name), suppress(NotYet):
                    await wanted_manifests(context, resource)
                # Rendering never waits, so give other instances their turn.
                await asyncio.sleep(0)
    except ControllerError as error:
        return await context.halt(state, error)
    return context.pass_on(state.then("apply"))


async def wanted_manifests(context: Context, resource: ResourceProgram) -> list[Json]:
    """As the resource's current version, if it has one, renders them now. None are wanted while `when` is false."""
    name = resource.name
    if name in context.rendered:
        return context.rendered[name]
    live = context.live if resource.reads_live else {}

    async def rendered(version: Version | None) -> list[Json]:
        if isinstance(resource.source, LookupProgram):
            answer = await context.look_up(resource.source, live)
            context.sources[name] = answer.get("revision", "")
            context.renderer.fetched[name] = as_manifests(read_yaml(answer["output"]))
            context.renderer.scrub.learn_from(context.renderer.fetched[name])
        return context.renderer.manifests(resource, live, version)

    manifests = []
    if not context.renderer.unmet(resource.when, live):
        manifests = await rendered(context.status.versions.get(name))
        if await succeed_resource(context, resource, manifests, rendered):
            manifests = await rendered(context.status.versions.get(name))
    if not resource.reads_live:
        context.rendered[name] = manifests
    return manifests
