"""Recognizing objects by their labels, which do not say what resource made them."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from cls_controller.api.base import Json
from cls_controller.api.inventory import ObjectKey, Tracked
from cls_controller.api.refs import SubjectRef
from cls_controller.api.targets import Inherited
from cls_controller.planning.labels import ORIGIN, labels_of

_DOCUMENT_BREAK = re.compile(r"^---", re.MULTILINE)
_TYPE_LINE = re.compile(r"""^([ ]*)(apiVersion|kind):[ ]*["']?([A-Za-z0-9./-]+)["']?[ ]*(?:#.*)?\r?$""", re.MULTILINE)


def kinds_in(template: str) -> Iterator[tuple[str, str]]:
    """The (apiVersion, kind) pairs that a template spells out, found without rendering: the subject may be gone."""
    for document in _DOCUMENT_BREAK.split(template):
        lines = _TYPE_LINE.findall(document)
        # Deeper lines are references to other objects, such as an issuerRef.
        top = min((indent for indent, _, _ in lines), default="")
        versions, kinds = (
            [value for indent, name, value in lines if (indent, name) == (top, field)]
            for field in ("apiVersion", "kind")
        )
        yield from zip(versions, kinds, strict=False)


def as_inherited(subject: SubjectRef, api_version: str, kind: str, plural: str, body: Json) -> Inherited:
    metadata, labels = body["metadata"], labels_of(body)
    generation = labels.get(f"{subject.kind}-generation", "")
    tracked = Tracked(
        api_version=api_version,
        kind=kind,
        plural=plural,
        namespace=metadata.get("namespace", ""),
        name=metadata["name"],
        uid=metadata["uid"],
        origin="found" if labels.get(ORIGIN) == "found" else "created",
    )
    created = datetime.fromisoformat(metadata["creationTimestamp"])
    return Inherited(subject, int(generation) if generation.isdecimal() else 0, created, tracked)


def latest_alike(candidates: Sequence[Inherited], samples: Sequence[ObjectKey]) -> Inherited | None:
    """The newest object whose name the template could have made.

    `samples` are the template's output for different timestamps and random draws. Where all of them agree,
    a name must agree too.
    """
    first = samples[0]
    fixed = [
        index
        for index, characters in enumerate(zip(*(key.name for key in samples), strict=False))
        if len(set(characters)) == 1
    ]

    def alike(key: ObjectKey) -> bool:
        same_place = key[:2] == first[:2] and key.namespace in ("", first.namespace)
        return (
            same_place
            and len(key.name) == len(first.name)
            and all(key.name[index] == first.name[index] for index in fixed)
        )

    matching = [each for each in candidates if alike(each.tracked.key)]
    return max(matching, key=lambda each: (each.generation, each.created), default=None)
