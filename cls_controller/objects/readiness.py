"""Whether a live object is ready: kstatus's rules, corrected where they call unfinished work current."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from cls_controller.api.base import Json, dig
from cls_controller.api.targets import Live
from cls_controller.objects.manifests import kind_of

UNSCHEDULABLE_GRACE = timedelta(seconds=15)


@dataclass(frozen=True)
class Health:
    state: Literal["ready", "pending", "failed"]
    summary: str = ""
    """Names, paths and counts only."""
    detail: str = ""
    assumed: bool = False
    """Ready only because nothing says otherwise. The summary then says why."""


READY = Health("ready")


def health_of(live: Live, now: datetime) -> Health:
    body = live.body
    if body["metadata"].get("deletionTimestamp"):
        return Health("pending", "is being deleted")
    if is_stale(body):
        return Health("pending", "has a status that describes an older generation")
    if _is(body, "Stalled") and is_stale(body, _condition(body, "Stalled")):
        return Health("pending", "has a Stalled condition that describes an older generation")
    if _is(body, "Reconciling"):
        return _because("pending", body, "Reconciling")
    if _is(body, "Stalled"):
        return _because("failed", body, "Stalled")
    if kind_of(body) == ("", "Pod"):
        return _pod(body, now)
    if rule := _BY_KIND.get(kind_of(body)):
        return rule(body)
    for name in ("Ready", "Available"):
        if condition := _condition(body, name):
            if is_stale(body, condition):
                return Health("pending", f"has a {name} condition that describes an older generation")
            return READY if _is(body, name) else _because("pending", body, name)
    return Health("pending", "has no status yet") if live.expects_status and not body.get("status") else READY


def is_stale(body: Json, part: Json | None = None) -> bool:
    """Whether the status, or one of its conditions, says that it describes another generation."""
    observed = dig(part or body.get("status"), "observedGeneration")
    generation = body["metadata"].get("generation")
    return None not in (observed, generation) and str(observed) != str(generation)


def _condition(body: Json, name: str) -> Json:
    conditions = dig(body, "status", "conditions")
    listed = conditions if isinstance(conditions, list) else []
    return next((each for each in listed if dig(each, "type") == name), {})


def _is(body: Json, name: str, status: str = "True") -> bool:
    return _condition(body, name).get("status") == status


def _because(state: Literal["pending", "failed"], body: Json, name: str) -> Health:
    condition = _condition(body, name)
    if not condition:
        return Health(state, f"has no {name} condition yet")
    status = condition["status"] if condition.get("status") in ("True", "False") else "Unknown"
    detail = ": ".join(str(condition[part]) for part in ("reason", "message") if condition.get(part))
    return Health(state, f"has {name}={status}", detail)


def _count(body: Json, field: str) -> int:
    return int(dig(body, "status", field) or 0)


def _short_of(body: Json, desired: int, *fields: str) -> Health | None:
    for field in fields:
        if _count(body, field) < desired:
            return Health("pending", f"has {_count(body, field)} of {desired} {field}")
    return None


def _desired(body: Json) -> int:
    replicas = dig(body, "spec", "replicas")
    return 1 if replicas is None else int(replicas)


def _surplus(body: Json) -> Health | None:
    return Health("pending", "still has old replicas") if _count(body, "replicas") > _desired(body) else None


def _deployment(body: Json) -> Health:
    progress = _condition(body, "Progressing").get("reason")
    if progress == "ProgressDeadlineExceeded":
        return _because("failed", body, "Progressing")
    counts = _short_of(body, _desired(body), "replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
    if waiting := counts or _surplus(body):
        return waiting
    has_deadline = dig(body, "spec", "progressDeadlineSeconds") not in (None, 2**31 - 1)
    if has_deadline and not (_is(body, "Progressing") and progress == "NewReplicaSetAvailable"):
        return Health("pending", "is still rolling out")
    return READY if _is(body, "Available") else _because("pending", body, "Available")


def _stateful_set(body: Json) -> Health:
    if dig(body, "spec", "updateStrategy", "type") == "OnDelete":
        return READY
    if waiting := _short_of(body, _desired(body), "replicas", "readyReplicas") or _surplus(body):
        return waiting
    partition = dig(body, "spec", "updateStrategy", "rollingUpdate", "partition")
    if partition is not None:
        return _short_of(body, _desired(body) - partition, "updatedReplicas") or READY
    if dig(body, "status", "currentRevision") != dig(body, "status", "updateRevision"):
        return Health("pending", "is still rolling out")
    return _short_of(body, _desired(body), "currentReplicas") or READY


def _daemon_set(body: Json) -> Health:
    if None in (dig(body, "status", "observedGeneration"), dig(body, "status", "desiredNumberScheduled")):
        return Health("pending", "has no status yet")
    fields = ("currentNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberReady")
    return _short_of(body, _count(body, "desiredNumberScheduled"), *fields) or READY


def _job(body: Json) -> Health:
    if _is(body, "Failed"):
        return _because("failed", body, "Failed")
    return READY if _is(body, "Complete") else Health("pending", "has not completed")


def _pod(body: Json, now: datetime) -> Health:
    phase = dig(body, "status", "phase")
    if phase == "Succeeded" or (phase == "Running" and _is(body, "Ready")):
        return READY
    if phase == "Failed":
        return Health("failed", "has failed", dig(body, "status", "message") or "")
    containers = dig(body, "status", "containerStatuses") or []
    if phase == "Running" and any(dig(each, "state", "waiting", "reason") == "CrashLoopBackOff" for each in containers):
        return Health("failed", "keeps crashing")
    if _condition(body, "PodScheduled").get("reason") == "Unschedulable":
        age = now - datetime.fromisoformat(body["metadata"].get("creationTimestamp") or now.isoformat())
        return _because("failed" if age > UNSCHEDULABLE_GRACE else "pending", body, "PodScheduled")
    return Health("pending", "is not running and ready")


def _volume_claim(body: Json) -> Health:
    return READY if dig(body, "status", "phase") == "Bound" else Health("pending", "is not bound")


def _service(body: Json) -> Health:
    waiting = dig(body, "spec", "type") == "LoadBalancer" and not dig(body, "status", "loadBalancer", "ingress")
    return Health("pending", "has no external address") if waiting else READY


def _definition(body: Json) -> Health:
    if _is(body, "NamesAccepted", "False"):
        return _because("failed", body, "NamesAccepted")
    if _is(body, "Established", "False") and _condition(body, "Established").get("reason") != "Installing":
        return _because("failed", body, "Established")
    return READY if _is(body, "Established") else _because("pending", body, "Established")


def _always(_: Any) -> Health:
    return READY


_BY_KIND: dict[tuple[str, str], Callable[[Json], Health]] = {
    ("apps", "Deployment"): _deployment,
    ("apps", "StatefulSet"): _stateful_set,
    ("apps", "DaemonSet"): _daemon_set,
    ("batch", "Job"): _job,
    ("batch", "CronJob"): _always,
    ("policy", "PodDisruptionBudget"): _always,
    ("", "PersistentVolumeClaim"): _volume_claim,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _definition,
}


def finish_of(body: Json) -> Health | None:
    """How a Job or a Pod ended, or None while it can still run."""
    if kind_of(body) == ("", "Pod"):
        phase = dig(body, "status", "phase")
        return {"Succeeded": READY, "Failed": Health("failed", "has failed")}.get(phase)
    health = _job(body)
    return None if health.state == "pending" else health
