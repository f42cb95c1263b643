"""Kubernetes lookups, on a real API server."""

import base64

from clsctl.devstack.waiting import eventually
from tests.support.world import config_map


def lookup(name="found", kind="ConfigMap", api_version="v1", **request):
    return {"name": name, "kubernetes": {"apiVersion": api_version, "kind": kind, **request}}


def named(name, object_name, **fields):
    found = lookup(name, **fields)
    found["kubernetes"]["name"] = object_name
    return found


async def put(world, name, data, kind="ConfigMap", **labels):
    metadata = {"name": name, "namespace": world.namespace, "labels": labels}
    await world.kube.apply({"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": data})


async def test_name_gives_an_object_or_null_and_labels_give_a_list(world, engine):
    await put(world, "one", {"zone": "a"}, tenant="alpha")
    await put(world, "two", {"zone": "b"}, tenant="beta")
    data = {
        "one": "{{ lookups.one.data.zone }}",
        "absent": "{{ lookups.absent is none }}",
        "listed": "{{ lookups.found | map(attribute='metadata.name') | join(',') }}",
    }
    lookups = [named("one", "one"), named("absent", "three"), lookup(matchLabels={"tenant": "{{ cluster.name }}"})]
    await engine.configure(config_map(data=data), lookups=lookups)
    await engine.settle(await world.backend.create_cluster("alpha"))
    assert (await world.get("configmaps", "alpha-settings"))["data"] == {"one": "a", "absent": "true", "listed": "one"}


async def test_tenants_value_cannot_widen_the_question(world, engine):
    value = "{{ cluster.spec.infraID }}"

    async def outcome(asked, infra_id):
        await engine.configure(config_map(), lookups=[asked])
        state = await engine.run_pass(await world.backend.create_cluster("alpha", {"infraID": infra_id}))
        return state.outcome.phase, state.outcome.reason

    assert await outcome(lookup(matchLabels={"tenant": value}), "a,b!=c") == ("Failed", "LookupFailed")
    assert await outcome(named("found", value), "") == ("Failed", "TemplateRenderFailed")
    assert await outcome(named("found", value), "..") == ("Failed", "LookupFailed")
    assert await outcome(named("found", value), "../secrets/x") == ("Failed", "LookupFailed")
    assert await outcome(lookup(namespace=value), "..") == ("Failed", "LookupFailed")


async def test_kind_that_is_not_served_is_waited_for_and_is_no_empty_list(world, engine):
    await engine.configure(config_map(), lookups=[lookup(kind="Nothing", api_version="nowhere.example/v1")])
    await engine.settle(await world.backend.create_cluster("alpha"), "Progressing")
    assert await world.names("configmaps") == []


async def test_secret_that_was_looked_up_stays_out_of_the_report(world, engine):
    await put(world, "token", {"token": base64.b64encode(b"correct-horse-battery").decode()}, kind="Secret")
    fields = "leak: it is {{ lookups.token.data.token | base64decode }}"
    await engine.configure(lookups=[named("token", "token", kind="Secret")], statusFields=fields)
    cluster = await world.backend.create_cluster("alpha")
    await engine.settle(cluster)
    assert "leak" not in world.report(cluster)["metadata"] and "horse" not in str(world.report(cluster))
    assert "statusFields, leak is withheld" in (await world.instance(cluster)).status.warnings[0]


async def test_change_of_what_was_looked_up_wakes_the_instance(world, running):
    async def zone_is(zone):
        return (await world.get("configmaps", "alpha-settings"))["data"] == {"zone": zone}

    data = {"zone": "{{ lookups.one.data.zone | default('none') }}"}
    await running.configure(config_map(data=data), lookups=[named("one", "one")])
    cluster = await world.backend.create_cluster("alpha")
    await world.reaches(cluster, "Ready")
    await running.run_is(cluster, "COMPLETED")
    for zone in "ab":
        await put(world, "one", {"zone": zone})
        await eventually(lambda zone=zone: zone_is(zone), what=f"the zone {zone}")
