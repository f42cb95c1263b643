"""`explain` and `rollout status` say where readiness was only assumed."""

import json

from tests.objects.helpers import widget, widget_definition, widget_path
from tests.support.world import config_map, resource


async def test_assumed_readiness_is_shown_until_there_is_evidence(world, engine, clsctl):
    await world.kube.apply(widget_definition(world))
    await engine.configure(resource("rule", widget(world)), config_map())
    cluster = await world.backend.create_cluster("alpha")
    await engine.settle(cluster)
    why = f"Widget {world.namespace}/one has no status"

    _, out, _ = await clsctl("explain", "alpha")
    assert f"rule: assumed ready: {why}" in out
    assert "settings: ready" in out
    [told] = json.loads((await clsctl("explain", "alpha", "-o", "json"))[1])
    assert [(each["readiness"], each["assumed"]) for each in told["resources"]] == [("ready", True), ("ready", False)]

    code, out, _ = await clsctl("rollout", "status", world.config)
    assert (code, out.count("assumed")) == (0, 1)
    assert f"resource rule is assumed ready in 1 instance: {why}" in out
    _, out, err = await clsctl("rollout", "status", world.config, "-o", "json")
    assert json.loads(out)
    assert why in err

    await world.kube.patch(widget_path(world), {"status": {"phase": "Ready"}})
    assert "assumed" not in (await clsctl("explain", "alpha"))[1]
    await engine.settle(cluster)
    assert "assumed" not in (await clsctl("rollout", "status", world.config))[1]


async def test_assumed_readiness_is_shown_from_the_record_when_the_subject_is_gone(world, engine, clsctl):
    await world.kube.apply(widget_definition(world))
    await engine.configure(resource("rule", widget(world)))
    cluster = await world.backend.create_cluster("alpha")
    await engine.settle(cluster)
    await world.backend.delete_cluster(cluster["id"])

    _, out, _ = await clsctl("explain", "alpha")
    assert "as last recorded" in out
    assert "rule: assumed ready: Widget" in out
