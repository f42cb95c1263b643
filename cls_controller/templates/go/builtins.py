"""The comparing, indexing and escaping functions that Go itself defines."""

import operator
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_plus

from cls_controller.api.errors import TextError
from cls_controller.api.json_text import well_formed
from cls_controller.templates import limits
from cls_controller.templates.absence import Absent
from cls_controller.templates.functions import from_bytes, kind_of, to_bytes
from cls_controller.templates.go.formatting import is_whole
from cls_controller.templates.go.printing import NO_VALUE, sprint
from cls_controller.templates.limits import Budget

_HTML = str.maketrans({"\0": "\ufffd", '"': "&#34;", "'": "&#39;", "&": "&amp;", "<": "&lt;", ">": "&gt;"})


class NeedsValue(Exception):
    """A function cannot go on without this absent value."""

    def __init__(self, absent: Absent) -> None:
        self.absent = absent


def present(value: Any) -> Any:
    if isinstance(value, Absent):
        raise NeedsValue(value)
    return value


def whole(value: Any) -> int:
    if not is_whole(present(value)):
        raise TextError(f"needs a whole number, not {kind_of(value)}")
    return int(value)


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise TextError(f"needs a string, not {kind_of(present(value))}")
    return value


def equal(left: Any, *others: Any) -> bool:
    for right in others:
        if isinstance(left, Absent) or isinstance(right, Absent):
            if isinstance(left, Absent) and isinstance(right, Absent):
                return True
        elif kind_of(left) != kind_of(right) or isinstance(left, list | dict):
            raise TextError(f"cannot compare {kind_of(left)} with {kind_of(right)}")
        elif left == right:
            return True
    return False


def ordering(name: str) -> Callable[[Any, Any], bool]:
    def compare(left: Any, right: Any) -> bool:
        if kind_of(present(left)) != kind_of(present(right)) or isinstance(left, bool | list | dict):
            raise TextError(f"cannot order {kind_of(left)} and {kind_of(right)}")
        return bool(getattr(operator, name)(left, right))

    return compare


def length(value: Any) -> int:
    if not isinstance(present(value), str | list | dict):
        raise TextError(f"cannot measure {kind_of(value)}")
    return len(to_bytes(value) if isinstance(value, str) else value)


def index(value: Any, *keys: Any) -> Any:
    for position, key in enumerate(keys):
        if isinstance(value, Absent):
            raise NeedsValue(value.child(*(k if isinstance(k, str | int) else "*" for k in keys[position:])))
        if isinstance(value, dict):
            found = value.get(text(key))
            value = Absent(value, (key,), is_null=key in value) if found is None else found
        elif isinstance(value, list | str):
            items, at = to_bytes(value) if isinstance(value, str) else value, whole(key)
            if not 0 <= at < len(items):
                raise NeedsValue(Absent(value, (at,)))
            value = Absent(value, (at,), is_null=True) if items[at] is None else items[at]
        else:
            raise TextError(f"cannot look into {kind_of(value)}")
    return value if keys else present(value)


def slice_of(value: Any, *bounds: Any) -> Any:
    if not isinstance(present(value), str | list) or len(bounds) > (2 if isinstance(value, str) else 3):
        raise TextError(f"cannot cut {kind_of(value)} with {len(bounds)} positions")
    items = to_bytes(value) if isinstance(value, str) else value
    edges = [0, *map(whole, bounds), len(items)]
    if edges != sorted(edges):
        raise TextError("a position is out of range")
    part = items[edges[1] : edges[2]] if bounds else items
    return from_bytes(part) if isinstance(value, str) else part


def _to_escape(budget: Budget, values: tuple[Any, ...]) -> str:
    joined = sprint(budget, *(NO_VALUE if isinstance(value, Absent) else value for value in values))
    budget.spend(len(joined) * 8 / limits.CHARACTERS_PER_STEP)
    return joined


def html(budget: Budget, *values: Any) -> str:
    return _to_escape(budget, values).translate(_HTML)


def urlquery(budget: Budget, *values: Any) -> str:
    return quote_plus(to_bytes(_to_escape(budget, values)))


def js(budget: Budget, *values: Any) -> str:
    def escaped(character: str) -> str:
        if character in "\\'\"":
            return "\\" + character
        is_safe = character not in "<>&=" and (character.isprintable() or character == "\x7f")
        return character if is_safe else f"\\u{ord(character):04X}"

    joined = well_formed(_to_escape(budget, values))
    return joined.translate({ord(character): escaped(character) for character in set(joined)})
