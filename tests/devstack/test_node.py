import time
import uuid

import pytest

from clsctl.devstack.node import OUTCOME, RUN_SECONDS
from clsctl.devstack.waiting import eventually

pytestmark = pytest.mark.usefixtures("node")

PODS = "/api/v1/namespaces/default/pods"


@pytest.fixture
def name():
    return f"node-{uuid.uuid4().hex[:8]}"


def pod_template(name, annotations, **spec):
    return {
        "metadata": {"labels": {"app": name}, "annotations": annotations},
        "spec": {"containers": [{"name": "main", "image": "none"}], **spec},
    }


def job(name, annotations, **pod_spec):
    spec = {"backoffLimit": 0, "template": pod_template(name, annotations, restartPolicy="Never", **pod_spec)}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def deployment(name, annotations):
    spec = {"selector": {"matchLabels": {"app": name}}, "template": pod_template(name, annotations)}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


async def wait_for_condition(kube, obj, condition):
    async def holds():
        conditions = (await kube.get(await kube.path_of(obj)))["status"].get("conditions", [])
        return any(c["type"] == condition and c["status"] == "True" for c in conditions)

    await eventually(holds, what=condition)


async def running_pod(kube, name):
    async def find():
        pods = await kube.list(PODS, f"app={name}")
        return next((pod for pod in pods if pod["status"]["phase"] == "Running"), None)

    return await eventually(find)


@pytest.mark.parametrize(("annotations", "condition"), [({}, "Complete"), ({OUTCOME: "Failed"}, "Failed")])
async def test_job_ends_as_its_pod_is_annotated(kube, name, annotations, condition):
    await wait_for_condition(kube, await kube.apply(job(name, annotations)), condition)


async def test_pod_runs_for_the_seconds_asked(kube, name):
    began = time.monotonic()
    await wait_for_condition(kube, await kube.apply(job(name, {RUN_SECONDS: "2.5"})), "Complete")
    assert time.monotonic() - began >= 2.5


async def test_held_job_runs_until_it_is_finished(kube, node, name):
    held = await kube.apply(job(name, {OUTCOME: "Hold"}))
    await running_pod(kube, name)
    await node.finish("default", f"app={name}", "Failed")
    await wait_for_condition(kube, held, "Failed")


async def test_deployment_becomes_available(kube, name):
    await wait_for_condition(kube, await kube.apply(deployment(name, {})), "Available")


async def test_held_deployment_is_unready_until_it_is_finished(kube, node, name):
    held = await kube.apply(deployment(name, {OUTCOME: "Hold"}))
    assert not (await running_pod(kube, name))["status"]["containerStatuses"][0]["ready"]
    await node.finish("default", f"app={name}")
    await wait_for_condition(kube, held, "Available")


@pytest.mark.parametrize("placement", [{}, {"nodeName": "somewhere"}])
async def test_running_pod_goes_with_its_job(kube, name, placement):
    held = await kube.apply(job(name, {OUTCOME: "Hold"}, **placement))
    await running_pod(kube, name)
    await kube.delete(await kube.path_of(held), propagationPolicy="Foreground")

    async def gone():
        return not await kube.list(PODS, f"app={name}")

    await eventually(gone, timeout=15)


async def test_privileged_container_is_accepted_as_in_a_real_cluster(kube, name):
    agent = {"name": "main", "image": "none", "securityContext": {"privileged": True}}
    await wait_for_condition(kube, await kube.create(job(name, {}, containers=[agent])), "Complete")
