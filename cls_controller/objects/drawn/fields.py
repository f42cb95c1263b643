"""The fields that differ between two renderings of the same input."""

import base64
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cls_controller.api.base import Json, dig
from cls_controller.api.charts import DrawnField
from cls_controller.api.digests import digest
from cls_controller.api.errors import FieldPath
from cls_controller.api.inventory import ObjectKey, key_of
from cls_controller.objects.drawn.texts import split, tokens_of
from cls_controller.objects.secrets import is_secret

_HEX = re.compile(r"[0-9a-f]{32,}")
_CHECKSUM = re.compile(r"checksum|hash|sha\d|digest", re.IGNORECASE)


@dataclass(frozen=True)
class Varying:
    index: int
    """Its document's."""
    path: FieldPath
    holder: tuple[str, str, str, int]
    """The document's kind, namespace and name, and how many before it have these."""
    steps: FieldPath
    """The path in a form that outlasts edits: items of lists go by name."""
    fresh: DrawnField = field(repr=False)
    encoded: bool
    """The document has the text in base64."""

    @property
    def key(self) -> str:
        return json.dumps([self.holder, self.steps])

    @property
    def is_checksum(self) -> bool:
        if self.steps[0] == "data" or not self.fresh.parts:
            return False
        if {"annotations", "labels"}.isdisjoint(self.path[-2:-1]):
            return "checksum" in str(self.steps).lower()
        return bool(_CHECKSUM.search(str(self.path[-1]))) or all(map(_HEX.fullmatch, self.fresh.parts[1::2]))

    def write(self, document: Json, held: DrawnField) -> None:
        parent: Any = document
        for step in self.path[:-1]:
            parent = parent[step]
        text = "".join(held.parts)
        if self.encoded:
            text = base64.b64encode(text.encode(errors="surrogateescape")).decode()
        parent[self.path[-1]] = text if held.parts else held.value

    def read(self, body: Json) -> Any:
        """What a live object has there."""
        value: Any = body
        for at, step in zip(self.path, self.steps, strict=True):
            if isinstance(value, list) and isinstance(at, int):
                named = (item for item in value if dig(item, "name") == step)
                value = next(named, value[at] if at < len(value) and not dig(value[at], "name") else None)
            else:
                value = dig(value, str(step))
        return text_in(value) if is_secret(body) and self.steps[0] == "data" else value


def text_in(encoded: Any) -> str | None:
    with suppress(ValueError, TypeError):
        return base64.b64decode(encoded, validate=True).decode(errors="surrogateescape")
    return None


def overlaid(documents: Sequence[Json], others: Mapping[int, Json]) -> list[Json]:
    """Each of another rendering's documents in place of its twin, since a chart may loop in a random order.

    One with a drawn name has no twin, and takes its own position, or else a free one.
    """
    places: dict[ObjectKey, list[int]] = {}
    for index, document in enumerate(documents):
        places.setdefault(key_of(document), []).append(index)
    placed: dict[int, Json] = {}
    nameless = {}
    for index, other in sorted(others.items()):
        if twins := [at for at in places.get(key_of(other), ()) if at not in placed]:
            placed[index if index in twins else twins[0]] = other
        else:
            nameless[index] = other
    for index, other in nameless.items():
        placed[next(at for at in (index, *range(len(documents))) if at not in placed)] = other
    return [placed.get(*each) for each in enumerate(documents)]


def varying_fields(documents: Sequence[Json], others: Sequence[Json]) -> list[Varying]:
    found = []
    seen: Counter[tuple[str, str, str]] = Counter()
    for index, (document, other) in enumerate(zip(documents, others, strict=True)):
        namespace, name = (
            _masked(*(each["metadata"].get(key) for each in (document, other))) for key in ("namespace", "name")
        )
        identity = (document["kind"], namespace, name)
        for path, steps, value, second in _differences(document, other, (), ()):
            encoded = False
            if is_secret(document) and path[0] in ("data", "stringData"):
                steps = ("data", *steps[1:])
                if encoded := path[0] == "data" and None not in (text_in(value), text_in(second)):
                    value, second = text_in(value), text_in(second)
            found.append(
                Varying(index, path, (*identity, seen[identity]), steps, _fresh(value, second, encoded), encoded)
            )
        seen[identity] += 1
    return found


def _fresh(value: Any, other: Any, encoded: bool) -> DrawnField:
    """What is not text is kept whole, but only while the part that both renderings share stays the same."""
    if isinstance(value, str) and isinstance(other, str):
        if (tokens := sorted(tokens_of(value))) != sorted(tokens_of(other)):
            return DrawnField(parts=split(value, other))
        # Only the order differs, as when a chart loops over `keys`.
        text = base64.b64encode(value.encode(errors="surrogateescape")).decode() if encoded else value
        return DrawnField(parts=[], value=text, basis=digest(tokens))
    return DrawnField(parts=[], value=value, basis=digest(sorted(set(_items(value)) & set(_items(other)))))


def _items(value: Any) -> list[str]:
    items = value.items() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return sorted(json.dumps(item, sort_keys=True) for item in items)


def _differences(
    value: Any, other: Any, path: FieldPath, steps: FieldPath
) -> Iterator[tuple[FieldPath, FieldPath, Any, Any]]:
    if value == other:
        return
    if isinstance(value, dict) and isinstance(other, dict) and (not path or value.keys() == other.keys()):
        for key in value:
            yield from _differences(value[key], other.get(key), (*path, key), (*steps, key))
    elif (
        isinstance(value, list)
        and isinstance(other, list)
        and len(value) == len(other)
        and _items(value) != _items(other)
    ):
        by_name = {name: item for item in other if isinstance(name := dig(item, "name"), str)}
        if len(by_name) == len(value) and by_name.keys() == {str(dig(item, "name")) for item in value}:
            other = [by_name[str(item["name"])] for item in value]
        seen: Counter[str] = Counter()
        for index, (item, second) in enumerate(zip(value, other, strict=True)):
            if item != second:
                name = _masked(item, second) or _masked(dig(item, "name"), dig(second, "name"))
                step = f"{name}#{seen[name]}" if seen[name] or not name else name
                seen[name] += 1
                yield from _differences(item, second, (*path, index), (*steps, step))
    else:
        yield path, steps, value, other


def _masked(text: Any, other: Any) -> str:
    """A name or an argument, up to its first drawn part."""
    if not isinstance(text, str) or not isinstance(other, str):
        return ""
    return text if text == other else f"{split(text, other)[0]}*"
