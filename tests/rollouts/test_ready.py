"""The condition Ready is neither early nor late, and says what it waits for."""

import pytest

from cls_controller.api.errors import ControllerError
from tests.rollouts.helpers import Fleet, create_clusters, look, ready_of, release
from tests.support.world import config_map


async def first_look_at(fleet, version):
    """Before any instance has had its pass."""
    await fleet.world.write_config(release(version))
    return (await fleet.look(deliver=False)).state


async def test_phase_from_before_an_edit_makes_it_neither_complete_nor_incomplete(engine, world):
    fleet = Fleet(engine, await create_clusters(world, 1))
    status = await fleet.edit("v1", None, mode="observe")
    assert (status.state, "only observes" in ready_of(status).message) == ("Complete", True)
    assert await first_look_at(fleet, "v1") == "Progressing"

    await fleet.edit("bad", None)
    assert await first_look_at(fleet, "v2") == "Progressing"

    assert (await fleet.edit("v3", None, paused=True)).state == "Incomplete"
    assert await first_look_at(fleet, "v3") == "Progressing"

    await world.kube.delete(world.path("controllerconfigs", world.config))
    await fleet.events_for_all()
    assert await first_look_at(fleet, "v4") == "Progressing"


async def test_subject_that_is_being_deleted_lacks_nothing(engine, world):
    labels = {"for": world.config}
    metadata = {"name": "going", "labels": labels, "finalizers": ["example.test/hold"]}
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {**metadata, "namespace": world.namespace}}
    await world.kube.create(body)
    await world.kube.delete(world.path("configmaps", "going"))
    trigger = {"type": "kubernetes", "apiVersion": "v1", "kind": "ConfigMap", "selector": {"matchLabels": labels}}
    await world.write_config(config_map(object_name="made", data={"a": "b"}), trigger=trigger)

    assert (await Fleet(engine, []).look(deliver=False)).state == "Complete"


async def test_subjects_that_cannot_be_listed_are_told(engine, world):
    await world.backend.stop()
    await world.write_config(release("v1"))

    with pytest.raises(ControllerError):
        await look(engine)

    status = (await engine.runtime.configs.get(world.config)).status
    assert "its subjects cannot be listed: " in ready_of(status).message
