"""The backend's HTTP routes: who may see what, and how it answers."""

import re
from typing import Any

from aiohttp import web

from cls_controller.subjects.backend.specs import CLUSTER_SPEC, NODEPOOL_SPEC
from clsctl.devstack.backend.answers import (
    ErrorStyle,
    caller,
    plain_error,
    query_number,
    read_body,
    require_uuid,
    typed_error,
)
from clsctl.devstack.backend.fleet import Fleet
from clsctl.devstack.backend.shapes import REPORT
from clsctl.devstack.backend.subject import CONTROLLER_EMAIL, Body, Subject

BASE_PATH = "/api/v1"


def routes(fleet: Fleet) -> list[web.RouteDef]:
    table = []
    for plural, handlers in (("clusters", ClusterRoutes(fleet)), ("nodepools", NodePoolRoutes(fleet))):
        collection = f"{BASE_PATH}/{plural}"
        table += [
            web.get(collection, handlers.page),
            web.post(collection, handlers.create),
            web.get(collection + "/{id}", handlers.get),
            web.put(collection + "/{id}", handlers.update),
            web.delete(collection + "/{id}", handlers.delete),
            web.get(collection + "/{id}/status", handlers.get_status),
            web.put(collection + "/{id}/status", handlers.put_status),
        ]
    clusters, scoped = ClusterRoutes(fleet), BASE_PATH + "/organizations/{organization}/clusters/{id}"
    return [
        *table,
        web.get(scoped, clusters.get),
        web.get(f"{scoped}/status", clusters.get_status),
        # The variant's own documents disagree on the verb.
        web.put(f"{scoped}/status", clusters.put_status),
        web.post(f"{scoped}/status", clusters.put_status),
    ]


class ClusterRoutes:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet

    async def page(self, request: web.Request) -> web.Response:
        limit, offset = query_number(request, "limit"), query_number(request, "offset")
        visible = [cluster for cluster in self._fleet.living("cluster") if self._may_see(request, cluster)]
        return _page("clusters", visible, len(visible), limit if 1 <= limit <= 100 else 50, max(offset, 0))

    async def create(self, request: web.Request) -> web.Response:
        shape = {"name": str, "target_project_id": str, "spec": CLUSTER_SPEC}
        body = await read_body(request, shape, plain_error)
        if not body["name"]:
            raise plain_error(400, "name is missing")
        spec = body["spec"]
        if spec["platform"]["type"] == "GCP" and not re.fullmatch("[a-z][-a-z0-9]{0,14}", spec["infraID"]):
            raise plain_error(400, "on GCP, spec.infraID must match [a-z][-a-z0-9]{0,14}")
        taken = ("cluster", body["name"], caller(request))
        for other in self._fleet.subjects.values():
            if (other.kind, other.body.get("name"), other.body.get("created_by")) == taken:
                raise plain_error(409, "you have, or once had, a cluster of that name")
        created = await self._fleet.create_cluster(**body, created_by=caller(request))
        return web.json_response(created, status=201)

    async def get(self, request: web.Request) -> web.Response:
        return web.json_response(self._find(request, plain_error).read())

    async def update(self, request: web.Request) -> web.Response:
        body = await read_body(request, {"spec": CLUSTER_SPEC}, plain_error)
        cluster = self._find(request, plain_error)
        return web.json_response(await self._fleet.update_cluster(cluster.id, body["spec"]))

    async def delete(self, request: web.Request) -> web.Response:
        cluster = self._find(request, plain_error)
        if request.query.get("force") != "true" and self._fleet.phase(cluster.id) not in ("Pending", "Failed"):
            raise plain_error(500, "only a Pending or Failed cluster is deleted without ?force=true")
        await self._fleet.delete_cluster(cluster.id)
        return web.json_response({"message": "deleted", "cluster_id": cluster.id}, status=202)

    async def get_status(self, request: web.Request) -> web.Response:
        return _status(self._find(request, typed_error))

    async def put_status(self, request: web.Request) -> web.Response:
        report = await read_body(request, REPORT, typed_error)
        if caller(request) != CONTROLLER_EMAIL:
            raise typed_error(403, "only a controller may report")
        return _store(self._find(request, typed_error), report)

    def _may_see(self, request: web.Request, cluster: Subject) -> bool:
        domain = cluster.body.get("organization_domain", "")
        names = (None, domain, cluster.body.get("organization_id") or domain.replace(".", "-"))
        in_scope = request.match_info.get("organization") in names
        return in_scope and caller(request) in (CONTROLLER_EMAIL, cluster.body.get("created_by"))

    def _find(self, request: web.Request, error: ErrorStyle) -> Subject:
        cluster = self._fleet.find("cluster", request.match_info["id"])
        if cluster and self._may_see(request, cluster):
            return cluster
        require_uuid(request.match_info["id"], error)
        raise error(404, "cluster not found" if error is plain_error else "Cluster not found")


class NodePoolRoutes:
    """These are for the owner of a living cluster. A controller may only read one pool and report on it."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet

    async def page(self, request: web.Request) -> web.Response:
        limit, offset = query_number(request, "limit"), query_number(request, "offset")
        if limit < 0 or offset < 0:
            raise typed_error(400, "limit and offset cannot be negative")
        pools = self._fleet.living("nodepool")
        if cluster_id := request.query.get("clusterId"):
            require_uuid(cluster_id, typed_error)
            pools = [pool for pool in pools if pool.cluster_id == cluster_id]
        owned = [pool for pool in pools if self._owns(request, pool.cluster_id)]
        # The real count for one cluster ignores who is asking.
        return _page("nodepools", owned, len(pools if cluster_id else owned), min(limit or 50, 1000), offset)

    async def create(self, request: web.Request) -> web.Response:
        body = await read_body(request, {"cluster_id": str, "name": str, "spec": NODEPOOL_SPEC}, typed_error)
        if not body["name"] or not self._owns(request, body["cluster_id"]):
            raise typed_error(400, "give a name, and the cluster_id of one of your clusters")
        for other in self._fleet.living("nodepool"):
            if (other.body.get("name"), other.cluster_id) == (body["name"], body["cluster_id"]):
                raise typed_error(409, "the cluster already has a node pool of that name")
        return web.json_response(await self._fleet.create_nodepool(**body), status=201)

    async def get(self, request: web.Request) -> web.Response:
        return web.json_response(self._find(request, controller_may=True).read())

    async def update(self, request: web.Request) -> web.Response:
        body = await read_body(request, {"spec": NODEPOOL_SPEC}, typed_error)
        return web.json_response(await self._fleet.update_nodepool(self._find(request).id, body["spec"]))

    async def delete(self, request: web.Request) -> web.Response:
        nodepool = self._find(request)
        await self._fleet.delete_nodepool(nodepool.id)
        return web.json_response({"message": "deleted", "nodepool_id": nodepool.id}, status=202)

    async def get_status(self, request: web.Request) -> web.Response:
        return _status(self._find(request))

    async def put_status(self, request: web.Request) -> web.Response:
        report = await read_body(request, REPORT, typed_error)
        if not report["controller_name"] or "metadata" not in report:
            raise typed_error(400, "a node pool's report needs controller_name and metadata")
        nodepool = self._find(request, controller_may=True)
        answer = _store(nodepool, report)
        if cluster := self._fleet.find("cluster", nodepool.cluster_id):
            cluster.status_is_due = True
        return answer

    def _owns(self, request: web.Request, cluster_id: str) -> bool:
        cluster = self._fleet.find("cluster", cluster_id)
        return cluster is not None and cluster.body.get("created_by") == caller(request)

    def _find(self, request: web.Request, *, controller_may: bool = False) -> Subject:
        nodepool = self._fleet.find("nodepool", request.match_info["id"])
        as_controller = controller_may and caller(request) == CONTROLLER_EMAIL
        if nodepool and (as_controller or self._owns(request, nodepool.cluster_id)):
            return nodepool
        require_uuid(request.match_info["id"], typed_error)
        raise typed_error(404, "NodePool not found")


def _page(plural: str, oldest_first: list[Subject], total: int, limit: int, offset: int) -> web.Response:
    bodies = [subject.read() for subject in oldest_first[::-1][offset : offset + limit]]
    return web.json_response({plural: bodies or None, "total": total, "limit": limit, "offset": offset})


def _ids(subject: Subject) -> Body:
    return {"cluster_id": subject.cluster_id, f"{subject.kind}_id": subject.id}


def _status(subject: Subject) -> web.Response:
    rows = [
        {key: value for key, value in row.items() if value or key not in ("metadata", "last_error")}
        for _, row in sorted(subject.reports.items())
    ]
    status = subject.read().get("status")
    return web.json_response(_ids(subject) | {"status": status, "controller_status": rows or None})


def _store(subject: Subject, report: Body) -> web.Response:
    if len(report["controller_name"]) > 255:
        raise typed_error(500, "controller_name does not fit its column")
    subject.store_report(_as_stored(report))
    echoed = ("controller_name", "observed_generation") if subject.kind == "nodepool" else ("controller_name",)
    return web.json_response(_ids(subject) | {"message": "stored"} | {key: report[key] for key in echoed})


def _as_stored(value: Any) -> Any:
    """After Go, which reads any number as a float, and PostgreSQL."""
    match value:
        case dict():
            return {_as_stored(key): _as_stored(item) for key, item in value.items()}
        case list():
            return [_as_stored(item) for item in value]
        case str() if "\0" in value:
            raise typed_error(500, "a NUL character cannot be stored")
        case int() | float() if not isinstance(value, bool) and float(value).is_integer():
            return int(float(value))
    return value
