"""Staged rollouts: who is in a step, and when it ends.

A step is a threshold over the instances' stamps, so it is one write to the config's status and none to an instance.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cls_controller.api.base import whole_seconds
from cls_controller.api.config import Config, ConfigStatus
from cls_controller.api.digests import digest
from cls_controller.api.instance import Instance, Phase
from cls_controller.api.reasons import Reason
from cls_controller.api.staging import RolloutSpec, Staging
from cls_controller.api.written import parse_duration
from cls_controller.outcomes.phases import ERRORS, HEALTHY, first_few

EVERYONE = "f" * 32
_OUT_OF_PLAY = frozenset({Phase.PAUSED, Phase.OBSERVING, Phase.CANCELLED, Phase.DELETING, Phase.ORPHANED})

Standing = Literal["updated", "waiting", "failed", "excused"]


def staging_after_edit(config: Config, revision: str, policy: RolloutSpec | None, *, observing: bool) -> Staging | None:
    """For a valid edit, given the status from before it. None takes the revision to all instances at once."""
    status, staging = config.status, config.status.staging
    if policy is None or status.completed_revision in ("", revision):
        return None
    # In observe mode all instances preview the latest edit, unless a staged rollout is already writing.
    if observing and not staging:
        return None
    attempt = digest([config.metadata["uid"], config.generation], 12)
    if staging and revision == status.revision:
        if policy == staging.policy:
            return staging
        if not staging.retreating:
            step = min(staging.step, len(policy.all_steps))
            return staging.but(id=attempt, policy=policy, state="Staging", step=step, bake_until=None)
    return Staging(id=attempt, policy=policy, state="Staging", step=1)


def completing(status: ConfigStatus) -> ConfigStatus:
    """The status once its revision is the whole fleet's."""
    if status.completed_revision == status.revision:
        return status
    return status.model_copy(
        update={"completed_revision": status.revision, "previous_revision": status.completed_revision}
    )


def revision_to_restore(status: ConfigStatus) -> str:
    """What `undo` goes back to, or nothing."""
    return status.completed_revision if status.staging or status.phase == "Invalid" else status.previous_revision


@dataclass(frozen=True)
class Move:
    staging: Staging | None
    """None once the last step has passed."""
    wake: Sequence[Instance] = ()
    """After the new state is stored."""


def next_move(config: Config, staging: Staging, fleet: Sequence[Instance], now: datetime) -> Move:
    staging = staging.but(total=len(fleet))
    if config.abort_asked:
        return Move(_retreat(staging, "aborted on request", now))
    if staging.state == "RollingBack":
        return _roll_back(config.status.completed_revision, staging, fleet)
    if staging.state != "Staging":
        return Move(staging)
    # A paused fleet would pass every step without proving anything.
    if config.paused or any(each.status.reason == Reason.CONFIG_PAUSED for each in fleet):
        return Move(staging.but(bake_until=None, message="the config is paused"))
    if config.observes or any(each.status.phase == Phase.OBSERVING for each in fleet):
        return Move(staging.but(bake_until=None, message="the config only observes"))
    if any(each.status.phase == Phase.OBSERVING and each.status.inventory for each in fleet):
        return Move(staging.but(bake_until=None, message="the config only observes"))
    return _step(config.status.revision, staging.but(started=staging.started or whole_seconds(now)), fleet, now)


def seconds_to_next_look(staging: Staging, now: datetime) -> float:
    """Each check lists the whole fleet, so checks become rarer the longer a step lasts."""
    seconds = min(max((now - staging.started).total_seconds() / 5, 0.5), 30.0) if staging.started else 5.0
    if staging.bake_until and staging.bake_until > now:
        seconds = min(seconds, (staging.bake_until - now).total_seconds())
    return round(seconds + 0.01, 2)


def _step(revision: str, before: Staging, fleet: Sequence[Instance], now: datetime) -> Move:
    policy = before.policy
    members = _members(revision, before, fleet)
    if len(failed := members["failed"]) > policy.max_failures:
        why = f"step {before.step} failed on {_named(failed)}, and maxFailures is {policy.max_failures}"
        stopped = _counted(before, members).but(state="Halted", bake_until=None, message=why)
        return Move(_retreat(stopped, why, now) if policy.on_failure == "rollback" else stopped)

    staging = before.but(threshold=_threshold(before, members, fleet))
    if grown := staging.threshold != before.threshold:
        members = _members(revision, staging, fleet)
    staging = _counted(staging, members)
    # Instances that missed their wake are woken again when nothing else moves, or before the step ends.
    behind = [each for each in fleet if each.ref.stamp <= staging.threshold and each.status.revision != revision]
    awaited = members["waiting"]
    if not (awaited or members["updated"] or failed):
        # Wait for instances that cannot reach their subject. Otherwise an outage would pass the edit untested.
        awaited = [each for each in members["excused"] if _is_stuck(each)]
    if grown or awaited:
        message = f"waiting for {_named(awaited)}" if awaited else "starting"
        return Move(staging.but(message=message), behind if grown or staging == before else ())
    until = staging.bake_until or now + parse_duration(policy.bake)
    if now < until:
        return Move(staging.but(bake_until=until, message=f"baking until {until:%Y-%m-%d %H:%M:%S} UTC"))
    if staging.step == len(policy.all_steps):
        return Move(None, behind)
    return Move(staging.but(step=staging.step + 1, started=whole_seconds(now), bake_until=None, message="starting"))


def _threshold(staging: Staging, members: dict[Standing, list[Instance]], fleet: Sequence[Instance]) -> str:
    """Steps are counted in Ready instances, since others prove little. A canary that drops out is replaced."""
    size = staging.policy.all_steps[staging.step - 1]
    counting = [*members["updated"], *members["waiting"], *members["failed"]]
    ready = [each for each in fleet if each.status.phase == Phase.READY and each.ref.stamp > staging.threshold]
    stamps = sorted(each.ref.stamp for each in [*counting, *ready] or fleet)
    if size == "100%" or not stamps:
        return EVERYONE
    count = size if isinstance(size, int) else math.ceil(len(stamps) * int(size[:-1]) / 100)
    return max(staging.threshold, stamps[:count][-1])


def _members(revision: str, staging: Staging, fleet: Sequence[Instance]) -> dict[Standing, list[Instance]]:
    members = defaultdict(list)
    for instance in fleet:
        if instance.ref.stamp <= staging.threshold:
            members[_standing(revision, staging, instance)].append(instance)
    return members


def _standing(revision: str, staging: Staging, instance: Instance) -> Standing:
    status = instance.status
    if _is_out_of_play(instance, staging) or status.failing_on not in ("", revision):
        return "excused"
    if status.revision == revision:
        if status.phase == Phase.FAILED:
            return "failed"
        if status.phase in HEALTHY:
            return "updated"
        # A large fleet is never all at rest. Only what became unsettled during the bake holds the step up.
        since = status.unsettled_since or status.since
        if status.healthy_on == revision and not (staging.bake_until and since and since <= staging.bake_until):
            return "updated"
    created = datetime.fromisoformat(instance.metadata["creationTimestamp"])
    return "excused" if staging.started and created > staging.started else "waiting"


def _is_out_of_play(instance: Instance, staging: Staging) -> bool:
    status = instance.status
    was_stuck = _is_stuck(instance) and status.since and staging.started and status.since < staging.started
    return bool(status.phase in _OUT_OF_PLAY or status.absence or status.deleted_at or was_stuck)


def _is_stuck(instance: Instance) -> bool:
    """Whether its passes end before they apply any revision, as when the subject cannot be read."""
    return instance.status.phase in ERRORS and not instance.status.failing_on


def _counted(staging: Staging, members: dict[Standing, list[Instance]]) -> Staging:
    standings: tuple[Standing, ...] = ("updated", "waiting", "failed", "excused")
    return staging.but(**{standing: len(members[standing]) for standing in standings})


def _retreat(staging: Staging, why: str, now: datetime) -> Staging:
    return staging.but(state="RollingBack", started=whole_seconds(now), bake_until=None, message=why)


def _roll_back(revision: str, before: Staging, fleet: Sequence[Instance]) -> Move:
    behind = [each for each in fleet if each.status.revision not in ("", revision)]
    awaited = [each for each in behind if not _is_out_of_play(each, before)]
    staging = before.but(threshold="", updated=0, waiting=len(awaited))
    if before.threshold:
        # A member may be applying the new revision without having recorded it yet.
        members = [each for each in fleet if each.ref.stamp <= before.threshold and each.status.revision == revision]
        return Move(staging, [*behind, *members])
    if awaited:
        return Move(staging, behind if staging == before else ())
    return Move(staging.but(state="RolledBack"), behind)


def _named(instances: Sequence[Instance]) -> str:
    """Without their messages, which may quote values."""
    names = [
        f"{each.spec.subject_name or each.spec.subject.id} ({each.status.reason})"
        if each.status.phase not in HEALTHY and each.status.reason
        else each.spec.subject_name or each.spec.subject.id
        for each in instances
    ]
    return first_few(names)
