"""The agent's status feedback, for the forms of JSONPath that the controller sends."""

import json
import re
from typing import Any

from cls_controller.api.base import Json, dig

_STEP = re.compile(r'\.(?P<key>(?:\\\.|[^.\[])+)|\[\*\]|\[\?\(@\.type=="(?P<type>[^"]*)"\)\]')
_SCALARS = {bool: "Boolean", int: "Integer", str: "String"}


def feedback(body: Json, config: Json, limit: int) -> tuple[list[Json], str]:
    """The values, and why any was left out."""
    values, failure = [], ""
    for wanted in (path for rule in config.get("feedbackRules", []) for path in rule["jsonPaths"]):
        if not (found := _find(body, wanted["path"])):
            continue
        name, value = wanted["name"], found[0] if len(found) == 1 else found
        if kind := _SCALARS.get(type(value)):
            values.append({"name": name, "fieldValue": {"type": kind, kind.lower(): value}})
        elif len(raw := json.dumps(value, separators=(",", ":"))) <= limit:
            values.append({"name": name, "fieldValue": {"type": "JsonRaw", "jsonRaw": raw}})
        else:
            failure = f"{name} is larger than the maximum length {limit}"
    return values, failure


def _find(body: Json, path: str) -> list[Any]:
    found: list[Any] = [body]
    for step in _STEP.finditer(path):
        if step["key"]:
            found = [value for each in found if (value := dig(each, step["key"].replace("\\", ""))) is not None]
        else:
            found = [item for each in found for item in each if step["type"] in (None, dig(item, "type"))]
    return found
