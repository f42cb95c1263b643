"""Digests of what a resource is rendered from, so that a deletion can be traced to the input that changed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cls_controller.api.base import Json, dig
from cls_controller.api.digests import InstallationKey, digest
from cls_controller.api.inventory import Inputs
from cls_controller.api.subjects import Present
from cls_controller.configs.program import LIVE_VARIABLES, Ingredients
from cls_controller.objects.labels import labels_of, marks_on

SUBJECT = "the subject"
_WORDS = {
    "subject": SUBJECT,
    "config": "the config",
    "source": "its source",
    "lookups": "a lookup's answer",
    "objects": "an object that it reads",
    "status": "a status or a report that it reads",
    "cluster": "the node pool's cluster",
}
_BOOKKEEPING = ("resourceVersion", "generation", "managedFields")
_LENGTH = 10
_DEEPEST_EMPTY_PART = 3
_MOST_EMPTY_PARTS = 20


def changes_between(before: Inputs, now: Inputs) -> list[str]:
    """In words. An input that was not read this time, such as a source behind a false `when`, has not changed."""
    return [words for name, words in _WORDS.items() if name in now and now[name] != before.get(name)]


def own_inputs(made_of: Ingredients, generation: int, subject_seen: str) -> Inputs:
    return {"config": made_of.definition, "subject": digest([generation, subject_seen], _LENGTH)}


def other_inputs(
    made_of: Ingredients,
    subject: Present,
    controller: str,
    lookups: Mapping[str, str],
    live: Mapping[str, Sequence[Json]],
    key: InstallationKey,
) -> Inputs:
    """`lookups` has a digest of each answer, and `live` the objects of the earlier resources."""
    found: Json = {}
    if "lookups" in made_of.roots:
        found["lookups"] = _mentioned(lookups, made_of)
    if made_of.roots & LIVE_VARIABLES:
        found["objects"] = {
            name: [_mentioned(_content(body), made_of) for body in bodies]
            for name, bodies in _mentioned(live, made_of).items()
        }
    cluster = subject.variables.get("cluster")
    if "cluster" in made_of.roots and "nodepool" in subject.variables and cluster:
        found["cluster"] = {name: value for name, value in cluster.items() if name not in ("status", "generation")}
    if made_of.reads_status:
        found["status"] = _status_read(dig(cluster or subject.variables["subject"], "status"), made_of, controller)
    return {name: key.digest(value)[:_LENGTH] for name, value in found.items()}


def answer_digest(answer: Any, key: InstallationKey) -> str:
    items = answer if isinstance(answer, list) else [answer]
    return key.digest([_content(each) if _is_object(each) else each for each in items])


def empty_parts(answer: Any) -> list[str]:
    """Digests of the places where a lookup's answer is empty. A new one means that something has emptied."""
    if answer is None:
        return ["absent", digest([], 6)]
    if _is_object(answer):
        answer = {name: part for name, part in answer.items() if name not in ("apiVersion", "kind", "metadata", "type")}
    return [digest(path, 6) for path in sorted(_empty_paths(answer, ()))[:_MOST_EMPTY_PARTS]]


def _empty_paths(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if value in (None, "", [], {}):
        yield path
    elif isinstance(value, dict) and len(path) < _DEEPEST_EMPTY_PART:
        for name, part in value.items():
            yield from _empty_paths(part, (*path, name))


def _mentioned(parts: Mapping[str, Any], made_of: Ingredients) -> Json:
    """A template that names none of them may read any."""
    return {name: part for name, part in parts.items() if name in made_of.mentions} or dict(parts)


def _is_object(value: Any) -> bool:
    return isinstance(dig(value, "metadata"), dict) and "apiVersion" in value


def _content(body: Json) -> Json:
    """Without what moves with every write, or with every generation of the subject."""
    metadata = {name: value for name, value in body["metadata"].items() if name not in _BOOKKEEPING}
    if isinstance(metadata.get("labels"), dict):
        ours = marks_on(body)
        metadata["labels"] = {name: value for name, value in labels_of(body).items() if name not in ours}
    return {**body, "metadata": metadata}


def _status_read(status: Any, made_of: Ingredients, controller: str) -> Json:
    """Others write a subject's status, so a change of it is not the subject's own."""
    read = {name: part for name, part in status.items() if name in made_of.mentions} if isinstance(status, dict) else {}
    if "conditions" in read:
        read["conditions"] = _verdicts(read["conditions"], made_of)
    if rows := read.pop("controller_statuses", None):
        read |= {
            f"report {name}": [row.get("metadata"), _verdicts(row.get("conditions"), made_of)]
            for name, row in _mentioned(rows, made_of).items()
            if name != controller
        }
    return read


def _verdicts(conditions: Any, made_of: Ingredients) -> Json:
    listed = conditions if isinstance(conditions, list) else []
    return _mentioned({str(dig(each, "type")): [dig(each, "status"), dig(each, "reason")] for each in listed}, made_of)
