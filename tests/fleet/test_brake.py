"""The brake in both its forms. Large fleets are driven without Temporal."""

from datetime import timedelta

import pytest
from aiohttp import web

from cls_controller.api.base import utc_now
from cls_controller.fleet.wake_reasons import SLICES
from clsctl import approval
from clsctl.devstack.waiting import eventually
from tests.fleet.helpers import each_of, sweep
from tests.support.world import config_map, resource


async def fleet_of(size, world, engine):
    await engine.configure(config_map())
    clusters = [await world.backend.create_cluster(f"c{number}") for number in range(size)]
    await each_of(clusters, engine.settle)
    return clusters


async def sweeps(engine, count=2):
    """At consecutive ticks. The first marks, and a later one may release. Returns the ids that were released."""
    interval = engine.runtime.settings.sweep_interval
    woken = [await sweep(engine, utc_now() + interval * tick) for tick in range(count)]
    return {subject for each in woken for subject, reason in each.items() if reason == "released"}


def vanish(world, subjects, gone=True):
    for subject in subjects:
        world.backend.subjects[subject["id"]].deleted = gone


async def phases(engine):
    return [instance.status.phase async for instance in engine.runtime.instances.all()]


@pytest.mark.parametrize("size", [2, 200])
async def test_wrong_backend_deletes_nothing(world, engine, size):
    clusters = await fleet_of(size, world, engine)

    async def proxy(request):
        return web.Response(status=404, text="404 page not found")

    async def knows_nobody(request):
        return web.json_response({"error": "cluster not found"}, status=404)

    world.backend.fault = proxy
    await each_of(clusters, engine.run_pass)
    assert await phases(engine) == ["Retrying"] * size

    world.backend.fault = knows_nobody
    assert await sweeps(engine) == set()
    assert await phases(engine) == ["AwaitingApproval"] * size

    world.backend.fault = None
    vanish(world, clusters)
    assert await sweeps(engine, 1) == set()
    assert await phases(engine) == ["AwaitingApproval"] * size
    assert not [path for method, path in engine.writes if method == "DELETE"]

    # One more than may go, with all the others back as witnesses.
    missing = clusters[: 4 if size == 200 else 0]
    vanish(world, clusters[len(missing) :], gone=False)
    assert await sweeps(engine) == set()
    assert (await phases(engine)).count("Ready") == size - len(missing)
    assert len(await world.names("configmaps")) == size


async def test_few_vanished_clusters_are_marked_then_released_with_their_node_pools(world, engine):
    *vanished, witness = await fleet_of(4, world, engine)
    await engine.configure(config_map(data={"pool": "{{ nodepool.name }}"}), name="pools")
    pool = await world.backend.create_nodepool(vanished[0]["id"], "pool")
    await engine.settle(pool, config="pools")
    vanish(world, vanished)

    assert await sweeps(engine, 1) == set()
    assert len(await world.names("configmaps")) == 5
    assert await sweeps(engine, 1) == {each["id"] for each in (*vanished, pool)}
    assert await world.names("configmaps") == [f"{witness['name']}-settings"]


async def test_clusters_that_the_backend_still_lists_are_not_released(world, engine):
    """Only the sweep's rotating slice finds these, so they would otherwise go a few at a time."""
    first, _ = await fleet_of(2, world, engine)

    async def denies_one(request):
        if first["id"] in request.path:
            return web.json_response({"error": "cluster not found"}, status=404)
        return None

    world.backend.fault = denies_one
    await engine.settle(first, "AwaitingApproval")
    assert await sweeps(engine) == set()


async def test_node_pools_that_vanish_together_are_not_released_a_slice_at_a_time(world, engine):
    (cluster,) = await fleet_of(1, world, engine)
    await engine.configure(config_map(data={"pool": "{{ nodepool.name }}"}), name="z-pools")
    pools = [await world.backend.create_nodepool(cluster["id"], f"p{number}") for number in range(5)]
    await each_of(pools, lambda pool: engine.settle(pool, config="z-pools"))
    vanish(world, pools)
    await engine.settle(pools[0], "AwaitingApproval", config="z-pools")
    assert await sweeps(engine, SLICES + 1) == set()

    vanish(world, pools[1:], gone=False)
    assert await sweeps(engine) == {pools[0]["id"]}


async def test_approval_holds_for_one_absence_and_passes_over_an_instance_that_has_gone(world, engine):
    gone, returned = await fleet_of(2, world, engine)
    vanish(world, [gone, returned])
    await sweeps(engine, 1)
    listed = await approval.awaiting_approval(engine.runtime, world.config)
    await engine.settle(gone, "Deleted", deleted=True)
    vanish(world, [returned], gone=False)
    await engine.settle(returned)
    since = max(instance.status.absence.since for instance in listed)
    await eventually(lambda: utc_now() - since > timedelta(seconds=1), what="a later absence to differ")

    await approval.approve(engine.runtime, listed)
    vanish(world, [returned])
    for _ in range(2):
        assert (await engine.run_pass(returned)).outcome.phase == "AwaitingApproval"


async def test_edit_that_renames_every_namespace_deletes_none_until_approved(world, running):
    def namespace(suffix):
        name = world.namespace + "-{{ cluster.name }}-" + suffix
        return resource("home", f'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: "{name}"\n')

    async def living():
        found = await world.kube.list(world.path("namespaces"), f"cls.redhat.com/controller={world.config}")
        names = (each["metadata"]["name"] for each in found if "deletionTimestamp" not in each["metadata"])
        return {name.removeprefix(f"{world.namespace}-") for name in names}

    await running.configure(namespace("old"))
    clusters = [await world.backend.create_cluster(name) for name in "ab"]
    await each_of(clusters, lambda cluster: world.reaches(cluster, "Ready"))
    await running.configure(namespace("new"))
    await each_of(clusters, lambda cluster: world.reaches(cluster, "AwaitingApproval", "PruneHeld"))
    await running.run_is(clusters[0], "RUNNING")

    code, listed, _ = await running.clsctl("rollout", "approve", world.config, stdin="n\n")
    assert code == 1
    assert f"{world.namespace}-a-old" in listed and f"{world.namespace}-b-old" in listed and "-new" not in listed
    assert await living() == {"a-old", "b-old", "a-new", "b-new"}

    assert (await running.clsctl("rollout", "approve", world.config, stdin="y\n"))[0] == 0

    async def only_new():
        return await living() == {"a-new", "b-new"}

    await eventually(only_new)


async def test_missing_cluster_is_cleaned_up_once_approved(world, running):
    await running.configure(config_map())
    cluster = await world.backend.create_cluster("alpha")
    await world.reaches(cluster, "Ready")
    vanish(world, [cluster])
    await world.backend.reconcile_cluster(cluster["id"])
    await world.reaches(cluster, "AwaitingApproval", "SubjectMissing")

    code, listed, _ = await running.clsctl("rollout", "approve", world.config, "--yes")
    assert code == 0 and "is missing from the backend" in listed and "alpha-settings" in listed
    await world.is_cleaned_up(cluster)
    assert await world.names("configmaps") == []
