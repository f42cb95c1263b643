"""What one instance says about an edit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cls_controller.api.instance import Instance, Phase
from cls_controller.api.staging import Staging, Take
from cls_controller.outcomes.following import failed_before
from cls_controller.outcomes.phases import ERRORS, HEALTHY, STOPPED, first_few

_OUT_OF_PLAY = frozenset({Phase.PAUSED, Phase.OBSERVING, Phase.CANCELLED, Phase.DELETING, Phase.ORPHANED})

Standing = Literal["updated", "waiting", "failed", "stopped", "excused"]


@dataclass(frozen=True)
class Participant:
    instance: Instance
    stamp: str
    standing: Standing
    """What it counts as, once a step has taken it."""
    has_edit: bool = False
    """It has begun to apply the edit."""

    def is_in(self, *takes: Take) -> bool:
        return any(take.holds(self.stamp, self.instance.status.waves) for take in takes)


def members_of(fleet: Iterable[Instance], revision: str, staging: Staging) -> list[Participant]:
    """In the order in which steps take them."""
    members = (
        Participant(each, each.ref.stamp, _standing(revision, staging, each), each.status.applied_revision == revision)
        for each in fleet
    )
    return sorted(members, key=lambda member: member.stamp)


def having(standing: Standing, members: Iterable[Participant]) -> list[Instance]:
    return [member.instance for member in members if member.standing == standing]


def _standing(revision: str, staging: Staging, instance: Instance) -> Standing:
    status = instance.status
    if is_out_of_play(instance, staging) or failed_before(status, revision):
        return "excused"
    if status.revision == revision:
        if status.phase == Phase.FAILED:
            return "failed"
        if status.phase in STOPPED:
            by_edit = status.gated_on in (revision, *staging.replaces)
            return "stopped" if by_edit and status.applied_revision else "excused"
        # A large fleet is never all at rest. Only what became unsettled during the bake holds the step up.
        since = status.unsettled_since or status.since
        unsettled_in_bake = staging.bake_until and since and since <= staging.bake_until
        if status.phase == Phase.READY or (status.healthy_on == revision and not unsettled_in_bake):
            return "updated" if can_try(instance, staging) else "excused"
    created = datetime.fromisoformat(instance.metadata["creationTimestamp"])
    is_new = not status.healthy_on and staging.started and created > staging.started
    return "excused" if is_new else "waiting"


def can_try(instance: Instance, staging: Staging) -> bool:
    """Whether it has any of the resources that the edit changes."""
    entries = instance.status.inventory
    kept = instance.status.teardown.resources if instance.status.teardown else []
    has = {*(entry.resource for entry in entries if entry.wanted), *instance.status.hooks, *kept}
    return not staging.tried_by or not has.isdisjoint(staging.tried_by)


def is_out_of_play(instance: Instance, staging: Staging) -> bool:
    status = instance.status
    was_stuck = is_stuck(instance) and status.since and staging.started and status.since < staging.started
    return bool(status.phase in _OUT_OF_PLAY or instance.spec.paused or is_leaving(instance) or was_stuck)


def is_leaving(instance: Instance) -> bool:
    status = instance.status
    return bool(status.absence or status.deleted_at or status.phase in (Phase.DELETING, Phase.DELETED, Phase.ORPHANED))


def is_stuck(instance: Instance) -> bool:
    """Whether its passes end before they apply any revision, as when the subject cannot be read."""
    return instance.status.phase in ERRORS and not instance.status.failing_on


def named(instances: Sequence[Instance]) -> str:
    """Without their messages, which may quote values."""
    return first_few([_name(each) for each in instances])


def _name(instance: Instance) -> str:
    name, status = instance.spec.subject_name or instance.spec.subject.id, instance.status
    return f"{name} ({status.reason})" if status.phase not in HEALTHY - STOPPED and status.reason else name
