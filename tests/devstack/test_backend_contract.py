"""What the controller relies on in the CLS backend. The stand-in must be no kinder than the real one.

These run against the stand-in, or against a real backend if CLS_BACKEND_URL is set: see tests/README.md.
"""

import base64
import json
import os
import re
import secrets
import uuid
from functools import partial

import pytest

from clsctl.devstack.backend import CLUSTER_TOPIC, NODEPOOL_TOPIC, Backend, Schedule
from clsctl.devstack.waiting import eventually
from tests.devstack.backend_api import report, request
from tests.support.world import config_map

REAL_URL = os.environ.get("CLS_BACKEND_URL")
PROJECT = os.environ.get("CLS_BACKEND_PROJECT")
TOPICS = (CLUSTER_TOPIC, NODEPOOL_TOPIC)
RELEASE = {"release": {"version": "4.20.1", "channelGroup": "stable"}}
CLUSTER_404 = {"type": "RESOURCE_NOT_FOUND", "code": "Cluster not found", "message": ""}
NODEPOOL_404 = CLUSTER_404 | {"code": "NodePool not found"}


class User:
    """Nobody else has this address, so what a real backend already holds stays out of sight."""

    def __init__(self, url):
        self.call = partial(request, url, user=f"{secrets.token_hex(6)}@example.com")

    async def create(self, plural, name, **fields):
        status, body = await self.call("POST", f"/{plural}", {"name": name, "spec": RELEASE, **fields})
        assert status == 201, body
        return body

    async def phase(self, cluster):
        return (await self.call("GET", f"/clusters/{cluster}"))[1]["status"]["phase"]

    async def delete_clusters(self):
        for cluster in (await self.call("GET", "/clusters"))[1]["clusters"] or []:
            for pool in (await self.call("GET", f"/nodepools?clusterId={cluster['id']}"))[1]["nodepools"] or []:
                await self.call("DELETE", f"/nodepools/{pool['id']}")
            await self.call("DELETE", f"/clusters/{cluster['id']}?force=true")


def pubsub(method, path, body=None):
    return request(f"http://{os.environ['PUBSUB_EMULATOR_HOST']}/v1/projects/{PROJECT}", method, path, body)


@pytest.fixture
async def subscriptions():
    """To the real backend's topics."""
    names = {topic: f"test-{secrets.token_hex(4)}" for topic in TOPICS if REAL_URL}
    for topic, name in names.items():
        status, body = await pubsub("PUT", f"/subscriptions/{name}", {"topic": f"projects/{PROJECT}/topics/{topic}"})
        assert status == 200, body
    yield names
    for name in names.values():
        await pubsub("DELETE", f"/subscriptions/{name}")


@pytest.fixture
def published():
    return []


@pytest.fixture
async def url(published):
    async def publish(topic, data, attributes):
        published.append((topic, json.loads(data), attributes))

    if REAL_URL:
        yield REAL_URL
    else:
        async with Backend(publish, commit_delay=0, schedule=Schedule(tick=0.05)) as backend:
            yield backend.url


@pytest.fixture
def events(published, subscriptions):
    """Waits until a cluster has had an event of each type, and returns the first of every type that it has had."""

    async def first_of_each(cluster, types):
        for topic, name in subscriptions.items():
            _, pulled = await pubsub(
                "POST", f"/subscriptions/{name}:pull", {"maxMessages": 500, "returnImmediately": True}
            )
            for message in (each["message"] for each in pulled.get("receivedMessages", [])):
                published.append((topic, json.loads(base64.b64decode(message["data"])), message["attributes"]))
        found = {each[1]["type"]: each for each in reversed(published) if each[1]["cluster_id"] == cluster}
        assert found.keys() >= set(types)
        return found

    return lambda cluster, *types: eventually(lambda: first_of_each(cluster, types), timeout=90)


@pytest.fixture
def call(url):
    """As a controller."""
    return partial(request, url)


@pytest.fixture
async def owner(url):
    user = User(url)
    yield user
    await user.delete_clusters()


@pytest.fixture
async def cluster(owner):
    return (await owner.create("clusters", "one"))["id"]


@pytest.fixture
async def nodepool(owner, cluster):
    return (await owner.create("nodepools", "workers", cluster_id=cluster, spec={}))["id"]


async def test_identity_decides_what_a_caller_sees(call, owner, cluster):
    path = f"/clusters/{cluster}"
    assert (await call("GET", path, user=None))[0] == 401
    assert [(await caller("GET", path))[0] for caller in (call, owner.call)] == [200, 200]
    assert await call("GET", path, user="other@example.com") == (404, {"error": "cluster not found"})
    assert (await owner.call("PUT", f"{path}/status", report()))[0] == 403


async def test_there_are_three_kinds_of_404(call):
    absent = uuid.uuid4()
    assert await call("GET", f"/clusters/{absent}") == (404, {"error": "cluster not found"})
    assert await call("GET", f"/clusters/{absent}/status") == (404, CLUSTER_404)
    assert await call("GET", f"/nodepools/{absent}") == (404, NODEPOOL_404)
    assert await call("GET", "/elsewhere", user=None) == (404, "404 page not found")
    assert (await call("GET", "/clusters/not-a-uuid"))[0] == 400


async def test_organization_routes_get_the_routers_404(call, cluster):
    assert await call("GET", f"/organizations/example-com/clusters/{cluster}") == (404, "404 page not found")


async def test_clusters_are_paged_newest_first_and_none_is_null(call, owner):
    assert (await owner.call("GET", "/clusters"))[1] == {"clusters": None, "total": 0, "limit": 50, "offset": 0}
    created = [await owner.create("clusters", name) for name in "abc"]
    _, page = await owner.call("GET", "/clusters?limit=2&offset=1")
    assert ([found["name"] for found in page["clusters"]], page["total"]) == (["b", "a"], 3)
    _, page = await call("GET", "/clusters?limit=101")
    assert (page["limit"], page["clusters"][0]["id"]) == (50, created[-1]["id"])


async def test_cluster_has_these_fields_a_closed_spec_and_empty_unset_strings(call, owner):
    created = await owner.create(
        "clusters", "one", spec=RELEASE | {"provider": "x", "platform": {"gcp": {"region": "r"}}}, target_project_id="p"
    )
    _, served = await call("GET", f"/clusters/{created['id']}")
    assert served.pop("spec") == {
        "infraID": "",
        "platform": {"type": "", "gcp": {"projectID": "", "region": "r", "network": "", "subnet": ""}},
        "release": {"image": "", **RELEASE["release"]},
        "networking": {"clusterNetwork": None, "serviceNetwork": None},
        "dns": {"baseDomain": ""},
    }
    assert set(served.pop("status")) == {
        "observedGeneration",
        "conditions",
        "phase",
        "reason",
        "message",
        "lastUpdateTime",
    }
    assert set(served) == {
        "id",
        "name",
        "target_project_id",
        "created_by",
        "generation",
        "resource_version",
        "created_at",
        "updated_at",
    }


async def test_nodepool_has_these_fields_and_its_clusters_version(call, nodepool):
    _, served = await call("GET", f"/nodepools/{nodepool}")
    assert served.pop("spec") == {
        "management": {"autoRepair": False},
        "platform": {"type": ""},
        "release": {"image": "", "version": "4.20.1"},
    }
    assert set(served) == {
        "id",
        "name",
        "cluster_id",
        "created_by",
        "generation",
        "resource_version",
        "status",
        "created_at",
        "updated_at",
    }


async def test_stale_report_replaces_the_whole_row(call, cluster):
    path = f"/clusters/{cluster}/status"
    assert (await call("GET", path))[1]["controller_status"] is None
    await call("PUT", path, report(generation=2, metadata={"zone": "a"}))
    await call("PUT", path, report(generation=1, extra=1, last_error={"error_type": "Fatal", "message": "m"}))
    [row] = (await call("GET", path))[1]["controller_status"]
    assert set(row) == {
        "cluster_id",
        "controller_name",
        "observed_generation",
        "conditions",
        "last_error",
        "last_updated",
    }
    assert (row["observed_generation"], row["last_error"]["errorType"], row["last_error"]["message"]) == (1, "", "m")


async def test_report_reads_back_with_its_numbers_rounded_as_floats(call, cluster):
    path = f"/clusters/{cluster}/status"
    await call("PUT", path, report(last_error=None, metadata={"n": 2**53 + 1, "none": None}))
    [row] = (await call("GET", path))[1]["controller_status"]
    assert (row.get("last_error"), row["metadata"]) == (None, {"n": 2**53, "none": None})


async def test_report_with_a_nul_character_is_refused(call, cluster):
    assert (await call("PUT", f"/clusters/{cluster}/status", report(metadata={"text": "a\0b"})))[0] == 500


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"observed_generation": "1"}, 400),
        ({"observed_generation": True}, 400),
        ({"metadata": []}, 400),
        ({"conditions": [{"status": True}]}, 400),
        ({"conditions": [{"lastTransitionTime": "2026-05-04T09:30:00"}]}, 400),
        ({"last_error": "text"}, 400),
        ({"last_error": {"details": {"attempts": 3}}}, 400),
        ({"last_error": {"retryAfter": "5s"}}, 400),
        ({"controller_name": "x" * 256}, 500),
    ],
)
async def test_mistyped_report_is_refused(call, owner, cluster, fields, status):
    assert (await call("PUT", f"/clusters/{cluster}/status", report() | fields))[0] == status
    assert await owner.phase(cluster) == "Pending"


async def test_controller_may_read_and_report_on_a_nodepool_but_not_list_or_see_reports(call, owner, nodepool):
    path = f"/nodepools/{nodepool}"
    assert (await call("PUT", f"{path}/status", report(metadata=None)))[0] == 400
    assert (await call("PUT", f"{path}/status", report()))[0] == 200
    assert (await call("GET", "/nodepools"))[1]["nodepools"] is None
    assert await call("GET", f"{path}/status") == (404, NODEPOOL_404)
    assert (await owner.call("GET", f"{path}/status"))[1]["status"]["phase"] == "Ready"


async def test_nodepool_outlives_its_cluster_without_an_event(call, owner, events, cluster, nodepool):
    await owner.call("DELETE", f"/clusters/{cluster}")
    assert "nodepool.deleted" not in await events(cluster, "cluster.deleted")
    assert await call("GET", f"/clusters/{cluster}") == (404, {"error": "cluster not found"})
    assert (await call("GET", f"/nodepools/{nodepool}"))[0] == 200


async def test_phase_follows_current_reports_and_lags_a_new_spec(call, owner, cluster):
    async def phase_after(body):
        await call("PUT", f"/clusters/{cluster}/status", body)
        return await owner.phase(cluster)

    assert await phase_after(report("dns")) == "Ready"
    assert await phase_after(report("gated", conditions=[])) == "Progressing"
    assert await phase_after(report("gated", last_error={"message": "m"})) == "Progressing"
    status = (await call("GET", f"/clusters/{cluster}"))[1]["status"]
    reasons = [each["reason"] for each in (status, *status["conditions"])]
    assert reasons == ["ControllersWithErrors", "PartiallyReady", "PartiallyAvailableWithErrors"]
    assert await phase_after(report("gated")) == "Ready"
    assert (await owner.call("PUT", f"/clusters/{cluster}", {"spec": RELEASE}))[1]["generation"] == 2
    assert await owner.phase(cluster) == "Ready"
    assert await phase_after(report("dns", generation=1)) == "Pending"
    assert await phase_after(report("dns", generation=2)) == "Ready"


async def test_events_carry_the_contracted_keys(events, cluster, nodepool):
    types = ("cluster.created", "nodepool.created", "cluster.reconcile", "nodepool.reconcile")
    found = await events(cluster, *types)
    common = {"type", "cluster_id", "generation", "timestamp"}
    lifecycle = (common | {"id", "source"}, {"event_type", "cluster_id", "generation", "source", "timestamp"})
    reconcile = (common | {"reason", "metadata"}, {"event_type", "cluster_id", "reason"})
    assert [(topic, set(body), set(attributes)) for topic, body, attributes in map(found.get, types)] == [
        ("cluster-events", *lifecycle),
        ("nodepool-events", *(keys | {"nodepool_id"} for keys in lifecycle)),
        ("cluster-events", *reconcile),
        ("nodepool-events", *(keys | {"nodepool_id"} for keys in reconcile)),
    ]
    _, body, attributes = found["cluster.created"]
    assert re.search(r"\.\d{1,9}Z$", body["timestamp"]) and "." not in attributes["timestamp"]
    assert [found[each][1]["reason"] for each in types[2:]] == ["never_reconciled"] * 2


async def test_user_manages_clusters_and_nodepools(call, owner, cluster, nodepool):
    path = f"/clusters/{cluster}"
    assert (await owner.call("POST", "/clusters", {"name": "one", "spec": RELEASE}))[0] == 409
    _, changed = await owner.call("PUT", f"/nodepools/{nodepool}", {"spec": {"replicas": 0}})
    assert (changed["generation"], changed["spec"]["replicas"]) == (2, 0)
    assert (await owner.call("DELETE", f"/nodepools/{nodepool}"))[0] == 202
    assert await call("GET", f"/nodepools/{nodepool}") == (404, NODEPOOL_404)

    await call("PUT", f"{path}/status", report())
    assert (await owner.call("DELETE", path))[0] == 500
    assert (await owner.call("DELETE", f"{path}?force=true"))[0] == 202
    assert (await owner.call("POST", "/clusters", {"name": "one", "spec": RELEASE}))[0] == 409


async def test_controller_creates_reports_and_deletes(world, controller, subscriptions):
    owner = User(REAL_URL or world.backend.url)
    real = {
        "api_base_url": REAL_URL,
        "push_addr": "",
        "project_id": PROJECT,
        "events_subscription": ",".join(subscriptions.values()),
    }

    async def is_ready(plural, subject):
        return (await owner.call("GET", f"/{plural}/{subject['id']}/status"))[1]["status"]["phase"] == "Ready"

    async with controller.running(**(real if REAL_URL else {})):
        ours = [{"field": "name", "operator": "eq", "value": world.namespace, "onFail": "skip"}]
        await controller.configure(config_map(), preconditions=ours)
        await controller.configure(config_map("pool"), name="pools", trigger={"type": "nodepool"}, preconditions=ours)
        cluster = await owner.create("clusters", world.namespace)
        pool = await owner.create("nodepools", world.namespace, cluster_id=cluster["id"], spec={})
        await eventually(lambda: is_ready("clusters", cluster))
        await eventually(lambda: is_ready("nodepools", pool))
        assert await world.names("configmaps") == [f"{world.namespace}-pool", f"{world.namespace}-settings"]

        await owner.call("PUT", f"/clusters/{cluster['id']}", {"spec": RELEASE})
        await world.reaches(cluster, "Ready", generation=2)
        [row] = (await owner.call("GET", f"/clusters/{cluster['id']}/status"))[1]["controller_status"]
        assert (row["controller_name"], row["observed_generation"]) == (world.config, 2)

        await owner.call("DELETE", f"/clusters/{cluster['id']}?force=true")
        await world.is_cleaned_up(cluster)
        await world.is_cleaned_up(pool, "pools")
        assert await world.names("configmaps") == []
