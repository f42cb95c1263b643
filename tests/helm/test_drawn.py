"""Charts that draw passwords and certificates hold still."""

import base64
import json
import random
import string
from dataclasses import replace

import pytest
from cryptography import x509

from cls_controller.lookups.helm.lookup import HelmLookups
from cls_controller.lookups.helm.program import Helm
from cls_controller.lookups.sources.shared import Sources
from cls_controller.objects.drawn.fields import overlaid, varying_fields
from cls_controller.objects.drawn.holding import hold
from cls_controller.preview.diffing import diff_fleet
from cls_controller.templates import write_yaml
from tests.helm.charts import SETTINGS, chart_files
from tests.objects.helpers import managed, manifest
from tests.support.world import resource
from tests.teardown.kit import Story, hook

SECRET = """\
{{- $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
data:
  password: {{ b64enc $password }}
  url: {{ printf "db://app:%s@%s/main" $password (.Values.host | default "one") | b64enc }}
  {{- if semverCompare ">1" .Chart.Version }}
  copy: {{ printf "--password=%s" $password | b64enc }}
  {{- end }}
"""
WORK = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  annotations:
    checksum/secret: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum }}
data: {size: "{{ .Values.size }}"}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ .Release.Name }}-{{ randAlpha 6 | lower }}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: example.test/a, args: [--token={{ randAlphaNum 12 }}]}]
"""
CERTIFICATES = """\
{{- $ca := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}
{{- range .Values.servers }}
{{- $server := genSignedCertWithKey . nil (list .) 365 $ca (genPrivateKey "ecdsa") }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ . }}}
data: {tls.crt: {{ b64enc $server.Cert }}, tls.key: {{ b64enc $server.Key }}}
{{- end }}
{{- range .Values.clients }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ . }}}
data: {caBundle: {{ b64enc $ca.Cert }}}
{{- end }}
"""


def restart(engine):
    runtime = engine.runtime
    helm = HelmLookups(runtime.settings, Sources(runtime.settings))
    engine.runtime = replace(runtime, lookups={**runtime.lookups, "helm": helm})


async def secret(world, name="alpha"):
    return {key: base64.b64decode(text).decode() for key, text in (await world.get("secrets", name))["data"].items()}


async def test_password_outlasts_restarts_edits_upgrades_and_deletions(world, engine, repository, node):
    async def checksum():
        return (await world.get("configmaps", "alpha"))["metadata"]["annotations"]["checksum/secret"]

    for version in ("1.0.0", "2.0.0"):
        repository.publish(chart_files({"secret.yaml": SECRET, "work.yaml": WORK}, version))
    cluster = await world.backend.create_cluster("alpha", {})
    await engine.configure(repository.resource())
    await engine.settle(cluster)
    first, first_sum, jobs = await secret(world), await checksum(), await world.kube.list(world.path("jobs"))
    password, status = first["password"], (await world.instance(cluster)).status
    assert "Secret alpha (data.password, data.url)" in " ".join(status.warnings)
    assert "checksum/secret" in " ".join(status.warnings)

    restart(engine)
    engine.writes.clear()
    await engine.settle(cluster, reread=True)
    assert engine.writes == []

    await engine.configure(repository.resource(values="size: 2"))
    await engine.settle(cluster)
    assert (await secret(world), await checksum()) == (first, first_sum)

    edit = {"name": "a", "resources": [repository.resource("2.0.0", "host: two")]}
    engine.writes.clear()
    diff = await diff_fleet(engine.runtime, world.config, edit)
    assert "data.url" in repr(diff) and "data.password" not in repr(diff) and password not in repr(diff)
    assert not [path for _, path in engine.writes if "cls-drawn" in path]
    await engine.configure(*edit["resources"])
    await world.kube.delete(world.path("secrets", "alpha"))
    state = await engine.settle(cluster, reread=True)
    second = {"password": password, "url": f"db://app:{password}@two/main", "copy": f"--password={password}"}
    assert await secret(world) == second
    assert await checksum() != first_sum

    await engine.configure(repository.resource() | {"name": "renamed"})
    await engine.settle(cluster)
    assert await secret(world) == first
    assert [each["metadata"]["uid"] for each in await world.kube.list(world.path("jobs"))] == [
        jobs[0]["metadata"]["uid"]
    ]
    told = [state.model_dump_json(), (await world.instance(cluster)).model_dump_json(), world.report(cluster)]
    assert password not in json.dumps(told)
    await engine.delete(cluster)
    assert await world.names("secrets", "") == ["cls-controller-key"]


async def test_instances_with_the_same_values_draw_their_own_and_keep_what_helm_installed(world, engine, repository):
    repository.publish(chart_files({"secret.yaml": SECRET}))
    await engine.configure(repository.resource(releaseName="alpha"))
    passwords = []
    for installed in (None, None, "from-helm-install"):
        if installed:
            metadata = {"name": "alpha", "namespace": world.namespace}
            body = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"password": installed}}
            await world.kube.create(body)
        await engine.settle(cluster := await world.backend.create_cluster(f"c{len(passwords)}", {}))
        passwords.append((found := await secret(world))["password"])
        assert found["password"] in found["url"]
        await engine.delete(cluster)
    assert passwords[0] != passwords[1] and passwords[2] == "from-helm-install"


@pytest.mark.parametrize(
    ("mistake", "phase"), [({"namespace": "absent"}, "Progressing"), ({"releaseName": "a"}, "Ready")]
)
async def test_what_helm_installed_is_kept_though_the_first_try_missed_it(world, engine, repository, mistake, phase):
    repository.publish(chart_files({"secret.yaml": SECRET}))
    metadata = {"name": "alpha", "namespace": world.namespace}
    body = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"password": "from-helm"}}
    await world.kube.create(body)
    await engine.configure(repository.resource(**mistake))
    await engine.settle(cluster := await world.backend.create_cluster("alpha", {}), phase)
    await engine.configure(repository.resource())
    await engine.settle(cluster)
    assert await secret(world) == {"password": "from-helm", "url": "db://app:from-helm@one/main"}


async def test_instances_whose_names_once_clashed_share_no_password(world, engine, repository):
    repository.publish(chart_files({"secret.yaml": SECRET}))
    clusters = [await world.backend.create_cluster(name, {}) for name in ("alpha", "beta")]
    await engine.configure(repository.resource(releaseName="alpha"))
    assert [(await engine.run_pass(each)).outcome.phase == "Ready" for each in clusters] == [True, False]
    await engine.configure(repository.resource())
    await engine.settle(clusters[1])
    assert (await secret(world, "beta"))["password"] != (await secret(world))["password"]


async def test_date_holds_still_on_a_worker_that_renders_later(world, engine, repository, monkeypatch):
    repository.publish(chart_files({"a.yaml": SETTINGS + '  day: {{ now | date "2006" }}-first-day\n'}))
    await engine.configure(repository.resource())
    await engine.settle(cluster := await world.backend.create_cluster("alpha", {}))
    restart(engine)
    run = Helm.run
    monkeypatch.setattr(Helm, "run", lambda *arguments: run(*arguments).replace("first-day", "next-day"))
    engine.writes.clear()
    await engine.settle(cluster, reread=True)
    assert engine.writes == []


async def test_lost_instance_runs_its_charts_delete_hooks_and_leaves_nothing(world, engine, repository, node):
    kept = SETTINGS.replace("-settings}", "-kept, annotations: {helm.sh/resource-policy: keep}}")
    files = {"secret.yaml": SECRET, "kept.yaml": kept, "hook.yaml": write_yaml([hook("pre-delete", "drain")])}
    repository.publish(chart_files(files))
    story = Story(engine)
    await engine.configure(repository.resource())
    await engine.settle(cluster := await world.backend.create_cluster("alpha", {}))
    await world.kube.delete(world.path("controllerinstances", world.ref(cluster).name))
    story.take()
    await engine.delete(cluster)
    assert story.take() == "+drain -drain -alpha"
    assert await world.names("secrets", "") == ["cls-controller-key"]
    assert await world.get("configmaps", "alpha-kept")


async def test_lost_instance_leaves_a_retained_charts_secret(world, engine, repository):
    repository.publish(chart_files({"secret.yaml": SECRET}))
    retained = repository.resource() | managed(ownership="retained")
    await engine.configure(resource("login", manifest("Secret", "login")), retained)
    await engine.settle(cluster := await world.backend.create_cluster("alpha", {}))
    await world.kube.delete(world.path("controllerinstances", world.ref(cluster).name))
    await engine.delete(cluster)
    assert await world.get("secrets", "alpha")


async def test_certificates_are_kept_or_drawn_together(world, engine, repository):
    async def authority(servers, clients):
        await engine.configure(repository.resource(values=json.dumps({"servers": servers, "clients": clients})))
        await engine.settle(cluster, reread=True)
        (bundle,) = {(await world.get("configmaps", name))["data"]["caBundle"] for name in clients}
        for name in servers:
            certificate = x509.load_pem_x509_certificate((await secret(world, name))["tls.crt"].encode())
            certificate.verify_directly_issued_by(x509.load_pem_x509_certificate(base64.b64decode(bundle)))
        return bundle

    repository.publish(chart_files({"tls.yaml": CERTIFICATES}))
    cluster = await world.backend.create_cluster("alpha", {})
    first = await authority(["a"], ["x"])
    await world.kube.delete(world.path("secrets", "a"))
    assert await authority(["a"], ["x", "z"]) == first
    # Only a new CA can sign a new certificate.
    assert await authority(["a", "b"], ["x", "z"]) != first
    assert "expires on" in " ".join((await world.instance(cluster)).status.warnings)


def through(render, *inputs):
    """The data that is held for each input in turn."""
    kept = {}
    for values in inputs:
        one, other = (
            [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": render(values)}] for _ in "ab"
        )
        drawn = hold(one, varying_fields(one, other), kept, values)
        kept = drawn.fields
        yield drawn.documents.get(0, one[0])["data"]


@pytest.mark.parametrize(
    "letters",
    [string.ascii_letters, string.printable[:95], string.ascii_letters + "+/"],
    ids=["letters", "ascii", "base64"],
)
def test_draw_is_kept_whatever_two_renderings_share_by_chance(letters):
    dice = random.Random(1)

    def render(values):
        one, two = ("".join(dice.choices(letters, k=16)) for _ in "ab")
        return {"alone": one, "file": f"size: {values['size']}\npassword: {one}\nkey: {two}\n"}

    for _ in range(300):
        first, second = through(render, {"size": 1}, {"size": 2})
        assert second == {"alone": first["alone"], "file": first["file"].replace("size: 1", "size: 2")}


def test_value_that_is_given_wins_and_the_draw_returns_after_it():
    first, given, again = through(
        lambda values: {"a": values.get("a") or random.randbytes(8).hex()}, {}, {"a": "mine"}, {}
    )
    assert (given, again) == ({"a": "mine"}, first)


def test_draw_stays_secret_when_a_given_value_replaces_it():
    one, other = (
        [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": word}}]
        for word in ("firstdraw", "seconddraw")
    )
    kept = hold(one, varying_fields(one, other), {}, {}).fields
    assert hold(one, [], kept, {"a": "mine"}).secrets == ["firstdraw"]


def test_hash_follows_the_password_that_is_given():
    def render(_):
        return {"users": "me:$2a$10$" + random.randbytes(27).hex()[:53]}

    first, same, other = through(render, {"password": "a"}, {"password": "a", "size": 2}, {"password": "b"})
    assert first == same != other


def test_random_order_is_kept_but_not_its_content():
    turns = iter([1, -1, -1, 1, 1, -1])
    inputs = ({"names": names} for names in (["a", "b"], ["a", "b"], ["a", "c"]))
    held = through(lambda values: {"list": values["names"][:: next(turns)]}, *inputs)
    assert [each["list"] for each in held] == [["a", "b"], ["a", "b"], ["a", "c"]]


def test_kept_document_finds_its_place_in_another_order():
    def secret(name, **more):
        return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, **more}

    kept = {0: secret("a", data={}), 2: secret("drawn-1")}
    assert overlaid([secret("b"), secret("a"), secret("drawn-2")], kept) == [secret("b"), kept[0], kept[2]]
