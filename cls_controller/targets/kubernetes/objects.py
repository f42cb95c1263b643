"""Reads, patches and deletes single objects on one API server."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

from cls_controller.api.base import Json
from cls_controller.api.errors import TransientError
from cls_controller.api.inventory import Tracked
from cls_controller.api.reasons import Reason
from cls_controller.api.targets import Live
from cls_controller.kube.client import MERGE, KubeClient, ignoring
from cls_controller.kube.discovery import ApiResource
from cls_controller.objects.fields import MANAGER

CRDS = ApiResource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", False)


class Unserved(TransientError):
    reason = Reason.KIND_MISSING


class ObjectClient:
    write_options: ClassVar[Mapping[str, str]] = {}
    """For the query of every PATCH."""

    def __init__(self, client: KubeClient) -> None:
        self.client = client
        self.discovery = client.discovery

    async def read(self, tracked: Tracked) -> Live | None:
        """Reads it in whichever API version is served. None only if the server confirms that it is absent."""
        if resource := await self.discovery.find(tracked.api_version, tracked.kind):
            with ignoring(404):
                return await self._read_as(resource, tracked)
            self.discovery.forget(tracked.api_version)
        if resource := await self.discovery.find_in_group(tracked.key.group, tracked.kind):
            return await self._read_as(resource, tracked)
        if await self._kind_was_removed(tracked):
            return None
        raise Unserved(f"{tracked.key} cannot be read, as its kind is not served", fix="restore the kind's API")

    async def _read_as(self, resource: ApiResource, tracked: Tracked) -> Live | None:
        body = await self.client.get(resource.path(tracked.namespace, tracked.name), tracked.name)
        return Live(body, resource.has_status) if body else None

    async def _kind_was_removed(self, tracked: Tracked) -> bool:
        """Deleting a CRD deletes its objects. An aggregated API that is down fails discovery instead."""
        name = f"{tracked.plural}.{tracked.key.group}"
        return "." in tracked.key.group and await self.client.get(CRDS.path(name=name), name) is None

    async def patch(self, tracked: Tracked, live: Live, patch: Json) -> Live:
        """Fails if the object was changed or replaced since `live` was read."""
        guard = {key: live.body["metadata"][key] for key in ("uid", "resourceVersion")}
        patch = {**patch, "metadata": {**patch.get("metadata", {}), **guard}}
        query = {"fieldManager": MANAGER, **self.write_options}
        body = await self.client.request("PATCH", _path(tracked, live), patch, query=query, content_type=MERGE)
        return replace(live, body=body)

    async def delete(self, tracked: Tracked, live: Live) -> Live | None:
        """Returns the object while it lingers."""
        options = {
            "preconditions": {key: live.body["metadata"][key] for key in ("uid", "resourceVersion")},
            # A workload stays until its Pods are gone. Operators expect their object's dependents to outlive it.
            "propagationPolicy": "Foreground" if tracked.key.group in ("batch", "apps") else "Background",
        }
        with ignoring(absent=tracked.name):
            await self.client.request("DELETE", _path(tracked, live), options)
        return await self.read(tracked)


def _path(tracked: Tracked, live: Live) -> str:
    return ApiResource(live.body["apiVersion"], tracked.kind, tracked.plural).path(tracked.namespace, tracked.name)
