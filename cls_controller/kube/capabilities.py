"""A cluster's version, and all the APIs that it serves."""

import asyncio
import re
from collections.abc import Iterator
from typing import Any

from cls_controller.api.base import Json, dig
from cls_controller.api.errors import TransientError
from cls_controller.api.reasons import Reason
from cls_controller.api.targets import Capabilities
from cls_controller.kube.client import KubeClient, ignoring

_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v={};as=APIGroupDiscoveryList"
_ACCEPT = ",".join([_AGGREGATED.format("v2"), _AGGREGATED.format("v2beta1"), "application/json"])
_API = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}(/[A-Za-z0-9-]{1,63}){0,2}")
_VERSION = re.compile(r"v?\d+\.\d+[-+.\w]{0,100}", re.ASCII)


async def capabilities_of(client: KubeClient) -> Capabilities:
    version = str((await client.request("GET", "/version")).get("gitVersion"))
    if not _VERSION.fullmatch(version):
        raise TransientError(f"{client.name} tells no Kubernetes version", reason=Reason.API_ERROR)
    apis: set[str] = set()
    for root in ("/api", "/apis"):
        listed = await client.request("GET", root, accept=_ACCEPT)
        apis.update(_aggregated(listed))
        # Before Kubernetes 1.27, each version of each group takes a request.
        older = [dig(each, "groupVersion") for group in _list(listed, "groups") for each in _list(group, "versions")]
        names = [name for name in map(str, [*_list(listed, "versions"), *older]) if _API.fullmatch(name)]
        apis.update(names, *await asyncio.gather(*(_kinds(client, root, name) for name in names)))
    return Capabilities(version, frozenset(filter(_API.fullmatch, apis)))


def _aggregated(listed: Json) -> Iterator[str]:
    for group in _list(listed, "items"):
        for version in _list(group, "versions"):
            name = f"{dig(group, 'metadata', 'name') or ''}/{dig(version, 'version')}".lstrip("/")
            yield name
            yield from (f"{name}/{dig(each, 'responseKind', 'kind')}" for each in _list(version, "resources"))


async def _kinds(client: KubeClient, root: str, name: str) -> list[str]:
    """As in Helm, an extension server that is down has no kinds."""
    with ignoring(404, 503):
        return [
            f"{name}/{dig(each, 'kind')}" for each in _list(await client.request("GET", f"{root}/{name}"), "resources")
        ]
    return []


def _list(value: Any, key: str) -> list[Any]:
    return found if isinstance(found := dig(value, key), list) else []
