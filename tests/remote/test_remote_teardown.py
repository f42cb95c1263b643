"""A teardown on a remote target."""

import pytest

from tests.objects.helpers import manifest
from tests.remote.kit import TARGET, kubeconfig_for, write_secret
from tests.support.world import config_map, resource

RESOURCES = [
    config_map(),
    resource(
        "farewell", manifest("ConfigMap", "farewell"), runAt="deletion", resourceManagement={"ownership": "retained"}
    ),
]


@pytest.mark.parametrize("target", ["stays", "dies", "is said to die once the teardown is blocked"])
async def test_it_runs_there_unless_the_target_dies_with_its_subject(world, engine, far, target):
    await write_secret(world, {"kubeconfig": kubeconfig_for(far.kubernetes)})
    await engine.configure(*RESOURCES, target=TARGET | {"diesWithSubject": target == "dies"})
    cluster = await world.backend.create_cluster("alpha")
    await engine.settle(cluster)
    await world.backend.delete_cluster(cluster["id"])
    if target != "stays":
        await world.kube.delete(world.path("secrets", TARGET["secretRef"]["name"]))
    if target not in ("stays", "dies"):
        await engine.settle(cluster, "Deleting", "TeardownFailed", deleted=True, reread=True)
        await engine.configure(*RESOURCES, target=TARGET | {"diesWithSubject": True})

    await engine.settle(cluster, "Deleted", deleted=True)
    assert bool(await far.get("configmaps", "farewell")) == (target == "stays")
