"""HTTP lookups: what is sent, what is shared, and what counts as a failure."""

import asyncio
import gzip
from datetime import timedelta

import pytest
from aiohttp import web

from cls_controller.api.errors import PermanentError, TransientError
from cls_controller.lookups.http.lookup import HttpLookups
from tests.data.helpers import approve
from tests.lookups.site import ORDINARY_PASS, respond, serving
from tests.support.world import config_map


@pytest.fixture
async def ask(site):
    lookups = HttpLookups(timedelta(seconds=30), max_bytes=1000)
    yield lambda path="/", **fields: lookups.look_up({"url": site.url + path, **fields}, ORDINARY_PASS)
    await lookups.close()


async def test_one_request_serves_all_who_ask_the_same_question(site, ask):
    site.answer = {"zone": "a"}
    assert [*await asyncio.gather(ask(), ask()), await ask()] == [{"zone": "a"}] * 3
    assert [request.headers["Accept"] for request in site.requests] == ["application/json"]

    site.answer = {"zone": "b"}
    others = [await ask("/other"), await ask(headers={"Authorization": "Bearer x"}), await ask(cacheFor="0s")]
    assert others == [{"zone": "b"}] * 3


@pytest.mark.parametrize(
    ("response", "problem"),
    [
        ({"status": 404, "text": "[]"}, "answered 404"),
        ({"status": 500, "text": "{}"}, "answered 500"),
        ({"status": 204}, "answered 204"),
        ({"text": ""}, "other than JSON"),
        ({"text": "<html>hunter2"}, "other than JSON"),
        ({"text": "[NaN]"}, "other than JSON"),
        ({"body": gzip.compress(b" " * 9999 + b"[]"), "headers": {"Content-Encoding": "gzip"}}, "other than JSON"),
        ({"text": " " * 999 + "[]"}, "more than 1000 bytes"),
        ({"status": 302, "headers": {"Location": "/again"}}, "redirects more than 3 times"),
    ],
)
async def test_failure_is_no_answer_quotes_nothing_and_is_not_kept(site, ask, response, problem):
    site.answer = respond(**response)
    with pytest.raises(TransientError, match=problem) as failed:
        await ask("/?token=hunter2")
    assert failed.value.reason == "LookupFailed"
    assert "hunter2" not in f"{failed.value} {failed.value.detail}"

    site.answer = ["mended"]
    assert await ask("/?token=hunter2") == ["mended"]


async def test_answer_that_trickles_for_ever_meets_the_time_limit(site):
    async def trickle(request):
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(b" ")
            await asyncio.sleep(0.01)

    site.answer = trickle
    lookups = HttpLookups(timedelta(seconds=0.2), max_bytes=10**6)
    with pytest.raises(TransientError, match="raise LOOKUP_TIMEOUT"):
        await lookups.look_up({"url": site.url}, ORDINARY_PASS)
    await lookups.close()


async def test_redirect_is_followed_on_the_same_server_only_and_no_cookie_is_kept(site, ask):
    async def moved(request):
        if "to" in request.query:
            return web.Response(status=302, headers={"Location": request.query["to"], "Set-Cookie": "who=first"})
        return web.json_response(request.headers.get("Cookie", "no cookie"))

    site.answer = moved
    assert await ask("/?to=/new") == "no cookie"
    async with serving() as other:
        with pytest.raises(TransientError, match="redirects to another host"):
            await ask(f"/?to={other.url}")
        assert other.requests == []


@pytest.mark.parametrize("headers", [{"X-Name": "a\r\nX-Admin: 1"}, {"X-Name": "café"}, {"X Name": "a"}, {"Host": "a"}])
async def test_header_that_could_change_the_request_is_refused(site, ask, headers):
    with pytest.raises(PermanentError, match="header"):
        await ask(headers=headers)
    assert site.requests == []


async def test_tenants_value_reaches_the_server_escaped(world, engine, site):
    site.answer = {"zone": "a"}
    http = {"url": "{{ values.base }}/zones/{{ cluster.spec.infraID }}?name={{ cluster.spec.infraID }}"}
    await engine.configure(
        config_map(data={"zone": "{{ lookups.zones.zone }}"}),
        values={"base": site.url},
        lookups=[{"name": "zones", "http": http}],
    )
    await engine.settle(await world.backend.create_cluster("alpha", {"infraID": "../x?admin=1&#"}))
    assert site.paths == ["/zones/..%2Fx%3Fadmin%3D1%26%23?name=..%2Fx%3Fadmin%3D1%26%23"]
    assert (await world.get("configmaps", "alpha-settings"))["data"] == {"zone": "a"}


async def test_failed_lookup_prunes_nothing_and_recovers_alone(world, engine, site):
    site.answer = ["a"]
    await engine.configure(
        config_map(when=[{"expression": "lookups.zones | default([]) | length > 0"}]),
        lookups=[{"name": "zones", "http": {"url": site.url, "cacheFor": "0s"}}],
    )
    cluster = await world.backend.create_cluster("alpha")
    await engine.settle(cluster)

    site.answer = respond(status=503)
    await engine.settle(cluster, "Retrying", "LookupFailed")
    assert await world.names("configmaps") == ["alpha-settings"]
    assert world.report(cluster)["last_error"]["errorCode"] == "LookupFailed"

    site.answer = []
    await engine.settle(cluster, "AwaitingApproval", "PruneHeld")
    assert "alpha-settings" in await approve(engine)
    await engine.settle(cluster)
    assert await world.names("configmaps") == []


async def test_nothing_is_asked_behind_a_closed_precondition(world, engine, site):
    await engine.configure(
        config_map(),
        preconditions=[{"field": "name", "operator": "eq", "value": "beta"}],
        lookups=[{"name": "zones", "http": {"url": site.url}}],
    )
    await engine.settle(await world.backend.create_cluster("alpha"), "Gated")
    assert site.requests == []


async def test_nul_in_an_answer_does_not_block_the_report_or_repeat_it(world, engine, site):
    site.answer = "a\0b"
    await engine.configure(
        lookups=[{"name": "text", "http": {"url": site.url}}], statusFields="text: {{ lookups.text }}"
    )
    cluster = await world.backend.create_cluster("alpha")
    passes = [await engine.run_pass(cluster) for _ in range(2)]
    assert [each.outcome.phase for each in passes] == ["Ready", "Ready"]
    assert world.report(cluster)["metadata"]["text"] == "a\N{REPLACEMENT CHARACTER}b"
    assert [method for method, _ in world.backend.requests].count("PUT") == 1
