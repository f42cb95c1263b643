"""Whether a config's last edit is with its whole fleet, and the conditions that say so."""

from collections.abc import Sequence
from datetime import datetime

from cls_controller.api.base import whole_seconds
from cls_controller.api.config import Config, ConfigCondition, ConfigStatus, RolloutStatus
from cls_controller.api.instance import Instance, Phase
from cls_controller.fleet.lineage import awaits_adoption
from cls_controller.fleet.standing import is_leaving, is_stuck, named
from cls_controller.outcomes.phases import STOPPED, first_few


def reach(
    config: Config, before: RolloutStatus, fleet: Sequence[Instance], unserved: Sequence[str], now: datetime
) -> RolloutStatus:
    """`unserved` names the subjects that have no instance yet."""
    lacking = [each for each in fleet if _lacks(config, each)]
    parts = [named(lacking), f"{first_few(unserved)} (no instance yet)" if unserved else ""]
    count = len(lacking) + len(unserved)
    if not count:
        return RolloutStatus(phase="Complete", of=before.of, reached=True)
    message = f"the edit has not reached {count} of {len(fleet) + len(unserved)}: {'; '.join(filter(None, parts))}"
    held_up = not unserved and all(_waits_for_a_person(config, each) for each in lacking)
    since = before.since or whole_seconds(now)
    return RolloutStatus(phase="Complete", of=before.of, lacking=count, held_up=held_up, message=message, since=since)


def only_observed(before: RolloutStatus, revision: str) -> RolloutStatus:
    """Nobody can lack an edit that is not to be applied."""
    message = f"the config only observes, so {revision} is previewed and not applied"
    return RolloutStatus(phase="Complete", of=before.of, reached=True, message=message)


def _waits_for_a_person(config: Config, instance: Instance) -> bool:
    """Not while its phase is from before the edit: the pass that is on its way may change that."""
    status = instance.status
    if instance.spec.paused or status.phase == Phase.CANCELLED:
        return True
    if status.phase == Phase.PAUSED:
        return config.paused
    has_tried = status.revision == config.status.revision or is_stuck(instance)
    return has_tried and status.phase in (Phase.FAILED, Phase.AWAITING_APPROVAL)


def _lacks(config: Config, instance: Instance) -> bool:
    status, revision = instance.status, config.status.revision
    if is_leaving(instance) and not awaits_adoption(config, instance):
        return False
    if status.phase == Phase.OBSERVING:
        return True
    return status.revision != revision or (status.applied_revision != revision and status.phase not in STOPPED)


def conditions_of(status: ConfigStatus, now: datetime) -> list[ConfigCondition]:
    """`Stalled` is kstatus's word for a failure that waiting will not mend."""
    reason, message = status.state, _message(status)
    wanted = [
        ("Valid", status.phase == "Valid", status.phase or "", status.message),
        ("Ready", reason == "Complete", reason, message),
        *([("Stalled", True, reason, message)] if status.is_stalled else []),
    ]
    since = {(each.type, each.status): each.last_transition_time for each in status.conditions}
    return [
        ConfigCondition(
            type=name,
            status=str(holds),
            reason=why,
            message=text,
            observed_generation=status.observed_generation,
            last_transition_time=since.get((name, str(holds))) or whole_seconds(now),
        )
        for name, holds, why, text in wanted
    ]


def _message(status: ConfigStatus) -> str:
    if status.phase == "Invalid":
        return status.message
    if status.staging:
        return status.staging.progress
    if status.rollout and status.rollout.reached:
        return status.rollout.message or f"the whole fleet has {status.revision}"
    return (status.rollout and status.rollout.message) or f"taking {status.revision} to the fleet"
