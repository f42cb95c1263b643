"""Whether a kind's schema has room for a status that tells readiness. If not, there is nothing to wait for."""

from typing import Any

from cls_controller.api.base import Json, dig
from cls_controller.objects.readiness.custom import FLAGS, READY_COUNTS
from cls_controller.objects.readiness.status import fields, items
from cls_controller.objects.readiness.words import is_state_field

# Gateway API's `parents` and `ancestors` must be answered. Other lists of conditions, one entry for each user of
# the object, may rightly stay empty.
_TELLING = {"conditions", "observedGeneration", "parents", "ancestors", "replicas", *FLAGS, *READY_COUNTS}


def schema_in_definition(definition: Json, version: str) -> Json:
    served = (each for each in items(dig(definition, "spec", "versions")) if dig(each, "name") == version)
    return dig(next(served, None), "schema", "openAPIV3Schema") or {}


def schema_in_openapi(document: Json, group: str, version: str, kind: str) -> Json:
    wanted = {"group": group, "version": version, "kind": kind}
    schemas = dig(document, "components", "schemas")
    listed = schemas.values() if isinstance(schemas, dict) else ()
    return next((each for each in listed if wanted in items(dig(each, "x-kubernetes-group-version-kind"))), {})


def can_tell_readiness(schema: Json) -> bool:
    status = dig(schema, "properties", "status")
    if status is None:
        return _is_open(schema)
    return _is_open(status) or any(
        name in _TELLING or is_state_field(name) for name in fields(dig(status, "properties"))
    )


def _is_open(schema: Any) -> bool:
    """Whether it allows fields that it does not list."""
    return any(
        dig(schema, key) for key in ("x-kubernetes-preserve-unknown-fields", "additionalProperties", "$ref", "allOf")
    )
