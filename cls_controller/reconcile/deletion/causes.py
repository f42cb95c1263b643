"""Noting what a pass renders from, so that the gate can tell why an object was dropped."""

from cls_controller.api.base import Json
from cls_controller.api.digests import digest
from cls_controller.configs import inputs
from cls_controller.configs.program import ResourceProgram
from cls_controller.reconcile.context import Context


def note_inputs(context: Context, resource: ResourceProgram, manifests: list[Json]) -> None:
    name, subject, key = resource.name, context.subject, context.key
    made_of = context.program.ingredients[name]
    answers = (context.renderer.lookups or {}) if "lookups" in made_of.roots else {}
    for lookup in answers.keys() - context.answer_digests.keys():
        context.answer_digests[lookup] = inputs.answer_digest(answers[lookup], key)
    live = {other: bodies for other, bodies in context.live.items() if other != name}
    found = inputs.own_inputs(made_of, subject.generation, subject.seen(key))
    found |= inputs.other_inputs(made_of, subject, context.record.controller, context.answer_digests, live, key)
    if name in context.sources:
        found["source"] = digest(context.sources[name], 10)
        applied = [each.inputs for each in context.record.inventory.of(name) if each.inputs]
        if not manifests and any(each.get("source") != found["source"] for each in applied):
            context.emptied.append(f"the source of {name}")
    context.resource_inputs[name] = found


def note_emptied(context: Context) -> None:
    """A part that has emptied stays news until `accept_emptied`, or until it is filled again."""
    before, now = context.status.empty_parts, _empty_parts(context)
    emptied = [name for name, parts in now.items() if set(parts) - set(before.get(name, parts))]
    context.status.empty_parts = now | {name: before[name] for name in emptied}
    context.emptied = list(dict.fromkeys([*context.emptied, *(f"the lookup {name}" for name in emptied)]))


def accept_emptied(context: Context) -> None:
    if context.emptied:
        context.status.empty_parts = _empty_parts(context)


def _empty_parts(context: Context) -> dict[str, list[str]]:
    return {name: inputs.empty_parts(answer) for name, answer in (context.renderer.lookups or {}).items()}
