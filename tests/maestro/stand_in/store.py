"""Maestro's consumers and bundles, in memory."""

import asyncio
import json
import re
import uuid
from dataclasses import dataclass, field

from cls_controller.api.base import Json, dig, utc_now

_LABEL_VALUE = re.compile(r"([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?", re.ASCII)


class Refused(Exception):
    """Its text holds the words by which the real server's errors are told apart."""


def _now() -> str:
    return utc_now().isoformat()


@dataclass
class Stored:
    id: str
    source: str
    consumer: str
    metadata: Json
    payload: Json
    version: int = 1
    status: Json | None = None
    created_at: str = field(default_factory=_now)
    updated_at: str = field(default_factory=_now)
    deleted_at: str | None = None

    def presented(self) -> Json:
        body = {
            "kind": "ResourceBundle",
            "id": self.id,
            "name": self.id,
            "consumer_name": self.consumer,
            "version": self.version,
            "created_at": self.created_at,
            "updated_at": self.updated_at,
            "deleted_at": self.deleted_at,
            "metadata": self.metadata,
            "manifests": self.payload.get("manifests"),
            "manifest_configs": self.payload.get("manifestConfigs"),
            "delete_option": self.payload.get("deleteOption"),
            "status": self.status,
        }
        return {name: value for name, value in body.items() if value}


class Store:
    def __init__(self) -> None:
        self.consumers: dict[str, str] = {}
        """Ids by name."""
        self.bundles: dict[str, Stored] = {}
        self.listeners: set[asyncio.Queue[Stored]] = set()

    def register(self, consumer: str) -> str:
        return self.consumers.setdefault(consumer, str(uuid.uuid4()))

    def publish(self, action: str, source: str, about: Json, data: bytes) -> None:
        if missing := {"resourceid", "resourceversion", "clustername"} - about.keys():
            raise Refused(f"failed to decode cloudevent: no {min(missing)}")
        stored = self.bundles.get(about["resourceid"])
        if action == "delete_request":
            if stored and not stored.deleted_at:
                stored.deleted_at = _now()
            return
        metadata, payload = json.loads(about.get("metadata", "{}")), json.loads(data)
        _validate(payload.get("manifests") or [])
        if action == "create_request":
            if stored:
                raise Refused("failed to create resource: it already exists")
            if about["clustername"] not in self.consumers:
                raise Refused("failed to create resource: fk_resources_consumers")
            stored = Stored(about["resourceid"], source, about["clustername"], metadata, payload)
            self.bundles[stored.id] = stored
            return
        if stored is None:
            raise Refused("failed to get resource: not found")
        if stored.deleted_at:
            raise Refused("failed to update resource: the resource is under deletion")
        if about["resourceversion"] not in (0, stored.version):
            raise Refused("failed to update resource: the resource version is not the latest")
        stored.metadata, stored.payload, stored.updated_at = metadata, payload, _now()
        stored.version += 1

    def report(self, stored: Stored, status: Json) -> None:
        if status != stored.status:
            stored.status, stored.updated_at = status, _now()
            self._announce(stored)

    def forget(self, stored: Stored) -> None:
        del self.bundles[stored.id]
        stored.status = {"conditions": [{"type": "Deleted", "status": "True"}]}
        self._announce(stored)

    def search(self, text: str) -> list[Stored]:
        """Knows equality of source and consumer, and containment of labels, joined by `and`."""
        found = sorted(self.bundles.values(), key=lambda stored: stored.id)
        for term in filter(None, text.split(" and ")):
            if match := re.fullmatch(r"(source|consumer)(?:_name)?='([^']*)'", term):
                found = [each for each in found if getattr(each, match[1]) == match[2]]
            elif match := re.fullmatch(r"payload->'metadata'->'labels'@>'([^']*)'", term):
                wanted = json.loads(match[1]).items()
                found = [each for each in found if wanted <= each.metadata.get("labels", {}).items()]
            else:
                raise Refused(f"the stand-in cannot search by {term}")
        return found

    def _announce(self, stored: Stored) -> None:
        for listener in self.listeners:
            listener.put_nowait(stored)


def _validate(manifests: list[Json]) -> None:
    seen = set()
    for manifest in manifests:
        metadata = manifest.get("metadata") or {}
        identity = (manifest.get("apiVersion"), manifest.get("kind"), metadata.get("name"), metadata.get("namespace"))
        values = (dig(metadata, "labels") or {}).values()
        if (
            not all(identity[:3])
            or identity in seen
            or metadata.keys() & {"generateName", "resourceVersion", "deletionGracePeriodSeconds"}
            or not all(isinstance(value, str) and _LABEL_VALUE.fullmatch(value) for value in values)
        ):
            raise Refused("the manifest bundle in the resource is invalid")
        seen.add(identity)
