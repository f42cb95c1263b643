"""What a config renders for one subject, with nothing applied."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cls_controller.api.base import Json, dig
from cls_controller.api.digests import InstallationKey
from cls_controller.api.errors import SetupError, concerning
from cls_controller.api.subjects import Present
from cls_controller.configs.program import LookupProgram, Program
from cls_controller.configs.rendering import LiveObjects, Renderer

TIMESTAMP = 1_700_000_000
"""Fixed, like the key, so that the output can be compared from run to run."""
OFFLINE_KEY = InstallationKey(b"offline")
LocalYtt = Callable[[str, Json], Json | None]
"""Answers a ytt lookup, given its name and request, if it has the templates."""


@dataclass(frozen=True)
class DryRender:
    manifests: list[Json]
    warnings: list[str]


class Unanswered(SetupError):
    """A lookup that a pass would ask has no answer among those given."""


def dry_render(
    program: Program, subject: Present, given: LiveObjects, answers: Json | None = None, ytt: LocalYtt | None = None
) -> DryRender:
    """Later templates see an earlier resource as `given`, or else as it was rendered.

    `answers` stand for the lookups, by name. A resource whose source is ytt is a lookup under its own name.
    """
    renderer = Renderer(program, subject, OFFLINE_KEY, "offline", TIMESTAMP)
    live: dict[str, list[Json]] = {}

    def answer(lookup: LookupProgram) -> Any:
        # Nothing is sent, but a fault in the request shows here as it would in a pass.
        request = renderer.request(lookup, live, "offline")
        if lookup.kind == "ytt" and ytt and (rendered := ytt(lookup.name, request)):
            return rendered
        if not answers or lookup.name not in answers:
            fix = "give its templates' folder with --ytt-source" if lookup.kind == "ytt" else ""
            raise Unanswered(f"the lookup {lookup.name} has no answer", fix=fix)
        return answers[lookup.name]

    for lookup in program.lookups:
        if not renderer.unmet(lookup.when, {}):
            renderer.learn_lookup(lookup.name, answer(lookup))
    renderer.lookups_answered()
    gates = renderer.unmet([*program.skip_unless, *program.preconditions], {})
    manifests: list[Json] = []
    for resource in program.resources:
        with concerning(resource.name):
            if renderer.unmet(resource.when, live):
                continue
            if isinstance(resource.source, LookupProgram):
                if not isinstance(output := dig(answer(resource.source), "output"), str):
                    raise Unanswered(f"the answer for {resource.name} has no text under `output`")
                renderer.fetch(resource.name, output)
            if rendered := renderer.manifests(resource, live):
                manifests += rendered
                live[resource.name] = list(given.get(resource.name, rendered))
    warnings = [f"a precondition would hold this back: {each.explanation}" for each in gates]
    return DryRender(manifests, [*warnings, *renderer.warnings])
