"""Hooks and the teardown through Maestro, where each object of theirs is a bundle."""

from clsctl.devstack.node import Node
from clsctl.devstack.waiting import eventually
from tests.maestro.kit import plain
from tests.objects.helpers import uid
from tests.teardown.kit import annotated, at_deletion, chart, hook


async def test_hook_and_teardown_run_on_the_consumer(world, engine, consumer, agent):
    far, kept = consumer.cluster, annotated(plain("kept"), {"helm.sh/resource-policy": "keep"})
    documents = [kept, hook("pre-install", "migrate")]
    await engine.configure(chart(*documents), at_deletion(outcome="Hold"), target=consumer.target())
    cluster = await world.backend.create_cluster("alpha")
    async with Node(far.kubernetes) as node:
        await engine.settle(cluster)
        assert await far.names("jobs") == ["migrate"]
        migration = uid(await far.get("jobs", "migrate"))

        await world.backend.delete_cluster(cluster["id"])

        async def runs():
            await engine.run_pass(cluster, deleted=True)
            return await far.kube.list(far.path("pods"), "job-name=deregister")

        await eventually(runs)
        assert uid(await far.get("jobs", "migrate")) == migration
        await node.finish(far.namespace, "job-name=deregister")
        await engine.settle(cluster, "Deleted", "CleanedUp")
    assert await far.names("jobs") == await consumer.bundles(cluster) == []
    assert await far.get("configmaps", "kept")
