"""Whether a config's last edit is with its whole fleet, and the conditions that say so."""

from collections.abc import Sequence
from datetime import datetime

from cls_controller.api.base import whole_seconds
from cls_controller.api.config import ConfigCondition, ConfigStatus, RolloutStatus
from cls_controller.api.instance import Instance, Phase
from cls_controller.fleet.standing import is_leaving, named
from cls_controller.outcomes.phases import STOPPED, first_few

_AT_REST = frozenset({Phase.PAUSED, Phase.CANCELLED, Phase.FAILED, Phase.AWAITING_APPROVAL})
_STALLED = frozenset({"Invalid", "Halted", "RolledBack"})


def reach(
    before: RolloutStatus, revision: str, fleet: Sequence[Instance], unserved: Sequence[str], now: datetime
) -> RolloutStatus:
    """`unserved` names the subjects that have no instance yet."""
    lacking = [each for each in fleet if _lacks(each, revision)]
    parts = [named(lacking), f"{first_few(unserved)} (no instance yet)" if unserved else ""]
    count = len(lacking) + len(unserved)
    if not count:
        return RolloutStatus(phase="Complete", of=before.of, reached=True)
    message = f"the edit has not reached {count} of {len(fleet) + len(unserved)}: {'; '.join(filter(None, parts))}"
    held_up = not unserved and all(each.status.phase in _AT_REST for each in lacking)
    since = before.since or whole_seconds(now)
    return RolloutStatus(phase="Complete", of=before.of, lacking=count, held_up=held_up, message=message, since=since)


def _lacks(instance: Instance, revision: str) -> bool:
    status = instance.status
    if is_leaving(instance) or status.phase == Phase.OBSERVING:
        return False
    return status.revision != revision or (status.applied_revision != revision and status.phase not in STOPPED)


def conditions_of(status: ConfigStatus, now: datetime) -> list[ConfigCondition]:
    """`Stalled` is kstatus's word for a failure that waiting will not mend."""
    reason, message = status.state, _message(status)
    wanted = [
        ("Valid", status.phase == "Valid", status.phase or "", status.message),
        ("Ready", reason == "Complete", reason, message),
        *([("Stalled", True, reason, message)] if reason in _STALLED else []),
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
        return f"the whole fleet has {status.revision}"
    return (status.rollout and status.rollout.message) or f"taking {status.revision} to the fleet"
