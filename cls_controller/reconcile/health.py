"""The health of a whole resource: its own rules if it has any, else each of its objects'."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from cls_controller.api.inventory import ObjectKey
from cls_controller.api.targets import Live
from cls_controller.configs.program import ResourceProgram
from cls_controller.configs.rendering import LiveObjects, Renderer
from cls_controller.objects.manifests import runs_once
from cls_controller.objects.readiness import READY, Health, finish_of, health_of, is_stale

Objects = Mapping[ObjectKey, Live | None]
"""A unit's objects in the order of its documents; None for one that is absent."""


def resource_health(
    resource: ResourceProgram, objects: Objects, renderer: Renderer, live: LiveObjects, now: datetime
) -> Health:
    each = [
        _about(key, health_of(found, now) if found else Health("pending", "does not exist yet"))
        for key, found in objects.items()
    ]
    return _by_rules(resource, objects, renderer, live, _worst(each))


def version_finish(resource: ResourceProgram, objects: Objects, renderer: Renderer, live: LiveObjects) -> Health | None:
    """How a version ended, or None. Only Jobs, Pods and resources with rules of their own ever do."""
    running = Health("pending")
    each = [
        _about(key, (finish_of(found.body) if found else None) or running)
        for key, found in objects.items()
        if runs_once(key[:2])
    ]
    health = _by_rules(resource, objects, renderer, live, _worst(each or [running]))
    return None if health.state == "pending" else health


def can_finish(resource: ResourceProgram, keys: Sequence[ObjectKey]) -> bool:
    return bool(resource.ready_when) or any(runs_once(key[:2]) for key in keys)


def _by_rules(
    resource: ResourceProgram, objects: Objects, renderer: Renderer, live: LiveObjects, built_in: Health
) -> Health:
    if not objects or not (resource.ready_when or resource.failed_when):
        return built_in
    key, first = next(iter(objects.items()))
    if first is None or None in objects.values():
        return replace(built_in, state="pending")
    if is_stale(first.body):
        return _about(key, Health("pending", "has a status that describes an older generation"))
    if resource.failed_when:
        if not renderer.unmet(resource.failed_when, live, first.body):
            return _about(key, Health("failed", "meets its failedWhen"))
        if built_in.state == "failed":
            built_in = replace(built_in, state="pending")
    if not resource.ready_when:
        return built_in
    unmet = renderer.unmet(resource.ready_when, live, first.body)
    if not unmet:
        return READY
    if built_in.state == "failed":
        return built_in
    rules = ", ".join(each.rule for each in unmet)
    return _about(key, Health("pending", f"does not meet {rules}", "; ".join(each.explanation for each in unmet)))


def _about(key: ObjectKey, health: Health) -> Health:
    return replace(health, summary=f"{key} {health.summary}") if health.summary else health


def _worst(healths: Sequence[Health]) -> Health:
    order = ("failed", "pending", "ready")
    return min(healths, key=lambda health: (order.index(health.state), not health.assumed), default=READY)
