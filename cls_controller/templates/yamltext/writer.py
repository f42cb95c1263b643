"""JSON values as block YAML that reads back unchanged."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cls_controller.templates.yamltext.scalars import resolve

_PRINTABLE = r" -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff"
_NEEDS_ESCAPE = re.compile(rf'["\\]|[^{_PRINTABLE}]')
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}
_PLAIN = re.compile(r"(?:[A-Za-z0-9_/]|--?[A-Za-z])[ -~]*")
# Other YAML readers take dates and `1:30` for something else than a string.
_MISREAD = re.compile(r": | #|[: ]$|^\d{4}-\d\d?-\d\d?(?:$|[Tt ])|^[\d_]+:[\d:._]+$")
_FITS_BLOCK = re.compile(rf"(?![ \n])[{_PRINTABLE}\n]+")
_LONGEST_SIMPLE_KEY = 1000
_JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?')
_NOT_YAML = re.compile(rf"\\[u/]|[^{_PRINTABLE}]")


class Scalar(NamedTuple):
    """A key, a scalar or an empty collection, and its spelling on one line."""

    text: str
    value: Any


Row = tuple[str | Scalar, ...]


def write_yaml(documents: Sequence[Any]) -> str:
    return "---\n".join("".join(map(_line, rows(document))) for document in documents)


def rows(value: Any, lead: str = "") -> Iterator[Row]:
    """The lines of `value`, as punctuation and scalars. The first starts with `lead`."""
    margin = " " * len(lead)
    if isinstance(value, dict) and value:
        for key, item in value.items():
            name = _scalar(key)
            head: Row = (lead, name, ":")
            if len(name.text.encode()) > _LONGEST_SIMPLE_KEY:
                yield (lead + "? ", name)
                head = (margin, ":")
            if isinstance(item, dict | list) and item:
                yield head
                yield from rows(item, margin + "  ")
            else:
                yield (*head, " ", _scalar(item))
            lead = margin
    elif isinstance(value, list | tuple) and value:
        for item in value:
            yield from rows(item, lead + "- ")
            lead = margin
    else:
        yield (lead, _scalar(value))


def row_text(row: Row) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in row)


def double_quoted(text: str) -> str:
    return '"' + _NEEDS_ESCAPE.sub(lambda m: _ESCAPES.get(m[0]) or f"\\u{ord(m[0]):04x}", text) + '"'


def json_as_flow(text: str) -> str:
    """JSON is YAML but for tabs, the spelling of some characters, and long keys. Lines stay where they are."""

    def respelled(match: re.Match[str]) -> str:
        string, colon = match[1], match[2] or ""
        if _NOT_YAML.search(string):
            string = double_quoted(json.loads(string))
        is_long_key = colon and len(string.encode(errors="replace")) > _LONGEST_SIMPLE_KEY
        return ("? " if is_long_key or "\n" in colon else "") + string + colon

    return _JSON_STRING.sub(respelled, text).replace("\t", " ")


def _scalar(value: Any) -> Scalar:
    if isinstance(value, str):
        plain = _PLAIN.fullmatch(value) and not _MISREAD.search(value) and isinstance(resolve(value), str)
        return Scalar(value if plain else double_quoted(value), value)
    if value is None or isinstance(value, bool):
        return Scalar({None: "null", True: "true", False: "false"}[value], value)
    return Scalar("[]" if value == () else repr(value), value)


def _line(row: Row) -> str:
    """A row's text, with a string of several lines as a literal block where that is exact."""
    last, lead = row[-1], str(row[0])
    text = last.value if isinstance(last, Scalar) else None
    if not isinstance(text, str) or "\n" not in text or text.endswith("\n\n") or row == ("", last):
        return row_text(row) + "\n"
    if not _FITS_BLOCK.fullmatch(text) or " \n" in text + "\n":
        return row_text(row) + "\n"
    margin = " " * (len(lead) + 2 * (len(row) > 2))
    body = "".join(f"{margin}{line}\n" if line else "\n" for line in text.removesuffix("\n").split("\n"))
    return row_text(row[:-1]) + ("|\n" if text.endswith("\n") else "|-\n") + body
