"""What a pass can tell its run about time: which steps will be quick, and whether a watch will end the wait."""

from cls_controller.api.instance import InstanceStatus, Phase
from cls_controller.api.passes import Outcome, StepName
from cls_controller.api.reasons import Reason
from cls_controller.configs.program import LIVE_VARIABLES, Program, Reader
from cls_controller.objects.inventory import Inventory

MAX_QUICK_OBJECTS = 50
_READINESS = (Reason.RESOURCE_NOT_READY, Reason.DEPENDENCY_NOT_READY, Reason.CONDITION_NOT_TRUE)


def quick_steps(program: Program, status: InstanceStatus) -> tuple[StepName, ...]:
    if program.is_slow:
        return () if program.all_lookups else ("render",)
    return ("apply",) if Inventory(status).size <= MAX_QUICK_OBJECTS else ()


def is_watched(program: Program, status: InstanceStatus, outcome: Outcome, ready: str) -> bool:
    """Whether it waits for the status of objects that the starter watches. A wrong answer only shifts a timer."""
    if outcome.phase != Phase.PROGRESSING or outcome.reason not in _READINESS:
        return False
    if any(lookup.kind == "http" for lookup in program.lookups):
        return False
    rules = [rule for resource in program.resources for rule in resource.ready_when]
    conditions = [condition.status for condition in program.conditions if condition.type == ready]
    # A watch does not tell of other fields, nor the backend's aggregate of a cluster.
    readers: list[Reader] = [*rules, *conditions]
    on_status = all("status" in reader.mentions for reader in readers)
    on_objects = all(template.roots & LIVE_VARIABLES for template in conditions)
    objects = [tracked for entry in status.inventory for tracked in entry.wanted]
    return on_status and on_objects and all(tracked.seen is not None for tracked in objects)
