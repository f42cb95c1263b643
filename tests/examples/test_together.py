"""Version resolution, a hosted cluster and its node pool, as three configs of one installation."""

import pytest

from clsctl.devstack.waiting import eventually
from tests.examples.examples import READY, config_of, define, operate, sample_spec
from tests.lookups.site import release_graph, respond, serving
from tests.maestro.stand_in import Agent, Maestro

HYPERSHIFT = "hypershift.openshift.io/v1beta1"
RESOLVER, HOSTED, POOLS = "cls-version-resolution-controller", "hypershift-maestro", "nodepool"


@pytest.fixture
async def management(second_kubernetes):
    async with second_kubernetes.client() as kube:
        for kind in ("HostedCluster", "NodePool"):
            await define(kube, HYPERSHIFT, kind)
        yield kube


@pytest.fixture
async def updates(world, controller, second_kubernetes, management):
    """The three examples run, with the stand-in Maestro as their target. Gives their update service."""
    pull_secret = {
        "metadata": {"name": "pull-secret", "namespace": world.namespace},
        "data": {".dockerconfigjson": "e30="},
    }
    await world.kube.create({"apiVersion": "v1", "kind": "Secret", **pull_secret})
    async with (
        serving() as site,
        Maestro() as maestro,
        Agent(maestro.store, "east-1", second_kubernetes),
        controller.running(cincinnati_base_url=site.url),
    ):
        address = {"endpoint": maestro.endpoint, "restEndpoint": maestro.rest_endpoint, "consumer": "east-1"}
        await controller.configure(**config_of("version-resolution"))
        for example in (HOSTED, POOLS):
            await controller.configure(**config_of(example), target={"type": "maestro", "maestroConfig": address})
        yield site


async def test_cluster_and_node_pool_get_the_resolved_release_are_upgraded_and_go_together(world, updates, management):
    backend, spec = world.backend, sample_spec(HOSTED)
    updates.answer = respond(status=503)
    cluster = await backend.create_cluster("harbor", spec)
    pool = await backend.create_nodepool(cluster["id"], "workers", sample_spec(POOLS, "nodepool"))
    folder = f"/apis/{HYPERSHIFT}/namespaces/clusters-{cluster['id']}"
    hosted, workers = f"{folder}/hostedclusters/harbor", f"{folder}/nodepools/workers"

    async def both_have(version):
        images = [(await management.get(path) or {}).get("spec", {}).get("release") for path in (hosted, workers)]
        assert images == [{"image": f"registry.example.com/release:{version}"}] * 2
        return True

    await world.reaches(cluster, "Retrying", "LookupFailed", config=RESOLVER)
    await world.reaches(pool, "Progressing", "Waiting", config=POOLS)
    assert [await management.get(hosted), await management.get(workers)] == [None, None]

    updates.answer = release_graph("4.20.1", "4.20.2")
    await eventually(lambda: both_have("4.20.1"), what="the first release")
    await operate(management, hosted, conditions=[{"type": "Available", "status": "True", "observedGeneration": 1}])
    wanted = await operate(management, workers, conditions=[READY], replicas=3)
    assert (wanted["clusterName"], wanted["platform"]["gcp"]["machineType"]) == ("harbor", "n2-standard-8")
    await world.reaches(cluster, "Ready", config=HOSTED)
    await world.reaches(pool, "Ready", config=POOLS)
    assert [backend.phase(each["id"]) for each in (cluster, pool)] == ["Ready", "Ready"]
    assert world.report(pool, POOLS)["metadata"]["replicas"] == 3

    await backend.update_cluster(cluster["id"], spec | {"release": {"version": "4.20.2"}})
    await eventually(lambda: both_have("4.20.2"), what="the upgrade")

    await backend.delete_cluster(cluster["id"])
    for subject, config in ((pool, POOLS), (cluster, HOSTED), (cluster, RESOLVER)):
        await world.is_cleaned_up(subject, config, timeout=60)
    assert [await management.get(hosted), await management.get(workers)] == [None, None]
