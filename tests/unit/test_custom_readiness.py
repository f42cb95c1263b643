"""The conventions by which a custom object is ready, pending or failed."""

import json
import random
from collections import Counter

import pytest

from cls_controller.api.targets import Live
from cls_controller.objects.readiness import finish_of, health_of
from cls_controller.objects.readiness.schemas import can_tell_readiness
from tests.unit.test_readiness import NOW, VERSIONS, having

GATEWAY_API = "gateway.networking.k8s.io/v1"


def health(status, spec=None, kind="Widget", api_version="example.test/v1"):
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"generation": 2}, "spec": spec, "status": status}
    return health_of(Live(body, expects_status=True), NOW)


def at_generation(generation, *conditions):
    return {"conditions": [each | {"observedGeneration": generation} for each in having(*conditions)["conditions"]]}


@pytest.mark.parametrize(
    "status",
    [
        having("Synced=True", "Degraded=False"),
        having("NoErrors=True"),
        having("Ready=True", "BackupReady=False", "Progressing=True"),
        having("Available=True", "Progressing=True/NewReplicaSetAvailable"),
        having("Installed=True", "UpgradeAvailable=False", "MetricsReady=False/MetricsDisabled"),
        having("Synced=False", "Synced=True"),
        {"conditions": [{"type": "Ready", "status": True}]},
        {"phase": "Running"},
        {"phase": "Cluster in healthy state"},
        {"health": {"status": "Healthy"}},
        {"ready": True},
        {"replicas": 2, "readyReplicas": 2},
        {"phase": "Ready", "observedGeneration": "7bcdbf7bd9"},
        {"phase": "Ready", "observedGeneration": "8575574967"},
        {"phase": "Ready", "history": [having("Succeeded=False")]},
        {"parents": [at_generation(1, "Accepted=False"), at_generation(2, "Accepted=True")]},
    ],
)
def test_ready_on_evidence(status):
    assert (health(status).state, health(status).assumed) == ("ready", False)


@pytest.mark.parametrize(
    ("status", "named"),
    [
        (having("Synced=False"), "Synced=False"),
        (having("Ready=True", "Synced=False"), "Synced=False"),
        (having("Available=True", "Degraded=True"), "Degraded=True"),
        (having("Available=True", "Progressing=True/ReplicaSetUpdated"), "Progressing=True"),
        (having("Available=True", "Progressing=False/RolloutAborted"), "Progressing=False"),
        (having("NotReady=True"), "NotReady=True"),
        (having("Ready=False/ReconcileFailed", "FetchFailed=True"), "Ready=False"),
        (having("Succeeded=False/Running"), "Succeeded=False"),
        (having("Reconciling=True") | {"phase": "Failed"}, "Reconciling=True"),
        (at_generation(1, "Failed=True"), "older generation"),
        (at_generation(1, "Synced=True"), "older generation"),
        (at_generation(1, "Ready=False") | {"phase": "Failed"}, "older generation"),
        ({"phase": "Ready", "observedGeneration": "1"}, "older generation"),
        ({"ingress": [having("Admitted=False")]}, "Admitted=False in status.ingress[0]"),
        ({"phase": "Error"}, "status.phase=Error"),
        ({"phase": "Setting up primary"}, "readyWhen"),
        ({"phase": "Running", "startedAt": "2026-01-01T00:00:00Z"}, "status.phase=Running"),
        ({"updateStatus": "failed"}, "status.updateStatus=failed"),
        ({"statuses": {"a": {"state": "Rejected"}}}, "status.statuses.a.state=Rejected"),
        ({"readyToUse": False}, "status.readyToUse=false"),
        ({"error": {"message": "no disk"}}, "status.error"),
        ({"replicas": 3, "readyReplicas": 1}, "1 of 3 readyReplicas"),
        ({"replicas": 3, "readyReplicas": 3, "updatedReplicas": 1}, "1 of 3 updatedReplicas"),
        (None, "readyWhen"),
    ],
)
def test_what_may_pass_is_pending_and_named(status, named):
    assert health(status).state == "pending"
    assert named in health(status).summary


@pytest.mark.parametrize(
    "status",
    [
        {"phase": "Failed"},
        {"state": "FAILED"},
        having("Failed=True"),
        having("InvalidSpec=True", "Available=True"),
        having("Example.Terminal=True"),
        having("Succeeded=False/RunFailed"),
        having("Available=True", "Progressing=False/ProgressDeadlineExceeded"),
    ],
)
def test_terminal_failure_is_failed_at_once(status):
    assert health(status).state == "failed"


@pytest.mark.parametrize("status", [{"url": "x"}, {"phase": "Plaid"}, {"state": 2}, having("Other=False")])
def test_status_that_tells_nothing_is_assumed_ready(status):
    assert (health(status).state, health(status).assumed) == ("ready", True)
    assert not health(None, kind="CronJob", api_version="batch/v1").assumed


def test_counts_follow_the_spec_and_a_partition_holds_updates_back():
    status = {"replicas": 2, "readyReplicas": 2, "updatedReplicas": 1}
    assert health(status, {"replicas": 3}).summary == "has 2 of 3 readyReplicas"
    assert health(status, {"replicas": 2, "updateStrategy": {"partition": 1}}).state == "ready"
    assert health({"replicas": 1}, {"replicas": 3}).summary == "has 1 of 3 replicas"


def test_gateway_api_and_cluster_api_are_held_to_their_specifications():
    assert health(having("Accepted=True"), None, "Gateway", GATEWAY_API).summary == "has no Programmed condition yet"
    route = health({"parents": [having("Accepted=True")]}, {"parentRefs": [{}, {}]}, "HTTPRoute", GATEWAY_API)
    assert (route.state, "1 of 2 parents" in route.summary) == ("pending", True)
    assert health({"failureMessage": "no quota"}, None, "Machine", "cluster.x-k8s.io/v1beta1").state == "failed"
    assert health({"failureMessage": "no quota"}).state == "pending"


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (None, False),
        ({"type": "object"}, False),
        ({"properties": {"bindings": {"items": {"properties": {"conditions": {}}}}}}, False),
        ({"properties": {"conditions": {}}}, True),
        ({"properties": {"parents": {}}}, True),
        ({"properties": {"syncStatus": {}}}, True),
        ({"x-kubernetes-preserve-unknown-fields": True}, True),
    ],
)
def test_schema_that_can_tell_readiness(status, expected):
    assert can_tell_readiness({"properties": {"status": status}}) == expected


def test_no_shape_of_status_raises_or_puts_its_text_in_the_summary():
    chance, secret = random.Random(17), "not ready: hunter2"
    keys = [
        *("conditions", "type", "status", "reason", "message", "phase", "state", "observedGeneration", "parents"),
        *("replicas", "readyReplicas", "updatedReplicas", "containerStatuses", "error", "ready", secret),
    ]
    leaves = [None, True, 0, 2, -1.5, float("inf"), 10**30, "9" * 5000, "", "True", "Failed", "Running", secret]

    def value(depth):
        shape = chance.randrange(4) if depth else 0
        if shape == 1:
            return [value(depth - 1) for _ in range(chance.randrange(3))]
        return {key: value(depth - 1) for key in chance.sample(keys, 6)} if shape else chance.choice(leaves)

    for kind, version in [*VERSIONS.items(), ("Pod", "v1"), ("Service", "v1"), ("HTTPRoute", GATEWAY_API)]:
        for _ in range(200):
            status = value(4)
            assert "hunter2" not in health(status, value(1), kind, version).summary
            finish_of({"apiVersion": version, "kind": kind, "metadata": {}, "status": status})


def test_figures_on_argo_cds_health_tests(shared):
    cases = json.loads((shared / "vectors/readiness.json").read_text())
    labels = Counter(case["state"] for case in cases)
    found = Counter((case["state"], health_of(Live(case["object"], expects_status=True), NOW).state) for case in cases)
    print(labels, found)
    assert found["pending", "ready"] + found["failed", "ready"] <= 0.16 * (labels["pending"] + labels["failed"])
    assert found["ready", "ready"] >= 0.88 * labels["ready"]
    assert found["ready", "failed"] + found["pending", "failed"] == 0
