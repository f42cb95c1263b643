"""The CRDs on a real API server, and what becomes of a config's edits."""

import asyncio

import pytest

from cls_controller.api.crds import custom_resource_definitions
from clsctl.devstack.waiting import eventually
from tests.support.world import config_map, resource


def undescribed(schema, path=""):
    for name, child in schema.get("properties", {}).items():
        if not child.get("description"):
            yield f"{path}.{name}"
        yield from undescribed(child, f"{path}.{name}")
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield from undescribed(schema[key], path)


async def test_served_crds_describe_every_field(world):
    for definition in custom_resource_definitions():
        served = await world.kube.get(await world.kube.path_of(definition))
        assert list(undescribed(served["spec"]["versions"][0]["schema"]["openAPIV3Schema"])) == []


async def test_kubectl_shows_the_fleet(world, engine, tools, tmp_path):
    status = await engine.configure(config_map())
    await engine.settle(await world.backend.create_cluster("alpha"))

    options = [f"--kubeconfig={world.kubernetes.kubeconfig}", f"--cache-dir={tmp_path}", "-n", world.namespace]
    kubectl = await asyncio.create_subprocess_exec(
        tools / "kubectl", "get", "cls", "-o", "wide", *options, stdout=asyncio.subprocess.PIPE
    )
    rows = [line.split()[1:] for line in (await kubectl.communicate())[0].decode().splitlines() if "/" in line]
    config, instance = sorted(rows, key=lambda row: row[0] != "Valid")
    assert config[:5] == ["Valid", "cluster", "jinja2", "Waking", "False"]
    assert instance[:4] == [world.config, "alpha", "Ready", "ResourcesReady"]
    assert config[6] == instance[5] == status.revision


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"precondition": []}, "spec.precondition: there is no such field; did you mean preconditions?"),
        ({"resources": [config_map(dependOn=[])]}, "spec.resources[0].dependOn: there is no such field; did you"),
        ({"preconditions": [{"field": "a", "operator": "is", "value": 1}]}, "operator: cannot be 'is'; use 'eq'"),
        ({"resources": [resource("a", "a: 1\nb: {{ x }")]}, "spec.resources[0].template, line 2: "),
        ({"timeout": "soon"}, "spec.timeout: is not a duration"),
        ({"trigger": {"type": "kubernetes"}}, "spec.trigger: is incomplete; give the subject's apiVersion and kind"),
        ({"target": {"authMethod": "token"}}, "spec.target: cannot use token without a Secret; add secretRef"),
        ({"resources": [config_map(object_name="{{ .cluster.name }}", data={"a": "b"})]}, "spec.templateEngine: "),
        ({"resources": [config_map(object_name="{{ nodepool.name }}")]}, "set trigger.type"),
    ],
)
async def test_invalid_edit_is_explained_and_the_last_good_revision_keeps_running(world, engine, fields, message):
    good = await engine.configure(config_map())

    bad = await engine.configure(config_map(data={"edit": "bad"}), expect="Invalid", **fields)
    assert message in bad.message
    assert (bad.revision, bad.observed_generation, bad.conditions[0].status) == (good.revision, 2, "False")
    await engine.settle(await world.backend.create_cluster("alpha"))
    assert (await world.get("configmaps", "alpha-settings"))["data"] == {"cluster": "alpha"}


async def test_engine_and_trigger_change_when_the_edit_says_so(engine):
    await engine.configure(config_map())
    pools = config_map(object_name="{{ .nodepool.name }}", data={"a": "b"})
    status = await engine.configure(pools, templateEngine="go", trigger={"type": "nodepool"})
    assert (status.engine, status.trigger) == ("go", "nodepool")


async def test_rule_values_of_any_type_survive_the_api_server(world, engine):
    await engine.configure(
        config_map(),
        preconditions=[
            {"field": "generation", "operator": "eq", "value": 1},
            {"field": "name", "operator": "in", "value": ["alpha"]},
            {"field": "spec.networking.clusterNetwork", "operator": "eq", "value": None},
        ],
    )
    await engine.settle(await world.backend.create_cluster("alpha"))


async def test_edit_reaches_every_instance_with_no_event(world, running):
    world.backend.drop_events = True
    names = ["alpha", "beta", "gamma"]
    clusters = [await world.backend.create_cluster(name) for name in names]
    await running.configure(config_map(data={"edit": "first"}))
    for cluster in clusters:
        await world.reaches(cluster, "Ready")

    await running.configure(config_map(data={"edit": "second"}))

    async def edited():
        return all([(await world.get("configmaps", f"{name}-settings"))["data"]["edit"] == "second" for name in names])

    await eventually(edited)


async def test_named_controller_serves_one_config_and_reports_under_its_name(world, controller):
    await world.write_config(config_map("other"), name="other")
    async with controller.running(controller_name="dns", config_name=world.config):
        await controller.configure(config_map())
        cluster = await world.backend.create_cluster("alpha")
        await world.reaches(cluster, "Ready")
    await controller.client.get_schedule_handle(f"{world.namespace}/dns/sweep").delete()
    assert list(world.backend.subjects[cluster["id"]].reports) == ["dns"]
    assert await world.names("configmaps", "cls.redhat.com/controller=dns") == ["alpha-settings"]
    assert "status" not in await world.get("controllerconfigs", "other")
