"""The shape of a report, and what a round trip through Go's JSON does to a value of any shape."""

import copy
import re
from datetime import datetime
from typing import Any

from cls_controller.subjects.backend.specs import STRING_MAP, Shape

REPORT: Shape = {
    "controller_name": str,
    "observed_generation": int,
    "conditions": [
        {
            "type": str,
            "status": str,
            "lastTransitionTime": datetime,
            "reason": str,
            "message": str,
            "severity?": str,
        }
    ],
    "metadata*": dict,
    "last_error*": {
        "controllerName": str,
        "errorType": str,
        "errorCode": str,
        "message": str,
        "userActionable": bool,
        "suggestions?": [str],
        "details?": STRING_MAP,
        "retryAfter*": int,
        "timestamp": datetime,
    },
}

_ZERO = {str: "", int: 0, bool: False, datetime: "0001-01-01T00:00:00Z"}
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def conform(value: Any, shape: Any, path: str = "body") -> Any:
    """A copy with unknown keys dropped and absent ones zeroed. A wrong type is a ValueError."""
    if isinstance(shape, dict):
        return _conform_fields({} if value is None else _expect(value, dict, path), shape, path)
    if value is None:
        return _ZERO.get(shape) if isinstance(shape, type) else None
    if isinstance(shape, list):
        return [conform(item, shape[0], f"{path}[]") for item in _expect(value, list, path)]
    if shape == STRING_MAP:
        return {key: conform(item, str, f"{path}.{key}") for key, item in _expect(value, dict, path).items()}
    if shape is datetime:
        if not _RFC_3339.fullmatch(_expect(value, str, path)):
            raise ValueError(f"{path} must be an RFC 3339 time with a zone")
        datetime.fromisoformat(value)
        return value
    return copy.deepcopy(_expect(value, shape, path))


def _conform_fields(value: dict[str, Any], shape: Shape, path: str) -> dict[str, Any]:
    given = {key.lower(): item for key, item in value.items()}  # Go matches keys in any case.
    result = {}
    for key, field_shape in shape.items():
        name = key.rstrip("?*")
        item = given.get(name.lower())
        if item is None and key.endswith("*"):
            continue
        item = conform(item, field_shape, f"{path}.{name}")
        if item or not key.endswith("?"):
            result[name] = item
    return result


def _expect(value: Any, kind: type, path: str) -> Any:
    if type(value) is not kind:
        raise ValueError(f"{path} must be {kind.__name__}, not {type(value).__name__}")
    return value
