"""The condition Ready is neither early nor late, and says what it waits for."""

import pytest

from cls_controller.api.errors import ControllerError
from tests.rollouts.helpers import Fleet, release
from tests.support.world import config_map


async def test_config_that_observes_says_so_and_is_not_ready_as_soon_as_it_enforces(fleet):
    status = await fleet.edit("v2", None, mode="observe")
    assert status.state == "Complete"
    assert "only observes" in next(each.message for each in status.conditions if each.type == "Ready")

    await fleet.world.write_config(release("v2"))
    assert (await fleet.look(deliver=False)).state == "Progressing"


async def test_config_that_is_resumed_is_on_its_way(fleet):
    assert (await fleet.edit("v2", None, paused=True)).state == "Incomplete"

    await fleet.world.write_config(release("v2"))
    assert (await fleet.look(deliver=False)).state == "Progressing"


async def test_edit_that_may_mend_a_failed_fleet_is_on_its_way(fleet):
    await fleet.edit("bad", None)

    await fleet.world.write_config(release("v2"))
    assert (await fleet.look(deliver=False)).state == "Progressing"


async def test_config_that_comes_back_is_not_ready_before_its_instances_are_taken_up(fleet):
    await fleet.world.kube.delete(fleet.world.path("controllerconfigs", fleet.world.config))
    await fleet.events_for_all()

    await fleet.world.write_config(release("v2"))
    assert (await fleet.look(deliver=False)).state == "Progressing"


async def test_subject_that_is_being_deleted_lacks_nothing(engine, world):
    labels = {"for": world.config}
    metadata = {"name": "going", "labels": labels, "finalizers": ["example.test/hold"]}
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {**metadata, "namespace": world.namespace}}
    await world.kube.create(body)
    await world.kube.delete(world.path("configmaps", "going"))
    trigger = {"type": "kubernetes", "apiVersion": "v1", "kind": "ConfigMap", "selector": {"matchLabels": labels}}
    await world.write_config(config_map(object_name="made", data={"a": "b"}), trigger=trigger)

    assert (await Fleet(engine, []).look()).state == "Complete"


async def test_subjects_that_cannot_be_listed_are_told(fleet):
    await fleet.world.backend.stop()
    await fleet.world.write_config(release("v2"))

    with pytest.raises(ControllerError):
        await fleet.look()

    status = (await fleet.engine.runtime.configs.get(fleet.world.config)).status
    assert "its subjects cannot be listed: " in next(each.message for each in status.conditions if each.type == "Ready")
