"""Which revision an instance follows, and how it has fared on it."""

from cls_controller.api.config import Config
from cls_controller.api.instance import Instance, InstanceStatus, Phase
from cls_controller.outcomes.phases import ERRORS, HEALTHY


def revision_for(config: Config, instance: Instance) -> str:
    status, staging = config.status, config.status.staging
    if staging is None:
        return status.revision
    if staging.retreating:
        return status.completed_revision
    if staging.state == "Staging" and instance.ref.stamp <= staging.threshold:
        return status.revision
    # An instance that was paused or gated when its step came never applied that revision.
    kept = instance.status.revision
    return kept if kept and kept == instance.status.applied_revision else status.completed_revision


def note_health(status: InstanceStatus, phase: Phase) -> None:
    """Record under which revision a failure began. Called after a whole pass."""
    if phase in HEALTHY:
        status.healthy_on, status.failing_on = status.revision, ""
    elif phase in ERRORS:
        status.failing_on = status.failing_on or status.revision
