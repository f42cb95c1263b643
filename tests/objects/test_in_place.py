"""Updating objects in place, beside other writers."""

import base64

import pytest

from cls_controller.kube.client import APPLY, ApiError
from tests.data.helpers import approve
from tests.objects.helpers import (
    HOLD,
    Crash,
    crashing_after,
    deployment,
    failing,
    intercepting,
    managed,
    manifest,
    object_writes,
    placed,
    uid,
)
from tests.support.world import config_map, resource


def secret(texts, **fields):
    return resource("login", manifest("Secret", "login", stringData=texts), **fields)


async def secret_texts(world):
    data = (await world.get("secrets", "login"))["data"]
    return {key: base64.b64decode(value).decode() for key, value in data.items()}


async def test_changed_data_arrives_and_removed_keys_go_without_a_new_generation(world, engine, cluster):
    await engine.configure(config_map(data={"a": "1", "b": "2"}), secret({"user": "x", "old": "y"}))
    await engine.settle(cluster)
    await engine.configure(config_map(data={"a": "3"}), secret({"user": "z"}))
    await engine.settle(cluster)
    assert (await world.get("configmaps", "alpha-settings"))["data"] == {"a": "3"}
    assert await secret_texts(world) == {"user": "z"}


async def test_others_fields_labels_and_finalizers_stay_while_our_drift_is_repaired(world, engine, cluster):
    ours = manifest("ConfigMap", "one", metadata={"finalizers": ["example.test/ours"]}, data={"a": "1"})
    await engine.configure(resource("one", ours))
    await engine.settle(cluster)
    theirs = {"labels": {"team": "x"}, "finalizers": ["example.test/ours", HOLD]}
    await world.kube.patch(world.path("configmaps", "one"), {"metadata": theirs, "data": {"a": "drift", "b": "2"}})
    await engine.settle(cluster)
    assert (await world.get("configmaps", "one"))["data"] == {"a": "1", "b": "2"}

    await engine.configure(resource("one", manifest("ConfigMap", "one", data={"a": "1"})))
    await engine.settle(cluster)
    metadata = (await world.get("configmaps", "one"))["metadata"]
    assert (metadata["labels"]["team"], metadata["finalizers"]) == ("x", [HOLD])


async def test_unchanged_pass_writes_nothing_despite_server_defaults(world, engine, cluster, node):
    service = manifest("Service", "web", spec={"ports": [{"port": 80}]})
    await engine.configure(resource("web", deployment()), resource("service", service), secret({"a": "b"}))
    await engine.settle(cluster)
    await engine.settle(cluster)
    engine.writes.clear()
    await engine.settle(cluster)
    assert engine.writes == []


async def test_random_and_timestamped_names_hold_still_between_passes(world, engine, cluster):
    await engine.configure(config_map(object_name="x-{{ randomString(6) }}-{{ timestamp }}"))
    await engine.settle(cluster)
    [name] = await world.names("configmaps")
    await engine.settle(cluster)
    assert await world.names("configmaps") == [name]


async def test_ignored_field_is_set_at_creation_and_then_left_to_others(world, engine, cluster):
    ignoring = managed(ignoreFields=["spec.replicas"])
    await engine.configure(resource("web", deployment(replicas=2, paused=True), **ignoring))
    await engine.run_pass(cluster)
    assert (await world.get("deployments", "web"))["spec"]["replicas"] == 2
    await world.kube.patch(world.path("deployments", "web") + "/scale", {"spec": {"replicas": 8}})
    await engine.configure(resource("web", deployment(replicas=2, paused=True, minReadySeconds=1), **ignoring))
    await engine.settle(cluster, "Progressing", "ResourceNotReady")
    spec = (await world.get("deployments", "web"))["spec"]
    assert (spec["replicas"], spec["minReadySeconds"]) == (8, 1)


async def test_ignored_field_survives_being_dropped_from_the_template(world, engine, cluster):
    await engine.configure(resource("web", deployment(replicas=3, paused=True, metadata={"annotations": {"a": "1"}})))
    await engine.run_pass(cluster)
    ignoring = managed(ignoreFields=["spec.replicas", "metadata.annotations.a"])
    await engine.configure(resource("web", deployment(paused=True, minReadySeconds=1), **ignoring))
    await engine.settle(cluster, "Progressing", "ResourceNotReady")
    live = await world.get("deployments", "web")
    assert (live["spec"]["replicas"], live["spec"]["minReadySeconds"]) == (3, 1)
    assert live["metadata"]["annotations"]["a"] == "1"


@pytest.mark.parametrize("path", ["stringData.password", "data.password"])
async def test_ignored_key_of_a_secret_keeps_its_value(world, engine, cluster, path):
    await engine.configure(secret({"user": "a", "password": "first"}, **managed(ignoreFields=[path])))
    await engine.settle(cluster)
    await engine.configure(secret({"user": "b", "password": "second"}, **managed(ignoreFields=[path])))
    await engine.settle(cluster)
    assert await secret_texts(world) == {"user": "b", "password": "first"}


def claim(storage_class, size="1Gi", **fields):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    body = manifest("PersistentVolumeClaim", "data", spec={**spec, "storageClassName": storage_class})
    return resource("data", body, readyWhen=[{"field": "spec", "operator": "exists"}], **fields)


async def test_immutable_change_fails_naming_the_field_and_is_replaced_only_on_request(world, engine, cluster):
    await engine.configure(claim("slow"))
    await engine.settle(cluster)
    first = await world.get("persistentvolumeclaims", "data")

    await engine.configure(claim("fast"))
    state = await engine.settle(cluster, "Failed", "ImmutableField")
    assert state.settled
    assert "cannot change spec" in state.outcome.summary
    assert uid(await world.get("persistentvolumeclaims", "data")) == uid(first)

    await engine.configure(claim("fast", **managed(replaceOnImmutable=True)))
    await engine.settle(cluster, "AwaitingApproval", "PruneHeld")
    assert uid(await world.get("persistentvolumeclaims", "data")) == uid(first)

    assert "PersistentVolumeClaim" in await approve(engine)
    await engine.settle(cluster)
    assert (await world.get("persistentvolumeclaims", "data"))["spec"]["storageClassName"] == "fast"


@pytest.mark.parametrize("app", ["web", "other"], ids=["alone", "beside an immutable change"])
async def test_other_validation_errors_never_replace(world, engine, cluster, app):
    replacing = managed(replaceOnImmutable=True)
    await engine.configure(resource("web", deployment(replicas=0), **replacing))
    await engine.run_pass(cluster)
    await engine.configure(resource("web", deployment(replicas=-1, app=app), **replacing))
    await engine.settle(cluster, "Failed", "ResourceUpdateFailed")
    assert not [path for method, path in engine.writes if method == "DELETE"]


async def test_found_object_is_never_replaced(world, engine, cluster):
    theirs = await world.kube.create(placed(world, manifest("ConfigMap", "one", data={"a": "1"}, immutable=True)))
    await engine.configure(config_map(data={"a": "2"}, object_name="one", **managed(replaceOnImmutable=True)))
    await engine.settle(cluster, "Failed", "ImmutableField")
    assert uid(await world.get("configmaps", "one")) == uid(theirs)


async def test_second_owner_waits_names_the_first_and_neither_writes_nor_deletes(world, engine, cluster):
    await engine.configure(config_map(data={"by": "first"}))
    await engine.configure(config_map(data={"by": "second"}), name="second")
    await engine.settle(cluster)
    engine.writes.clear()
    state = await engine.settle(cluster, "Progressing", "OwnedByAnother", config="second")
    assert f"{world.config} for cluster {cluster['id']}" in state.outcome.summary
    await engine.delete(cluster, config="second")
    assert object_writes(engine) == []
    assert (await world.get("configmaps", "alpha-settings"))["data"] == {"by": "first"}


async def test_second_owner_takes_its_turn_once_the_first_has_gone(world, engine, cluster):
    other = await world.backend.create_cluster("beta")
    await engine.configure(config_map(object_name="one"))
    await engine.settle(cluster)
    await engine.settle(other, "Progressing", "OwnedByAnother")
    await engine.delete(cluster)
    await engine.settle(other)
    assert (await world.get("configmaps", "one"))["data"] == {"cluster": "beta"}


async def test_shared_object_bears_no_instances_marks_and_outlives_them_all(world, engine, cluster):
    other = await world.backend.create_cluster("beta")
    await engine.configure(config_map(data={"a": "1"}, object_name="one", **managed(ownership="shared")))
    await engine.settle(cluster)
    first = await world.get("configmaps", "one")
    await engine.settle(other)
    await engine.delete(cluster)
    await engine.delete(other)
    assert await world.get("configmaps", "one") == first
    assert first["metadata"]["labels"] == {"cls.redhat.com/shared": "true"}


async def test_found_object_is_updated_and_never_deleted_even_after_a_crash(world, engine, cluster):
    await world.kube.create(placed(world, manifest("ConfigMap", "one", data={"theirs": "1"})))
    await engine.configure(config_map(object_name="one"))
    with crashing_after(engine, "PATCH", "/configmaps/one"), pytest.raises(Crash):
        await engine.run_pass(cluster)
    await engine.settle(cluster)
    await engine.delete(cluster)
    left = await world.get("configmaps", "one")
    assert left["data"] == {"theirs": "1", "cluster": "alpha"}
    assert not left["metadata"].get("labels")


async def test_object_that_appears_between_our_read_and_our_write_counts_as_found(world, engine, cluster):
    async def somebody_is_faster(method, path, send):
        if method == "PATCH" and path.endswith("/one") and not await world.get("configmaps", "one"):
            await world.kube.create(placed(world, manifest("ConfigMap", "one")))
        return await send()

    await engine.configure(config_map(object_name="one"))
    with intercepting(engine, somebody_is_faster):
        await engine.settle(cluster)
    await engine.delete(cluster)
    assert await world.get("configmaps", "one")


async def test_late_update_does_not_bring_a_deleted_object_back(world, engine, cluster):
    async def deleted_meanwhile(method, path, send):
        if method == "PATCH" and path.endswith("/alpha-settings"):
            await world.kube.delete(path)
        return await send()

    await engine.configure(config_map(data={"a": "1"}))
    await engine.settle(cluster)
    await engine.configure(config_map(data={"a": "2"}))
    with intercepting(engine, deleted_meanwhile):
        assert (await engine.run_pass(cluster)).outcome.reason == "Conflict"
    assert await world.get("configmaps", "alpha-settings") is None
    await engine.settle(cluster)
    assert (await world.get("configmaps", "alpha-settings"))["data"] == {"a": "2"}


async def test_server_lets_an_apply_at_version_one_create_but_not_update(world, engine):
    """Kubernetes does not document this, and telling created from found rests on it."""

    def create():
        body = manifest("ConfigMap", "one", metadata={"resourceVersion": "1"})
        options = {"query": {"fieldManager": "test"}, "content_type": APPLY}
        return engine.runtime.home.request("PATCH", world.path("configmaps", "one"), body, **options)

    assert uid(await create())
    with pytest.raises(ApiError) as refusal:
        await create()
    assert refusal.value.code == 409


@pytest.mark.parametrize("code", [403, 404, 500])
async def test_failed_read_is_not_absence(world, engine, cluster, code):
    await engine.configure(config_map())
    await engine.settle(cluster)
    before = (await world.instance(cluster)).status.inventory
    engine.writes.clear()
    with failing(engine, "GET", "/configmaps/", code):
        assert (await engine.run_pass(cluster)).outcome.phase == "Retrying"
    assert object_writes(engine) == []
    assert (await world.instance(cluster)).status.inventory == before


async def test_long_config_name_is_shortened_in_the_label_and_whole_in_an_annotation(world, engine, cluster):
    name = "n" * 64
    await engine.configure(config_map(), name=name)
    await engine.settle(cluster, config=name)
    metadata = (await world.get("configmaps", "alpha-settings"))["metadata"]
    assert len(metadata["labels"]["cls.redhat.com/controller"]) <= 63
    assert metadata["annotations"]["cls.redhat.com/controller"] == name
    await engine.delete(cluster, config=name)
    assert await world.names("configmaps") == []


async def test_literals_arrive_as_kubectl_would_send_them(world, engine, cluster):
    template = """
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: one}
        data:
          ca: |
            -----BEGIN CERTIFICATE-----
            ---
        ---
        ---
        apiVersion: v1
        kind: PodTemplate
        metadata: {name: one}
        template:
          spec:
            terminationGracePeriodSeconds: {{ 432000000 }}
            containers: [{name: main, image: "{{ '1e3' }}"}]
            volumes: [{name: ca, configMap: {name: one, defaultMode: 0600}}]
    """
    await engine.configure(resource("both", template))
    await engine.settle(cluster)
    assert (await world.get("configmaps", "one"))["data"]["ca"] == "-----BEGIN CERTIFICATE-----\n---\n"
    pod = (await world.get("podtemplates", "one"))["template"]["spec"]
    assert pod["volumes"][0]["configMap"]["defaultMode"] == 384
    assert (pod["terminationGracePeriodSeconds"], pod["containers"][0]["image"]) == (432000000, "1e3")


async def test_refused_secret_is_not_quoted(world, engine, cluster):
    await engine.configure(resource("login", manifest("Secret", "login", stringData={"pin": 73914628})))
    state = await engine.settle(cluster, "Failed", "ResourceCreationFailed")
    assert "73914628" not in f"{state} {await world.instance(cluster)} {world.report(cluster)}"


async def test_oversized_object_fails_once_naming_its_resource(world, engine, cluster):
    await engine.configure(
        config_map("big", {f"k{n}": "{{ values.text }}" for n in range(11)}), values={"text": "x" * 10**5}
    )
    state = await engine.run_pass(cluster)
    assert (state.outcome.phase, state.outcome.resource, state.settled) == ("Failed", "big", True)


async def test_object_rendered_by_two_resources_is_refused(world, engine, cluster):
    await engine.configure(config_map("a", {"by": "a"}, object_name="one"), config_map("b", object_name="one"))
    await engine.settle(cluster, "Failed", "DuplicateObject")
    assert (await world.get("configmaps", "one"))["data"] == {"by": "a"}


@pytest.mark.parametrize("replaced", [False, True], ids=["lost", "replaced"])
async def test_without_its_key_an_instance_applies_nothing_but_still_cleans_up(
    world, engine, cluster, monkeypatch, replaced
):
    monkeypatch.setattr("cls_controller.store.key.CACHE_SECONDS", 0)
    await engine.configure(config_map(data={"password": "{{ randomString(12) }}"}))
    await engine.settle(cluster)
    await world.kube.delete(world.path("secrets", "cls-controller-key"))
    if replaced:
        await world.kube.create(placed(world, manifest("Secret", "cls-controller-key", stringData={"key": "other"})))
    engine.writes.clear()
    await engine.settle(cluster, "Retrying", "InstallationKeyMismatch")
    assert object_writes(engine) == []
    await engine.delete(cluster)
    assert await world.names("configmaps") == []
