"""Merging, regular expressions and versions, under Ansible's names and with its arguments."""

import operator as operators
import re
from collections.abc import Callable, Iterator
from typing import Any

from cls_controller.api.errors import TextError
from cls_controller.templates import versions
from cls_controller.templates.functions import kind_of
from cls_controller.templates.jinja.state import current
from cls_controller.templates.jinja.values import as_text
from cls_controller.templates.patterns import Pattern

_LIST_MERGES: dict[str, Callable[[list[Any], list[Any]], list[Any]]] = {
    "replace": lambda old, new: new,
    "keep": lambda old, new: old,
    "append": lambda old, new: old + new,
    "prepend": lambda old, new: new + old,
    "append_rp": lambda old, new: _without(old, new) + new,
    "prepend_rp": lambda old, new: new + _without(old, new),
}
_SIGNS = {"==": "eq", "=": "eq", "!=": "ne", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_ESCAPE = re.compile(r"\\(?:g<(\w{1,100})>|([1-9][0-9]?)|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}
_LOOSE_PART = re.compile(r"[0-9]{1,100}|[a-z]+|[^0-9a-z.]+")


def combine(*terms: Any, recursive: bool = False, list_merge: str = "replace") -> dict[Any, Any]:
    if list_merge not in _LIST_MERGES:
        raise TextError("combine has no such list_merge", fix=f"choose from: {', '.join(_LIST_MERGES)}")

    def merge_into(merged: dict[Any, Any], other: dict[Any, Any]) -> dict[Any, Any]:
        for key, new in other.items():
            old = merged.get(key)
            if recursive and isinstance(old, dict) and isinstance(new, dict):
                current().budget.spend(len(old) / 16)
                merged[key] = merge_into(dict(old), new)
            elif isinstance(old, list) and isinstance(new, list):
                current().budget.spend(len(old) / 16)
                merged[key] = _LIST_MERGES[list_merge](old, new)
            else:
                merged[key] = new
        return merged

    result: dict[Any, Any] = {}
    for each in (item for term in terms for item in (term if isinstance(term, list) else [term])):
        if not isinstance(each, dict):
            raise TextError(f"combine needs maps, not {kind_of(each)}", fix="give an optional one `| default({})`")
        merge_into(result, each)
    return result


def _without(items: list[Any], unwanted: list[Any]) -> list[Any]:
    current().budget.spend(len(items) * current().size_of(unwanted) / 2048)
    return [item for item in items if item not in unwanted]


def _pattern(pattern: str, ignorecase: bool, multiline: bool) -> Pattern:
    flags = "i" * bool(ignorecase) + "m" * bool(multiline)
    return Pattern(current().budget, f"(?{flags})" * bool(flags) + pattern, captures=True)


def _replacement(pattern: Pattern, template: str) -> Iterator[str | int]:
    at = 0
    for escape in _ESCAPE.finditer(template):
        yield template[at : escape.start()]
        name, at = escape[1] or escape[2], escape.end()
        if not name:
            yield _ESCAPED.get(escape[3], escape[0])
        elif (number := int(name) if name.isdecimal() else pattern.names.get(name)) is None or number > pattern.groups:
            raise TextError("a group is named that the pattern does not have", fix="count its parentheses")
        else:
            yield number
    yield template[at:]


def regex_replace(
    value: str, pattern: str, replacement: Any = "", ignorecase: bool = False, multiline: bool = False, count: int = 0
) -> str:
    compiled, template = _pattern(pattern, ignorecase, multiline), as_text(replacement)
    if re.search("[\x01-\x07]", template):
        raise TextError("regex_replace was given a control character", fix=r"write a group as '\\1', not '\1'")
    return compiled.replace(value, compiled.replacement(_replacement(compiled, template)), count or -1)


def regex_search(value: str, pattern: str, *groups: str, ignorecase: bool = False, multiline: bool = False) -> Any:
    compiled = _pattern(pattern, ignorecase, multiline)
    references = [compiled.replacement(_replacement(compiled, each)) for each in groups]
    if not all(len(parts) == 3 and isinstance(parts[1], int) for parts in references):
        raise TextError("regex_search takes only groups after its pattern", fix=r"write '\\1' or '\\g<name>'")
    if (match := compiled.first(value)) is None:
        return None
    return [compiled.group(match, int(parts[1])) for parts in references] or compiled.group(match)


def regex_findall(value: str, regex: str, multiline: bool = False, ignorecase: bool = False) -> list[Any]:
    compiled = _pattern(regex, ignorecase, multiline)
    numbers = range(1, compiled.groups + 1) or [0]
    found = [[compiled.group(match, number) for number in numbers] for match in compiled.matches(value)]
    return found if len(numbers) > 1 else [groups[0] for groups in found]


def is_version(value: Any, version: Any, operator: str = "eq", strict: bool = False, version_type: str = "") -> bool:
    if (name := _SIGNS.get(operator, operator)) not in _SIGNS.values():
        raise TextError("version has no such operator", fix=f"choose from: {' '.join(_SIGNS)}")
    if version_type not in ("", "loose", "strict", "semver", "semantic"):
        raise TextError("version has no such version_type", fix="use loose or semver")
    texts = as_text(value), as_text(version)
    if strict or version_type not in ("", "loose"):
        left, right = (versions.parse(current().budget, text).order for text in texts)
    else:
        left, right = map(_loose_order, texts)
    return bool(getattr(operators, name)(left, right))


def _loose_order(text: str) -> tuple[object, ...]:
    current().budget.spend(len(text) / 4)
    if not re.match("v?[0-9]", text):
        raise TextError("a version is malformed", fix="write one such as 4.16.2")
    parts = _LOOSE_PART.findall(text.removeprefix("v"))
    return tuple((1, int(part)) if part.isdecimal() else (0, part) for part in parts)
