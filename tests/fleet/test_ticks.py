"""Periodic `reconcile` events: absorbed when a pass provably changes nothing, and only then."""

import pytest
from aiohttp import web
from prometheus_client import REGISTRY

from cls_controller.api.passes import Hint
from clsctl.devstack.waiting import eventually
from starter import ticks
from tests.fleet.helpers import NEVER_READY, holds
from tests.support.world import config_map


async def absorbs(engine, subject, *, through=None, **hint):
    config = await engine.runtime.configs.get(engine.world.config)
    return await (through or ticks.Ticks(engine.runtime)).absorb(engine.world.ref(subject), config, Hint(**hint))


@pytest.fixture
async def settled(world, engine):
    await engine.configure(config_map())
    cluster = await world.backend.create_cluster("alpha")
    await engine.settle(cluster)
    assert await absorbs(engine, cluster)
    return cluster


async def _edited(world, engine, cluster):
    await world.kube.patch(world.path("configmaps", "alpha-settings"), {"data": {"cluster": "wrong"}})


async def _deleted(world, engine, cluster):
    await world.kube.delete(world.path("configmaps", "alpha-settings"))


async def _updated(world, engine, cluster):
    await world.backend.update_cluster(cluster["id"], {"infraID": "new"})


async def _missing(world, engine, cluster):
    await world.backend.delete_cluster(cluster["id"])


async def _report_lost(world, engine, cluster):
    world.backend.subjects[cluster["id"]].reports.clear()


async def _reconfigured(world, engine, cluster):
    await engine.configure(config_map(data={"other": "value"}))


async def _paused(world, engine, cluster):
    await world.kube.patch(world.path("controllerinstances", world.ref(cluster).name), {"spec": {"paused": True}})


async def _backend_broken(world, engine, cluster):
    async def fault(request):
        return web.Response(status=500)

    world.backend.fault = fault


@pytest.mark.parametrize(
    "change", [_edited, _deleted, _updated, _missing, _report_lost, _reconfigured, _paused, _backend_broken]
)
async def test_tick_after_any_change_is_left_to_a_run_and_the_check_writes_nothing(world, engine, settled, change):
    async def stored():
        return await world.instance(settled), await world.get("configmaps", "alpha-settings"), world.report(settled)

    await change(world, engine, settled)
    before = await stored()

    assert not await absorbs(engine, settled)
    assert await stored() == before


async def test_tick_for_a_new_or_waiting_instance_is_left_to_a_run(world, engine):
    await engine.configure(config_map(**NEVER_READY))
    cluster = await world.backend.create_cluster("alpha")
    assert not await absorbs(engine, cluster)

    await engine.settle(cluster, "Progressing")
    assert not await absorbs(engine, cluster)


async def test_tick_that_says_a_node_pools_report_is_lacking_is_left_to_a_run(world, engine):
    await engine.configure(config_map(data={"pool": "{{ nodepool.name }}"}))
    cluster = await world.backend.create_cluster("alpha")
    pool = await world.backend.create_nodepool(cluster["id"], "workers")
    await engine.settle(pool)

    assert await absorbs(engine, pool)
    assert not await absorbs(engine, pool, resend=True)


async def test_after_one_check_hangs_the_ticks_behind_it_go_straight_to_runs(world, engine, settled, monkeypatch):
    starter = ticks.Ticks(engine.runtime)
    monkeypatch.setattr(ticks, "REST_SECONDS", 3600)
    with monkeypatch.context() as patch:
        patch.setattr(ticks, "PROOF_SECONDS", 0)
        assert not await absorbs(engine, settled, through=starter)

    assert not await absorbs(engine, settled, through=starter)
    assert await absorbs(engine, settled)


async def test_unchanged_tick_starts_no_run_and_the_next_repairs_drift_without_a_watch(world, controller, monkeypatch):
    monkeypatch.setattr(ticks, "PROOF_SECONDS", 60)
    async with controller.running(enable_watches=False):
        await controller.configure(config_map())
        cluster = await world.backend.create_cluster("alpha")
        await world.reaches(cluster, "Ready")
        run = await controller.run_is(cluster, "COMPLETED")

        await world.backend.reconcile_cluster(cluster["id"])
        await eventually(lambda: REGISTRY.get_sample_value("cls_ticks_absorbed_total", {"config": world.config}))
        assert (await controller.handle(cluster).describe()).run_id == run.run_id

        await _deleted(world, None, cluster)
        await world.backend.reconcile_cluster(cluster["id"])
        await holds(world, "alpha-settings", {"cluster": "alpha"})
