"""Events that outrun their commit, errors, and services that go away."""

import asyncio
import uuid

import pytest
from aiohttp import web
from temporalio.api.enums.v1 import EventType
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter

from cls_controller.api.crds import custom_resource_definitions
from clsctl.devstack.backend.events import lifecycle_event
from clsctl.devstack.backend.subject import Subject
from clsctl.devstack.kubernetes import Kubernetes
from clsctl.devstack.temporal import Temporal
from clsctl.devstack.waiting import eventually
from tests.support.controller import Controller, steps_in
from tests.support.world import World, config_map

INFRA = config_map(data={"infra": "{{ cluster.spec.infraID }}"})


async def announce(world, cluster, change, generation=1):
    """An event whose commit is up to the test."""
    await world.backend.emit(lifecycle_event(Subject("cluster", cluster | {"generation": generation}), change))


async def waits_for(controller, cluster, reason):
    await controller.run_is(cluster, "RUNNING")

    async def check():
        assert (await controller.handle(cluster).query("status"))["reason"] == reason
        return True

    await eventually(check, what=reason)


async def timers(controller, cluster):
    events = (await controller.handle(cluster).fetch_history()).events
    started = [each for each in events if each.event_type == EventType.EVENT_TYPE_TIMER_STARTED]
    return [each.timer_started_event_attributes.start_to_fire_timeout.ToMilliseconds() for each in started]


async def test_event_that_outruns_its_commit_is_waited_for(world, running):
    await running.configure(INFRA)
    cluster = {"id": str(uuid.uuid4())}
    world.backend.commit_delay = 0

    await announce(world, cluster, "created")
    await waits_for(running, cluster, "AwaitingCommit")
    world.backend.drop_events = True
    await world.backend.create_cluster("alpha", {"infraID": "one"}, id=cluster["id"])
    await world.reaches(cluster, "Ready")

    world.backend.drop_events = False
    await announce(world, cluster, "updated", generation=2)
    await waits_for(running, cluster, "AwaitingCommit")
    world.backend.drop_events = True
    await world.backend.update_cluster(cluster["id"], {"infraID": "two"})
    await world.reaches(cluster, "Ready", generation=2)


async def test_commit_that_fails_is_given_up(world, controller):
    async with controller.running(commit_wait="500ms"):
        await controller.configure(INFRA)
        never = {"id": str(uuid.uuid4())}
        await announce(world, never, "created")
        cluster = await world.backend.create_cluster("alpha")
        await announce(world, cluster, "updated", generation=2)

        await controller.run_is(never, "COMPLETED")
        await world.reaches(cluster, "Ready", generation=1)
        await controller.run_is(cluster, "COMPLETED")
    assert await world.instance(never) is None
    assert world.report(cluster)["observed_generation"] == 1


async def test_permanent_error_fails_the_run_once(world, running):
    await running.configure(config_map(object_name="Not A Name"))
    cluster = await world.backend.create_cluster("alpha")
    await world.reaches(cluster, "Failed", "ResourceCreationFailed")
    await running.run_is(cluster, "FAILED")

    assert steps_in(await running.handle(cluster).fetch_history()).count("apply") == 1
    assert world.report(cluster)["last_error"]["userActionable"]


async def test_backend_outage_is_retried_with_backoff_and_loses_no_event(world, running):
    await running.configure(INFRA)
    await world.backend.stop()
    cluster = await world.backend.create_cluster("alpha")
    await waits_for(running, cluster, "ClusterFetchFailed")

    async def three_waits():
        return waits if len(waits := await timers(running, cluster)) >= 3 else None

    first, second, third, *_ = await eventually(three_waits)
    assert first < second < third

    await world.backend.start()
    await world.reaches(cluster, "Ready")


async def test_refused_report_is_sent_once_the_backend_takes_it(world, running):
    async def read_only(request):
        return web.Response(status=503) if request.method == "PUT" else None

    await running.configure(INFRA)
    world.backend.fault = read_only
    cluster = await world.backend.create_cluster("alpha")
    await world.reaches(cluster, "Retrying", "ReportFailed")
    world.backend.fault = None
    await world.reaches(cluster, "Ready")
    assert world.backend.phase(cluster["id"]) == "Ready"


async def test_event_is_not_acknowledged_while_temporal_is_down(world, controller, tmp_path):
    with Temporal(tmp_path / "temporal") as temporal:
        controller.client = await Client.connect(temporal.address, data_converter=pydantic_data_converter)
        async with controller.running():
            await controller.configure(INFRA)
            await asyncio.to_thread(temporal.stop)
            cluster = await world.backend.create_cluster("alpha")
            assert world.backend.publish.pending == 1

            await asyncio.to_thread(temporal.start)
            await world.reaches(cluster, "Ready", timeout=60)
            assert world.backend.publish.pending == 0


@pytest.mark.usefixtures("controller")
async def test_work_resumes_after_an_outage_of_the_api_server(backend, temporal, push_addr, tmp_path):
    with Kubernetes(tmp_path / "kubernetes") as kubernetes:
        async with kubernetes.client() as kube:
            world = World(f"t{uuid.uuid4().hex[:8]}", kubernetes, kube, backend)
            namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": world.namespace}}
            for body in (*custom_resource_definitions(), namespace):
                await kube.apply(body)
            client = await Client.connect(temporal.address, data_converter=pydantic_data_converter)
            controller = Controller(world, client, push_addr, tmp_path)
            async with controller.running():
                await controller.configure(INFRA)
                leaving = await backend.create_cluster("leaving")
                await world.reaches(leaving, "Ready")

                api_server = kubernetes.processes[1]
                api_server.kill()
                coming = await backend.create_cluster("coming")
                await backend.delete_cluster(leaving["id"])
                await waits_for(controller, coming, "APIClientUnavailable")

                await asyncio.to_thread(api_server.start)
                await world.reaches(coming, "Ready", timeout=60)
                await world.is_cleaned_up(leaving, timeout=60)
                assert await world.names("configmaps") == ["coming-settings"]
            await client.get_schedule_handle(f"{world.namespace}/sweep").delete()
