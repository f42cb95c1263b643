"""What an API server's refusal of a write means: wait, try again, or give up."""

import re

from cls_controller.api.base import Json, dig
from cls_controller.api.errors import ControllerError, NotYet, PermanentError, TransientError
from cls_controller.api.inventory import ObjectKey
from cls_controller.api.reasons import Reason
from cls_controller.api.targets import Immutable
from cls_controller.kube.client import ApiError

_IMMUTABLE = re.compile(r"immutable|may not change|cannot change|updates to statefulset spec|pod updates may not")
# Some mistakes in a manifest come back as 500.
_MISFIT = re.compile(r"failed to create typed patch object|cannot unmarshal|illegal base64|cannot be handled as")


def explain(error: ApiError, key: ObjectKey, *, creating: bool) -> ControllerError:
    causes: list[Json] = dig(error.status, "details", "causes") or []
    reason = Reason.RESOURCE_CREATION_FAILED if creating else Reason.RESOURCE_UPDATE_FAILED
    # An error about a Secret may quote a value that the scrubber does not know.
    detail = "" if key[:2] == ("", "Secret") and error.code != 403 else error.detail
    if error.code == 404 and dig(error.status, "details", "kind") == "namespaces":
        return NotYet(f"{key} waits for its namespace", reason=Reason.NAMESPACE_MISSING)
    if error.code == 404:
        return unserved(key)
    if any(cause.get("reason") == "NamespaceTerminating" for cause in causes):
        return NotYet(f"{key} waits, as its namespace is being deleted", reason=Reason.NAMESPACE_MISSING)
    fields = ", ".join(dict.fromkeys(_path(cause) for cause in causes if cause.get("field")))
    if error.code == 422 and causes and all(_IMMUTABLE.search(cause.get("message", "")) for cause in causes):
        fix = "undo the change, or set replaceOnImmutable to have the object deleted and made anew"
        refusal = Immutable(f"{key} cannot change {fields} in place", fix=fix)
        refusal.key = key
        return refusal
    if error.code in (400, 413, 422) or _MISFIT.search(error.detail):
        problem = f"the API server refuses {key}" + (
            " as too large" if error.code == 413 else f" at {fields}" if fields else ""
        )
        return PermanentError(problem, fix="correct the template or the subject's spec", reason=reason, detail=detail)
    reason = reason if error.reason == Reason.API_ERROR else error.reason
    problem = f"the API server answered {error.code} for {key}"
    return TransientError(problem, fix=error.fix, reason=reason, detail=detail)


def unserved(key: ObjectKey) -> NotYet:
    kind = f"{key.kind}.{key.group}".rstrip(".")
    return NotYet(f"the kind {kind} is not served in this version", fix="install its CRD", reason=Reason.KIND_MISSING)


def _path(cause: Json) -> str:
    # A map key in a path can be a tenant's text.
    return re.sub(r"\[(?!\d+\]).*", "", str(cause["field"]))[:200]
