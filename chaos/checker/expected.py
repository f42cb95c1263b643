"""What the storm's configs ask for, said again in plain code."""

import base64
import math
from collections import defaultdict
from collections.abc import Iterator

from chaos.checker.world import Json, Key, Record

TENANTS = "tenants"
NEVER_DELETED = ("found-", "kept-")
Span = tuple[float, float]


def is_pool(body: Json) -> bool:
    return "cluster_id" in body


def is_gated(body: Json) -> bool:
    return not is_pool(body) and not body["spec"]["release"]["version"]


def instance_of(body: Json) -> Key:
    prefix = "pools-nodepool" if is_pool(body) else "fleet-cluster"
    return Key("controllerinstances", "cls-system", f"{prefix}-{body['id']}")


def objects_of(body: Json, edition: int) -> dict[Key, Json]:
    """Each object's `data`, less a Secret's password. A Job is among them until the next generation."""
    name, spec = body["name"], body["spec"]

    def config_map(prefix: str) -> Key:
        return Key("configmaps", TENANTS, f"{prefix}-{name}")

    if is_pool(body):
        return {config_map("pool"): {"replicas": str(spec["replicas"]), "edition": str(edition)}}
    if is_gated(body):
        return {}
    version = {"version": spec["release"]["version"]}
    signing_key = base64.b64encode(spec["serviceAccountSigningKey"].encode()).decode()
    objects = {
        config_map("settings"): version | {"generation": str(body["generation"]), "edition": str(edition)},
        Key("secrets", TENANTS, f"keys-{name}"): {"signingKey": signing_key},
    }
    if edition == 0:
        objects[config_map("legacy")] = version
    if zone := spec["dns"].get("publicZone"):
        objects[config_map("zone")] = {"zone": zone}
        if edition == 2:
            objects[config_map("mirror")] = {"zone": zone}
    match spec["infraID"]:
        case "job":
            objects[Key("jobs", TENANTS, f"check-{name}-{body['generation']}")] = {}
        case "found":
            objects[config_map("found")] = version | {"theirs": "precious"}
        case "kept":
            objects[config_map("kept")] = version
        case "housed":
            objects[Key("namespaces", "", f"house-{name}")] = {}
            objects[Key("configmaps", f"house-{name}", "inner")] = version
    return objects


def subject_at(record: Record, subject_id: str, moment: float) -> Json | None:
    """A node pool is gone with its cluster."""
    body = next((state.body for state in reversed(record.subjects[subject_id]) if state.at <= moment), None)
    return None if body and is_pool(body) and not subject_at(record, body["cluster_id"], moment) else body


def living(record: Record) -> list[Json]:
    return [body for subject_id in record.subjects if (body := subject_at(record, subject_id, math.inf))]


def edition_at(record: Record, moment: float = math.inf) -> int:
    return sum(at <= moment for at in record.edits) - 1


def wanted_now(record: Record) -> dict[Key, Json]:
    return {key: data for body in living(record) for key, data in objects_of(body, edition_at(record)).items()}


def wanted_spans(record: Record) -> dict[Key, list[Span]]:
    """The unbroken times for which each object and instance was wanted."""
    spans: dict[Key, list[Span]] = defaultdict(list)
    for subject_id in record.subjects:
        since: dict[Key, float] = {}
        for moment in sorted(_turning_points(record, subject_id)):
            body = subject_at(record, subject_id, moment)
            wanted = {instance_of(body), *objects_of(body, edition_at(record, moment))} if body else set()
            for key in since.keys() - wanted:
                spans[key].append((since.pop(key), moment))
            since = dict.fromkeys(wanted, moment) | since
        for key, moment in since.items():
            spans[key].append((moment, math.inf))
    return dict(spans)


def _turning_points(record: Record, subject_id: str) -> Iterator[float]:
    yield from record.edits
    for state in record.subjects[subject_id]:
        yield state.at
        if state.body and is_pool(state.body):
            yield from (each.at for each in record.subjects[state.body["cluster_id"]])
