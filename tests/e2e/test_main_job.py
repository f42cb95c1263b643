"""From a cluster event to applied objects and a report, through Temporal."""

from temporalio.api.enums.v1 import EventType

from clsctl.devstack.waiting import eventually
from tests.support.controller import steps_in
from tests.support.world import config_map, job

ONCE = {"resourceManagement": {"newGenerationOnly": True}}


async def test_cluster_is_applied_reported_changed_and_cleaned_up(world, running, node):
    await running.configure(config_map(data={"infra": "{{ cluster.spec.infraID }}"}), job(**ONCE))

    cluster = await world.backend.create_cluster("alpha", {"infraID": "one"})
    await world.reaches(cluster, "Ready")
    await running.run_is(cluster, "COMPLETED")
    applied = await world.get("configmaps", "alpha-settings")
    assert applied["data"] == {"infra": "one"}
    assert (
        applied["metadata"]["labels"].items()
        >= {
            "cls.redhat.com/controller": world.config,
            "cls.redhat.com/cluster-id": cluster["id"],
            "cluster-id": cluster["id"],
            "cluster-generation": "1",
        }.items()
    )
    assert world.backend.phase(cluster["id"]) == "Ready"
    assert world.report(cluster)["metadata"]["resources"]["check"]["resource_status"]["succeeded"] == 1

    await world.backend.update_cluster(cluster["id"], {"infraID": "two"})
    await world.reaches(cluster, "Ready", generation=2)
    assert (await world.get("configmaps", "alpha-settings"))["data"] == {"infra": "two"}
    assert len(await world.names("jobs")) == 2
    assert world.report(cluster)["observed_generation"] == 2

    await world.backend.delete_cluster(cluster["id"])
    await world.is_cleaned_up(cluster)
    assert await world.names("configmaps") == await world.names("jobs") == await world.names("pods", None) == []


async def test_history_names_each_step_and_each_wait(world, running, node):
    await running.configure(job(outcome="Hold"))
    cluster = await world.backend.create_cluster("alpha")
    await world.reaches(cluster, "Progressing")

    async def named_timer():
        events = (await running.handle(cluster).fetch_history()).events
        timers = [each for each in events if each.event_type == EventType.EVENT_TYPE_TIMER_STARTED]
        return any(b"has not completed" in each.user_metadata.summary.data for each in timers)

    await eventually(named_timer)
    steps = steps_in(await running.handle(cluster).fetch_history())
    assert "evaluate render apply observe report" in " ".join(steps)
