"""Dotted paths, with indexes, quoted keys and JSONPath filters."""

import re
from collections.abc import Iterator
from typing import Any

import jsonpath
from jsonpath.token import TOKEN_DDOT, TOKEN_FUNCTION, TOKEN_RE_PATTERN, Token

from cls_controller.api.errors import TextError

MAX_LENGTH = 1000
_QUOTED = r"""'[^']*'|"[^"]*\""""
# A bare key is anything up to the next dot, as in the original: hyphens, slashes and digits are all fine.
_SEGMENT = re.compile(
    rf"""(?:^|\.)(?P<key>[^.\[\]]+)
      | \.?\[(?: (?P<index>-?\d+) | (?P<quoted>{_QUOTED})
              | (?P<filter>\*|\?(?:{_QUOTED}|\[[^\[\]]*\]|[^\[\]'"])+) )\]""",
    re.VERBOSE,
)
_FIX = "write it like spec.zones[0], metadata.labels['a.b/c'] or status.conditions[?(@.type=='Ready')].status"

Place = tuple[Any, str | int]
"""A container, and a key or an index that it has."""


class _Filters(jsonpath.JSONPathEnvironment):
    def setup_function_extensions(self) -> None:
        super().setup_function_extensions()
        # The library's own additions that ask for a type fail on a scalar.
        for name in ("is", "isinstance", "type", "typeof"):
            del self.function_extensions[name]

    def compare(self, left: object, operator: str, right: object) -> bool:
        try:
            return super().compare(left, operator, right)
        except TypeError:
            return False


_FILTERS = _Filters()


class Path:
    def __init__(self, text: str) -> None:
        self.text = text
        self.segments = list(_parse(text.strip().removeprefix("$.")))

    def find(self, root: Any) -> list[Any]:
        """Every value at this path: none if it is absent, and several only through a filter."""
        return [container[key] for container, key in self.places(root)]

    def places(self, root: Any) -> list[Place]:
        places: list[Place] = [([root], 0)]
        for segment in self.segments:
            places = [place for container, key in places for place in step(container[key], segment)]
        return places


Segment = str | int | jsonpath.JSONPath | jsonpath.CompoundJSONPath


def step(value: Any, segment: Segment) -> list[Place]:
    if isinstance(segment, str):
        return [(value, segment)] if isinstance(value, dict) and segment in value else []
    if isinstance(segment, int):
        return [(value, segment)] if isinstance(value, list) and -len(value) <= segment < len(value) else []
    # The library would parse a string as JSON.
    if not isinstance(value, dict | list):
        return []
    try:
        # A selector of keys, `~`, matches something that is no place.
        return [place for match in segment.finditer(value) for place in step(value, match.parts[0])]
    # The library raises the other two where `count` or `value` is given a scalar.
    except (jsonpath.JSONPathError, AttributeError, TypeError):
        return []


def _parse(text: str) -> Iterator[Segment]:
    if not 0 < len(text) <= MAX_LENGTH:
        raise TextError(f"a path needs 1 to {MAX_LENGTH} characters", fix=_FIX)
    position = 0
    while position < len(text):
        match = _SEGMENT.match(text, position)
        if not match:
            raise TextError(f"the path cannot be read from character {position + 1} on", fix=_FIX)
        position = match.end()
        if match["filter"]:
            yield _filter(f"$[{match['filter']}]")
        else:
            yield int(match["index"]) if match["index"] else match["key"] or match["quoted"][1:-1]


def _filter(text: str) -> Segment:
    try:
        # Both can take exponential time, on data that a tenant chooses.
        if any(map(_is_pattern_or_descent, _FILTERS.lexer.tokenize(text))):
            fix = "name the field in full, and test a pattern in an expression, with `is matching`"
            raise TextError("a path's filter cannot hold a pattern or `..`", fix=fix)
        return _FILTERS.compile(text)
    except (jsonpath.JSONPathError, RecursionError, ValueError, OverflowError):
        raise TextError("the path's filter cannot be read", fix=_FIX) from None


def _is_pattern_or_descent(token: Token) -> bool:
    if token.kind == TOKEN_FUNCTION:
        return token.value in ("match", "search")
    return token.kind in (TOKEN_RE_PATTERN, TOKEN_DDOT)
