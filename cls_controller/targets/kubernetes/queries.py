"""Looking things up on one API server."""

import json

from cls_controller.api.base import Json
from cls_controller.api.errors import PermanentError
from cls_controller.api.inventory import ObjectKey, group_of
from cls_controller.api.reasons import Reason
from cls_controller.api.targets import Answer, Query
from cls_controller.kube.client import ignoring
from cls_controller.kube.discovery import ApiResource
from cls_controller.targets.kubernetes.objects import ObjectClient
from cls_controller.targets.kubernetes.refusals import unserved
from cls_controller.wire.cache import Cache

CACHE_SECONDS = 10
MAX_BYTES = 16 * 1024 * 1024


class Queries:
    def __init__(self, objects: ObjectClient) -> None:
        self._objects = objects
        self._cache: Cache[Answer] = Cache(64)

    async def ask(self, query: Query) -> Answer:
        return await self._cache.get(query, 0 if query.fresh else CACHE_SECONDS, lambda: self._ask(query))

    async def _ask(self, query: Query) -> Answer:
        discovery = self._objects.discovery
        resource = await discovery.find_any(query.api_version, query.kind)
        if resource:
            with ignoring(404):
                found = await self._read(resource, query)
                return Answer(resource.api_version, resource.plural, resource.namespaced, found)
            discovery.forget(resource.api_version)
        raise unserved(ObjectKey(group_of(query.api_version), query.kind, query.namespace, query.name))

    async def _read(self, resource: ApiResource, query: Query) -> list[Json]:
        client = self._objects.client
        if query.name:
            body = await client.get(resource.path(query.namespace, query.name), query.name)
            return [_trimmed(body, resource)] if body else []
        objects, size = [], 0
        async for item in client.items(resource.path(query.namespace), query.selector):
            objects.append(_trimmed(item, resource))
            if (size := size + len(json.dumps(objects[-1]))) > MAX_BYTES:
                problem = f"the list of {resource.plural} is larger than {MAX_BYTES // 2**20} MiB"
                raise PermanentError(problem, fix="narrow it with matchLabels", reason=Reason.LOOKUP_FAILED)
        return objects


def _trimmed(body: Json, resource: ApiResource) -> Json:
    metadata = {key: value for key, value in body["metadata"].items() if key != "managedFields"}
    return {"apiVersion": resource.api_version, "kind": resource.kind, **body, "metadata": metadata}
