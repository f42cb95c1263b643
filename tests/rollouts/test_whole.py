"""Staged rollouts on the whole product, with the commands that people run."""

import json

from clsctl.devstack.backend.events import lifecycle_event
from clsctl.devstack.waiting import eventually
from tests.fleet.helpers import each_of
from tests.rollouts.helpers import create_clusters, look, release, settings_of, versions


async def staging_of(world):
    return (await world.get("controllerconfigs", world.config))["status"].get("staging", {})


async def all_have(world, clusters, version, timeout=30):
    async def check():
        instances = await world.kube.list(world.path("controllerinstances"))
        assert [each["status"]["phase"] for each in instances] == ["Ready"] * len(clusters)
        return set(await versions(world, clusters)) == {version}

    await eventually(check, what=f"a ready fleet on {version}", timeout=timeout)


async def test_abort_returns_the_canary_and_undo_restores_the_spec(world, running):
    policy = {"steps": [1], "bake": "1h"}
    good = await running.configure(release("v1"), rollout=policy)
    clusters = await create_clusters(world, 2)
    await all_have(world, clusters, "v1")
    await world.write_config(release("bad"), rollout=policy)

    code, out, _ = await running.clsctl("rollout", "status", world.config, "--watch")
    assert code == 1
    assert f"Halted: step 1 failed on {clusters[0]['name']}" in out

    code, _, err = await running.clsctl("rollout", "abort", world.config, stdin="n\n")
    assert (code, good["revision"] in err) == (1, True)
    assert "annotations" not in (await world.get("controllerconfigs", world.config))["metadata"]
    assert (await running.clsctl("rollout", "abort", world.config, "--yes"))[0] == 0
    await all_have(world, clusters, "v1")

    assert (await running.clsctl("rollout", "undo", world.config, stdin="y\n"))[0] == 0
    code, out, _ = await running.clsctl("rollout", "status", world.config, "--watch", "-o", "json")
    [status] = json.loads(out)
    assert (code, status["revision"], status["rollout"]["phase"]) == (0, good["revision"], "Complete")
    assert (await world.get("controllerconfigs", world.config))["spec"]["rollout"] == policy


async def test_commands_refuse_what_they_cannot_do(world, engine, controller):
    await engine.configure(release("v1"))
    for arguments, problem in [
        (("status", world.config[:-1]), f"did you mean {world.config}?"),
        (("abort", world.config, "--yes"), "no staged rollout"),
        (("undo", world.config, "--yes"), "no earlier revision"),
    ]:
        code, out, err = await controller.clsctl("rollout", *arguments)
        assert (code, out, problem in err) == (1, "", True), err


async def test_bad_edit_is_exposed_stops_at_the_canary_and_rolls_back_although_the_worker_is_killed(
    world, engine, controller, tmp_path
):
    policy = {"steps": [1, "10%", "100%"], "bake": "1h", "onFailure": "rollback"}
    # Settled without Temporal, which is quicker, and is not what this test is about.
    await world.write_config(release("v1"), rollout=policy)
    await look(engine)
    world.backend.drop_events = True
    canary, *others = clusters = await create_clusters(world, 200)
    await each_of(clusters, engine.run_pass)
    world.backend.drop_events = False
    before = await settings_of(world, others)

    bad = release("bad")
    candidate = await world.get("controllerconfigs", world.config)
    candidate["spec"]["resources"] = [bad]
    (tmp_path / "bad.json").write_text(json.dumps(candidate))
    code, out, err = await controller.clsctl("diff", str(tmp_path / "bad.json"))
    assert code == 1, err
    assert all(text in out for text in ("200 clusters: this diff", "- v1", "+ bad")), out

    async with controller.running(worker=False):
        # The canary cannot finish a pass while the backend is away, so the kill is certain to fall midway.
        worker = await controller.spawn("worker")
        await world.backend.stop()
        await world.write_config(bad, rollout=policy)
        await world.reaches(canary, "Retrying")
        assert worker.kill() == -9
        assert (await staging_of(world)).items() >= {"state": "Staging", "step": 1, "waiting": 1}.items()
        await world.backend.start()
        # Events arrive meanwhile for clusters outside the step.
        late = [lifecycle_event(world.backend.subjects[cluster["id"]], "created") for cluster in others[:10]]
        await each_of(late, world.backend.emit)
        await controller.spawn("worker")

        async def rolled_back():
            return (staging := await staging_of(world))["state"] == "RolledBack" and staging

        staging = await eventually(rolled_back, timeout=90)
        assert staging["message"] == f"step 1 failed on {canary['name']} (ResourceFailed), and maxFailures is 0"
        await each_of(others[:10], lambda cluster: controller.run_is(cluster, "COMPLETED"))
        await all_have(world, clusters, "v1")
    assert await settings_of(world, others) == before
