"""JSON that a server sent, read so that everything above can copy, print and encode it again."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from cls_controller.api.errors import FieldPath

MAX_DEPTH = 200
"""Room for a template's deepest value inside a report, and well within Python's stack."""

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]|\\.)*+"?|(?P<open>[\[{])|(?P<close>[\]}])')


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"nests beyond the limit of {MAX_DEPTH} levels")


def read_json(data: bytes | bytearray | str) -> Any:
    """Raises ValueError, also for NaN and infinity. As in Go, what is not Unicode becomes U+FFFD."""
    text = well_formed(data) if isinstance(data, str) else data.decode(json.detect_encoding(data), errors="replace")
    try:
        value = json.loads(text, parse_constant=_finite, parse_float=_finite)
    except RecursionError:
        raise TooDeep from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        _check_depth(value)
    if _ESCAPED_SURROGATE.search(text):
        return json.loads(well_formed(json.dumps(value, ensure_ascii=False)))
    return value


def cut_off(data: bytes) -> bytes:
    """The same JSON, with null for each list or map that lies too deep."""
    kept, start, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token["open"] and (depth := depth + 1) == MAX_DEPTH + 1:
            kept += [data[start : token.start()], b"null"]
            start = len(data)
        elif token["close"] and (depth := depth - 1) == MAX_DEPTH:
            start = token.end()
    return b"".join([*kept, data[start:]])


def well_formed(text: str) -> str:
    """With U+FFFD for each lone surrogate, which UTF-8 cannot encode."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("JSON has no infinity or NaN")
    return number


def _check_depth(value: Any) -> None:
    level = [value] if isinstance(value, (dict, list)) else []
    for _ in range(MAX_DEPTH):
        level = [
            item
            for holder in level
            for item in (holder.values() if isinstance(holder, dict) else holder)
            if isinstance(item, (dict, list))
        ]
        if not level:
            return
    raise TooDeep


def texts_in(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(item, (*path, key))
