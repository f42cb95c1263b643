"""Putting what a chart drew earlier into a rendering of new input."""

import base64
import copy
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from cls_controller.api.base import Json
from cls_controller.api.charts import Drawn, DrawnField
from cls_controller.api.digests import digest
from cls_controller.api.json_text import texts_in
from cls_controller.objects.drawn import certificates, texts
from cls_controller.objects.drawn.fields import Varying, text_in
from cls_controller.objects.secrets import is_secret

STAND_IN = "drawn000"
"""It is valid in a name, and as base64."""
MAX_UNUSED = 200
"""Fields that are kept for a rollback."""
_TELLING = 6
"""A draw of this length is the same draw wherever it stands."""
_CREDENTIAL = re.compile(r"pass|pw|secret|token", re.IGNORECASE)
Fields = Mapping[str, DrawnField]


def hold(documents: Sequence[Json], fields: Sequence[Varying], kept: Fields, values: Json) -> Drawn:
    """`documents` are a rendering that no other instance has, and `fields` are what varies in it."""
    earlier = _matched(fields, kept)
    others = [each for each in fields if not each.is_checksum]
    fresh = {each.key: _with_hash_basis(each, others, values) for each in others}
    usable = {key: old for key, old in earlier.items() if key in fresh and old.basis in (fresh[key].basis, "live")}
    held = _refilled(others, fresh, usable, documents)
    changed = {each.index: copy.deepcopy(documents[each.index]) for each in fields}
    for each in others:
        each.write(changed[each.index], held[each.key])
    for each in fields:
        if each.is_checksum:
            basis, old = _checksum_basis(changed[each.index], changed, fields), earlier.get(each.key)
            held[each.key] = (old if old and old.basis == basis else each.fresh).model_copy(
                update={"basis": basis, "active": True}
            )
            each.write(changed[each.index], held[each.key])

    draws = [draw for each in others for draw in held[each.key].parts[1::2]]
    names = " ".join(each["metadata"]["name"] for each in changed.values())
    unused = [(key, each.model_copy(update={"active": False})) for key, each in kept.items() if key not in held]
    # The live objects may still hold a password that this input replaces.
    former = [draw for key, each in kept.items() if key not in held and not each.basis for draw in each.parts[1::2]]
    return Drawn(
        documents=changed,
        fields=held | dict(unused[:MAX_UNUSED]),
        names=_described(fields, changed),
        secrets=sorted(
            {
                each
                for each in (*draws, *former)
                if len(each) >= _TELLING and each not in names and not texts.TIME.match(each)
            }
        ),
        expires=certificates.first_expiry(block for draw in draws for block in certificates.blocks_in(draw)),
    )


def with_stand_ins(documents: Sequence[Json], fields: Sequence[Varying]) -> Drawn:
    """For output that is compared from run to run."""
    changed = {each.index: copy.deepcopy(documents[each.index]) for each in fields}
    for each in fields:
        parts, value = (
            [STAND_IN if index % 2 else part for index, part in enumerate(each.fresh.parts)],
            each.fresh.value,
        )
        value = (
            sorted(value, key=json.dumps) if isinstance(value, list) else 0 if type(value) in (int, float) else value
        )
        each.write(changed[each.index], DrawnField(parts=parts, value=value))
    return Drawn(documents=changed, names=_described(fields, changed))


def as_live(fields: Sequence[Varying], live: Mapping[int, Json]) -> dict[str, DrawnField]:
    """What the objects have now, for when there is no record: Helm installed them, or the record was lost."""
    found = {}
    for each in (each for each in fields if each.index in live):
        value = each.read(live[each.index])
        if isinstance(value, str) and (parts := texts.read_as(each.fresh.parts, value)):
            basis = _checksum_basis(live[each.index], live, fields) if each.is_checksum else "live"
            found[each.key] = DrawnField(parts=parts, basis=basis)
        elif type(value) is int and type(each.fresh.value) is int:
            found[each.key] = DrawnField(parts=[], value=value, basis="live")
    return found


def _matched(fields: Sequence[Varying], kept: Fields) -> dict[str, DrawnField]:
    """A field whose object was renamed follows it, if there is no doubt which one it is."""
    keys = {each.key for each in fields}
    found = {key: kept[key] for key in keys if key in kept}
    places: dict[str, tuple[list[str], list[str]]] = {}
    for key in [*(key for key, each in kept.items() if each.active and key not in keys), *(keys - found.keys())]:
        holder, steps = json.loads(key)
        places.setdefault(json.dumps([holder[0], steps]), ([], []))[key in keys].append(key)
    return found | {new[0]: kept[old[0]] for old, new in places.values() if len(old) == len(new) == 1}


def _refilled(
    fields: Sequence[Varying], fresh: Fields, earlier: Fields, documents: Sequence[Json]
) -> dict[str, DrawnField]:
    """A draw is replaced by the same earlier one wherever it stands, in a new field too."""
    own: dict[str, list[str | None]] = {}
    shapes = {each.key: each.fresh.parts for each in fields}
    words: dict[str, str] = {}
    blocks: dict[str, str] = {}
    # Where two earlier fields disagree, the one in use decides, and a Secret before its copies.
    for each in sorted(
        (each for each in fields if each.key in earlier),
        key=lambda each: (not earlier[each.key].active, each.holder[0] != "Secret"),
    ):
        old, new = earlier[each.key].parts, each.fresh.parts
        if not old or not new:
            continue
        old, new = texts.widened(old, new), texts.widened(new, old)
        shapes[each.key] = new
        own[each.key] = texts.earlier_draws(old, new)
        pairs = [(draw, before) for draw, before in zip(new[1::2], own[each.key], strict=True) if before is not None]
        for draw, before in pairs:
            if found := certificates.blocks_in(draw):
                blocks = dict(zip(found, certificates.blocks_in(before), strict=False)) | blocks
            elif len(draw) >= _TELLING:
                words = {draw: before, _base64(draw): _base64(before)} | words

    drawn = {block for each in fields for draw in each.fresh.parts[1::2] for block in certificates.blocks_in(draw)}
    blocks = certificates.still_working(blocks, drawn, _all_blocks(documents) - drawn if drawn else ())
    known = re.compile("|".join(map(re.escape, sorted(words, key=len, reverse=True))) or r"(?!)")

    def filled(draw: str, before: str | None) -> str:
        if certificates.blocks_in(draw):
            return certificates.with_blocks(draw, blocks)
        return words.get(draw) or before or known.sub(lambda found: words[found[0]], draw)

    held = {}
    for each in fields:
        parts, kept = list(shapes[each.key]), earlier.get(each.key)
        parts[1::2] = map(filled, parts[1::2], own.get(each.key) or [None] * len(parts))
        value = kept.value if kept and not kept.parts and not parts else each.fresh.value
        held[each.key] = DrawnField(parts=parts, value=value, basis=fresh[each.key].basis)
    return held


def _with_hash_basis(field: Varying, fields: Sequence[Varying], values: Json) -> DrawnField:
    """`htpasswd` draws a salt. Unless a drawn password stands beside the hash, it follows the passwords in `values`."""
    draws = [draw for each in fields if each.index == field.index for draw in each.fresh.parts[1::2]]
    if not field.fresh.parts or not all(map(texts.BCRYPT.search, draws)):
        return field.fresh
    given = sorted(text for path, text in texts_in(values) if _CREDENTIAL.search(str(path[-1:])))
    return field.fresh.model_copy(update={"basis": digest(given)})


def _checksum_basis(document: Json, documents: Mapping[int, Json], fields: Sequence[Varying]) -> str:
    """A checksum restarts Pods when their settings change, so it holds only while those that it can cover do."""
    drawing = {each.index for each in fields if each.steps[0] == "data"}
    stores = [each for index, each in documents.items() if index in drawing]
    mentioned = {text for _, text in texts_in(document.get("spec"))}
    named = [each for each in stores if each["metadata"]["name"] in mentioned]
    return digest(sorted(digest(_content(each)) for each in named or stores))


def _content(body: Json) -> dict[str, Any]:
    data, strings = (part if isinstance(part := body.get(name), dict) else {} for name in ("data", "stringData"))
    return ({key: text_in(value) for key, value in data.items()} if is_secret(body) else data) | strings


def _all_blocks(documents: Sequence[Json]) -> set[str]:
    return {block for _, text in texts_in(list(documents)) for block in certificates.blocks_in(text)}


def _base64(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()


def _described(fields: Sequence[Varying], documents: Mapping[int, Json]) -> list[str]:
    paths: dict[int, list[str]] = {}
    for each in fields:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in each.path)
        # A warning has little room.
        path = path.removeprefix(".spec.template.metadata")
        paths.setdefault(each.index, []).append(path.removeprefix("."))
    return [
        f"{documents[at]['kind']} {documents[at]['metadata']['name']} ({', '.join(each)})" for at, each in paths.items()
    ]
