"""A Kubernetes object as a subject: what templates see of it, and what we write in its status."""

from collections.abc import Collection

from cls_controller.api.base import GROUP, Json, dig
from cls_controller.api.digests import digest, shorten_name
from cls_controller.api.instance import Instance
from cls_controller.api.inventory import group_of
from cls_controller.api.refs import InstanceRef, Locator
from cls_controller.api.reports import Condition, Report
from cls_controller.api.subjects import Audience, Present
from cls_controller.objects.labels import SUBJECT_KIND, SUBJECT_UID, labels_of
from cls_controller.objects.secrets import is_secret
from cls_controller.outcomes.reports import APPLIED

AUDIENCE = Audience(ready="Ready", aggregates=False)
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def finalizer_of(ref: InstanceRef) -> str:
    """One for each config, since several may serve the same object."""
    return f"{GROUP}/{shorten_name(ref.config, 50)}.{digest(ref.namespace, 6)}"


def is_finalizer_in(namespace: str, finalizer: str) -> bool:
    """Whether it is that of some config in the namespace, be that config long gone."""
    return finalizer.startswith(f"{GROUP}/") and finalizer.endswith(f".{digest(namespace, 6)}")


def locator_of(body: Json) -> Locator:
    return Locator(
        api_version=body["apiVersion"], namespace=body["metadata"].get("namespace", ""), name=body["metadata"]["name"]
    )


def is_orphaning(body: Json) -> bool:
    """True only until the garbage collector has let go of its dependents."""
    metadata = body["metadata"]
    return bool(metadata.get("deletionTimestamp")) and "orphan" in metadata.get("finalizers", [])


def content_of(body: Json) -> Json:
    """What calls for a pass when it changes. Status and finalizers, which we write ourselves, do not."""
    metadata = body["metadata"]
    content = {key: metadata.get(key) for key in ("uid", "generation", "labels", "annotations", "deletionTimestamp")}
    if "generation" not in metadata:
        content["rest"] = {key: value for key, value in body.items() if key not in ("metadata", "status")}
    return content


def object_subject(
    body: Json, instance: Instance | None = None, controller: str = "", *, has_status: bool = True
) -> Present:
    metadata = body["metadata"]
    # These repeat the spec, or change with every write.
    visible = {key: value for key, value in metadata.items() if key not in ("managedFields", "resourceVersion")}
    if _LAST_APPLIED in (visible.get("annotations") or {}):
        visible["annotations"] = {key: value for key, value in visible["annotations"].items() if key != _LAST_APPLIED}
    uid = metadata.get("uid", "")
    row = _our_part(body, instance) if instance else None
    return Present(
        name=metadata["name"],
        generation=metadata.get("generation", 0),
        cluster_id="",
        variables={"subject": {**body, "metadata": visible}},
        awaited=[("subject", "status")],
        labels={SUBJECT_KIND: body["kind"], SUBJECT_UID: uid},
        secrets=[str(value) for value in (body.get("data") or {}).values()] if is_secret(body) else [],
        reports=({controller: row} if row else {}) if has_status else None,
        reports_read={},
        audience=AUDIENCE,
        namespace=metadata.get("namespace", ""),
        own_labels=labels_of(body),
        reference={"apiVersion": body["apiVersion"], "kind": body["kind"], "name": metadata["name"], "uid": uid},
        content=content_of(body),
        held=instance is not None and finalizer_of(instance.ref) in metadata.get("finalizers", []),
    )


def _conditions(body: Json) -> list[Json]:
    listed = dig(body, "status", "conditions")
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _our_part(body: Json, instance: Instance) -> Report | None:
    """The report that the object's status now amounts to, as far as we wrote it."""
    sent, status = instance.status.report, body.get("status") or {}
    if sent is None:
        return None
    by_type = {each.get("type"): each for each in _conditions(body)}
    ours = [
        each.model_copy(update={key: str(found.get(key, "")) for key in ("status", "reason", "message")})
        for each in instance.status.conditions
        if (found := by_type.get(_type_on(body, each.type)))
    ]
    intact = not _is_custom(body) or status.get("observedGeneration", sent.generation) == sent.generation
    fields = {name: status[name] for name in sent.fields if name in status}
    return Report(generation=sent.generation if intact else -1, conditions=ours, metadata=fields)


def status_with(body: Json, report: Report | None, old_types: Collection[str], old_fields: Collection[str]) -> Json:
    """The object's status with our part replaced by `report`. Others' conditions and fields stay as they are."""
    status = {key: value for key, value in (body.get("status") or {}).items() if key not in old_fields}
    before = {str(each.get("type")): each for each in _conditions(body)}
    ours = {}
    if report:
        for condition in report.conditions:
            name = _type_on(body, condition.type)
            ours[name] = {**_written(condition, report.generation, before.get(name, {})), "type": name}
    dropped = {_type_on(body, name) for name in old_types} - ours.keys()
    status["conditions"] = [each for name, each in (before | ours).items() if name not in dropped]
    if report:
        status = {key: value for key, value in status.items() if key not in report.cleared} | report.metadata
        # The server drops this where the CRD does not declare it. On a built-in kind it is another controller's.
        if _is_custom(body):
            status["observedGeneration"] = report.generation
    return status


def _type_on(body: Json, name: str) -> str:
    """A Pod or a Node has a Ready of its own, and traffic depends on it."""
    return f"{GROUP}/{name}" if name in (APPLIED, AUDIENCE.ready) and not _is_custom(body) else name


def _written(condition: Condition, generation: int, before: Json) -> Json:
    written = {**condition.model_dump(mode="json"), "observedGeneration": generation}
    if before.get("status") == condition.status and before.get("lastTransitionTime"):
        written["lastTransitionTime"] = before["lastTransitionTime"]
    return written


def _is_custom(body: Json) -> bool:
    group = group_of(body["apiVersion"])
    return "." in group and not group.endswith(".k8s.io")
