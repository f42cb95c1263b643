"""Observe mode records differences, and writes to no target, subject or backend."""

from cls_controller.api.previews import Difference, Preview
from cls_controller.preview.differences import in_brief
from tests.objects.helpers import original_creates
from tests.preview.helpers import pass_over_object, ready_cluster, stored_versions
from tests.support.world import config_map


async def test_only_names_and_paths_are_recorded_beside_the_original(world, controller):
    async with controller.running(observe_only=True):
        cluster = await world.backend.create_cluster("alpha")
        theirs = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "alpha-settings"}}
        await original_creates(world, cluster, {**theirs, "data": {"size": "small"}})
        before = await stored_versions(world, "configmaps")
        await controller.configure(config_map(data={"size": "large"}), config_map("extra"))

        instance = await world.reaches(cluster, "Observing", "WouldChange")
        await controller.run_is(cluster, "COMPLETED")

    assert instance.status.differences == [
        f"change ConfigMap {world.namespace}/alpha-settings: data.size",
        f"create ConfigMap {world.namespace}/alpha-extra",
    ]
    assert instance.status.inventory == []
    assert await stored_versions(world, "configmaps") == before
    assert world.report(cluster) is None


async def test_switching_to_enforce_wakes_the_fleet_without_a_new_revision(world, running):
    cluster = await world.backend.create_cluster("alpha")
    observed = await running.configure(config_map(), mode="observe")
    await world.reaches(cluster, "Observing", "WouldChange")
    await running.run_is(cluster, "COMPLETED")

    enforced = await running.configure(config_map(), mode="enforce")

    assert (await world.reaches(cluster, "Ready")).status.differences == []
    assert enforced["revision"] == observed["revision"]
    assert await world.names("configmaps") == ["alpha-settings"]


async def test_deleted_cluster_keeps_its_objects_until_the_config_enforces_again(world, engine):
    await engine.configure(config_map())
    cluster = await ready_cluster(engine)
    await engine.configure(config_map(), mode="observe")
    await engine.settle(cluster, "Observing", "NoDifferences")

    await world.backend.delete_cluster(cluster["id"])
    await engine.settle(cluster, "Observing", "WouldChange", deleted=True)
    assert (await world.instance(cluster)).status.differences == [f"delete ConfigMap {world.namespace}/alpha-settings"]
    await engine.configure(config_map(), mode="obsrve", expect="Invalid")
    await engine.settle(cluster, "Observing")
    assert await world.names("configmaps") == ["alpha-settings"]

    await engine.configure(config_map())
    await engine.settle(cluster, "Deleted", "CleanedUp")
    assert await world.names("configmaps") == []


async def test_instance_that_only_observed_goes_with_its_cluster(world, engine):
    await engine.configure(config_map(data={"a": "{{ cluster.nonsense }}"}), mode="observe")
    cluster = await world.backend.create_cluster("alpha")
    await engine.settle(cluster, "Observing", "WouldFail")
    assert "cluster.nonsense" in (await world.instance(cluster)).status.message
    assert world.report(cluster) is None

    await engine.delete(cluster)

    assert await world.instance(cluster) is None


async def test_kubernetes_subject_gets_no_finalizer_or_event_and_a_second_pass_stores_nothing(world, engine):
    labels = {"test": world.namespace}
    trigger = {"type": "kubernetes", "apiVersion": "v1", "kind": "ServiceAccount", "selector": {"matchLabels": labels}}
    await engine.configure(config_map(object_name="robot-settings", data={"a": "b"}), trigger=trigger, mode="observe")
    metadata = {"name": "robot", "namespace": world.namespace, "labels": labels}
    body = await world.kube.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    engine.writes.clear()

    for _ in range(2):
        assert (await pass_over_object(engine, body)).outcome.reason == "WouldChange"

    dry_run = ("PATCH", world.path("configmaps", "robot-settings"))
    assert [each for each in engine.writes if each != dry_run] == [
        ("POST", world.path("secrets")),
        ("POST", world.path("controllerinstances")),
    ]
    assert await world.names("configmaps") == []


def test_recorded_differences_are_bounded_and_keep_the_deletions():
    created = [Difference(action="create", object=f"ConfigMap a/{number}") for number in range(60)]

    lines = in_brief(Preview(differences=[*created, Difference(action="delete", object="Namespace a")]))

    assert (len(lines), lines[0], lines[-1]) == (51, "delete Namespace a", "and 11 more")
