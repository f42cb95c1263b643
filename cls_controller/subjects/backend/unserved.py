"""Fields of a cluster or a node pool that a config reads, although the backend never serves them.

This scans the text for plain paths, so it misses a field that is reached through a variable.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from cls_controller.api.errors import ConfigProblem
from cls_controller.api.json_text import texts_in
from cls_controller.configs.parsing import suggest
from cls_controller.configs.program import Program
from cls_controller.subjects.backend.specs import CLUSTER_SPEC, NODEPOOL_SPEC, Shape

_STATUS = ("observedGeneration", "conditions", "phase", "reason", "message", "lastUpdateTime", "controller_statuses")
_CLUSTER = ("id", "name", "generation", "created_by", "target_project_id", "organization_domain")
_SERVED: dict[str, Shape] = {
    "cluster": {**dict.fromkeys(_CLUSTER), "spec": CLUSTER_SPEC, "status": dict.fromkeys(_STATUS)},
    "nodepool": {**dict.fromkeys(("id", "cluster_id", "name", "generation")), "spec": NODEPOOL_SPEC},
}
_ACTION = re.compile(r"\{\{(?!-?\s*/\*).*?\}\}|\{%.*?%\}", re.DOTALL)
_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*')"""
_PATH = r"""(?P<root>cluster|nodepool|subject)(?P<keys>(?:\.\w+\b(?!\()|\[["']\w+["']\])+)"""
# Strings are matched too, so that a path inside one is passed over.
_READS = {
    "jinja2": re.compile(rf"{_STRING}|(?<![\w.]){_PATH}"),
    "go": re.compile(rf"{_STRING}|(?<![\w)])\.{_PATH}"),
}


def unserved_fields(program: Program) -> list[ConfigProblem]:
    if program.trigger not in _SERVED:
        return []
    shapes = _SERVED | {"subject": _SERVED[program.trigger]}
    problems = []
    for path, text in texts_in(program.spec.wire(), ("spec",)):
        if path[1] == "values" or path[-1] in ("description", "value"):
            continue
        if path[-1] == "field" and (path[1] == "preconditions" or "when" in path):
            reads = _reads(f"{{{{ subject.{text} }}}}", "jinja2")
        elif path[-1] == "expression":
            reads = _reads(f"{{{{ {text} }}}}", "jinja2")
        else:
            reads = _reads(text, program.engine)
        for line, root, keys in reads:
            if found := _first_unserved(shapes[root], keys):
                field, fix = found
                name = program.trigger if root == "subject" else root
                problems.append(ConfigProblem(path, f"the backend never serves {name}.{field}", fix, line))
    return list(dict.fromkeys(problems))


def _reads(text: str, engine: str) -> Iterator[tuple[int, str, list[str]]]:
    shadowed = re.findall(r"\{%[-+]?\s*(?:for|set|with)\s+(?:\w+\s*,\s*)?(\w+)", text)
    for action in _ACTION.finditer(text):
        for read in _READS[engine].finditer(text, action.start(), action.end()):
            if read["root"] and read["root"] not in shadowed:
                yield text.count("\n", 0, read.start()) + 1, read["root"], re.findall(r"\w+", read["keys"])


def _first_unserved(shape: Any, keys: list[str]) -> tuple[str, str] | None:
    for depth, key in enumerate(keys, 1):
        if not isinstance(shape, Mapping):
            return None
        fields = {name.rstrip("?*"): inner for name, inner in shape.items()}
        if key not in fields:
            return ".".join(keys[:depth]), suggest(key, fields)
        shape = fields[key]
    return None
