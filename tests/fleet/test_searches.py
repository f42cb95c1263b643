"""Finding a few objects among a fleet's, which must not cost a read of them all from etcd."""

import re

from aiohttp import web

from cls_controller.targets.objects import Objects
from cls_controller.targets.originals import Originals
from clsctl.devstack.service import fetch
from clsctl.devstack.waiting import eventually
from tests.limits.attempts import from_api_server
from tests.objects.helpers import original_creates, widget, widget_definition


def read_from_etcd(world, group):
    server = world.kubernetes
    headers = {"Authorization": f"Bearer {server.token}"}
    metrics = fetch(f"{server.url}/metrics", headers=headers, authority=server.ca_file)
    counts = re.findall(rf'^apiserver_storage_list_fetched_objects_total\S*"{group}"\S* (\d+)', metrics, re.MULTILINE)
    return sum(map(int, counts))


async def test_the_originals_objects_are_found_without_a_scan_of_etcd(world, engine):
    await world.kube.apply(widget_definition(world))
    cluster, body = await world.backend.create_cluster("alpha"), widget(world)
    await original_creates(world, cluster, body)
    group = body["apiVersion"].partition("/")[0]

    async def found_with_no_scan():
        before = read_from_etcd(world, group)
        found = await Originals(Objects(engine.runtime.home)).of_kind(world.config, body["apiVersion"], body["kind"])
        assert (list(found), read_from_etcd(world, group)) == ([world.ref(cluster).subject], before)
        return True

    # The server's cache of a new kind takes a moment to fill.
    await eventually(found_with_no_scan, timeout=10)


async def test_search_asks_etcd_while_the_servers_cache_is_not_ready():
    async def answer(request):
        if request.query.get("resourceVersion") == "0":
            return web.json_response({"reason": "TooManyRequests"}, status=429)
        return web.json_response({"items": [{"found": request.query["labelSelector"]}]})

    assert await from_api_server(answer, lambda client: client.search("/things", "a=b")) == [{"found": "a=b"}]
