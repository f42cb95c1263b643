"""What a release stored means the same to the current code. Loading takes seconds, so one test tells the story."""

from pathlib import Path

import pytest
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from clsctl.devstack.waiting import eventually
from tests.data.helpers import password, password_in, renamed
from tests.upgrade.saved import SETTINGS, name_of, of_kind, phases, read_history
from worker.main import WORKFLOWS

HISTORIES = sorted(Path(__file__).parent.glob("format-*/histories/*.json"))
DELIVERED = ("Namespace", "Secret", "ConfigMap", "PersistentVolumeClaim", "Job", "Pod")
NEVER_DELETED = {
    "PersistentVolumeClaim cls-system/alpha-backup",  # retained
    "ConfigMap cls-system/alpha-found",
    "ConfigMap cls-system/common",  # shared
    "Secret cls-system/cls-controller-key",
    "Namespace cls-system",
    "Namespace kube-system",
    "Namespace shop",
}


def essentials(objects):
    """What an upgrade must not change. Labels, annotations and owner references may."""
    return {
        name_of(body): {
            "uid": body["metadata"]["uid"],
            "data": body.get("data"),
            "deleting": "deletionTimestamp" in body["metadata"],
        }
        for body in of_kind(objects, *DELIVERED, "Guestbook")
    }


def rollouts(objects):
    statuses = {body["metadata"]["name"]: body["status"] for body in of_kind(objects, "ControllerConfig")}
    return {
        name: (status["phase"], status["rollout"]["phase"], status.get("staging", {}).get("step"))
        for name, status in statuses.items()
    }


def assert_is_untouched(before, after):
    was, now = essentials(before), essentials(after)
    assert {name: now.get(name) for name in was} == was
    # No node runs, so a Job that was started again would still be there, whatever its TTL.
    assert set(map(name_of, of_kind(after, "Job", "Pod"))) == set(map(name_of, of_kind(before, "Job", "Pod")))


async def delete_every_subject(upgraded):
    world = upgraded.world
    await world.kube.patch(world.path("configmaps", "deleting-held"), {"metadata": {"finalizers": None}})
    paused = world.ref(upgraded.subject("paused"), "pools")
    await world.kube.patch(world.path("controllerinstances", paused.name), {"spec": {"paused": False}})
    await world.kube.delete(await world.kube.path_of(upgraded.subject("book")))
    # The node pools go with beta.
    for name in ("alpha", "beta"):
        await world.backend.delete_cluster(upgraded.subject(name)["id"])


async def test_upgrade_changes_nothing_and_cleanup_still_finds_everything(upgraded, saved):
    # The second pass reads whatever the first has stored in a new form.
    await upgraded.pass_everywhere()

    now = await upgraded.now()
    assert_is_untouched(saved.home, now.home)
    assert_is_untouched(saved.remote, now.remote)
    assert rollouts(now.home) == rollouts(saved.home)
    assert rollouts(now.home)["halted"] == ("Valid", "Halted", 1)

    async def phases_are_as_saved():
        # Any pass ends the phase Cancelled.
        expected = phases(saved.home) | {"pools/cancelled": ("Progressing", "ResourceNotReady")}
        # Its Pod lacks a ServiceAccount, which the release that saved format 1 took for an error.
        expected["pools/retrying"] = ("Progressing", "Waiting")
        assert phases((await upgraded.now()).home) == expected
        return True

    await eventually(phases_are_as_saved)

    await delete_every_subject(upgraded)

    async def cleaned_up():
        now = await upgraded.now()
        assert phases(now.home) == {}
        for before, after in ((saved.home, now.home), (saved.remote, now.remote)):
            was = essentials(before)
            left = {name: found for name, found in essentials(after).items() if name in was}
            assert left == {name: was[name] for name in NEVER_DELETED & was.keys()}
        return True

    await eventually(cleaned_up, timeout=60)


async def test_renaming_as_the_first_thing_after_an_upgrade_changes_nothing(installation, saved):
    world, alpha = installation.world, installation.subject("alpha")
    spec = (await world.get("controllerconfigs", "app"))["spec"]
    later = password("later", draw="randomString(16, name='password')")
    resources = [later, *(renamed(each, f"new-{each['name']}") for each in spec["resources"])]
    await world.kube.delete(world.path("controllerconfigs", "app"))
    await world.write_config(name="renamed", spec={**spec, "resources": resources, "statusFields": ""})

    async with installation.controller.running(**SETTINGS):
        await world.reaches(alpha, "Ready", config="renamed")

    now = await installation.now()
    assert_is_untouched(saved.home, now.home)
    assert_is_untouched(saved.remote, now.remote)
    assert await password_in(world, "later") == await password_in(world, "alpha-database")


@pytest.mark.parametrize("path", HISTORIES, ids=lambda path: f"{path.parents[1].name}-{path.stem}")
async def test_run_that_was_open_at_the_upgrade_replays(path):
    replayer = Replayer(
        workflows=WORKFLOWS, workflow_runner=UnsandboxedWorkflowRunner(), data_converter=pydantic_data_converter
    )
    await replayer.replay_workflow(read_history(path))
