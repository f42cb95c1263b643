"""No form of a secret reaches a report, an instance, an explanation or a diff."""

import pytest

from tests.lookups.site import respond
from tests.secrets.scene import DERIVING, LOGIN, PASSWORD, PW, b64, database, forms_of, leaks, manifest
from tests.support.world import job
from tests.ytt.sources import holder, packed

FORMS = forms_of(PASSWORD)
QUOTE = f"cannot log in with {' or '.join(FORMS)}"
ECHO = {"name": "Echo", "status": "True", "reason": "Seen", "message": "{{ resources.db.status | toJson }}"}


async def test_derived_forms_are_scrubbed_and_the_rest_of_the_message_is_kept(scene):
    await scene.login()
    await scene.start(DERIVING, lookups=[LOGIN], statusConditions=[ECHO])
    await scene.says(QUOTE, byLogin={FORMS[2]: 1, "others": 2})
    await scene.settle("Progressing")

    assert not leaks(await scene.told(), FORMS)
    assert "cannot log in with <redacted> or <redacted>" in (await scene.status()).message
    assert scene.metadata["resources"]["db"]["resource_status"]["byLogin"] == {"others": 2}


async def test_go_templates_and_vars_and_draws_are_followed(scene):
    await scene.start(
        database({"basic": '{{ printf "root:%s" .vars.pw | base64encode }}', "loud": "{{ upper .vars.pw }}"}),
        templateEngine="go",
        vars="pw: x{{ randomString 20 }}",
    )
    made = list((await scene.world.kube.get(scene.path()))["spec"].values())
    await scene.says(f"refused {made[0]} and {made[1]}")
    await scene.settle("Progressing")

    assert not leaks(await scene.told(), made)


async def test_pass_whose_earlier_lookup_fails_sends_nothing_that_quotes_an_object(scene, site):
    lookups = [{"name": "first", "http": {"url": site.url, "cacheFor": "0s"}}, LOGIN]
    fields = "said: {{ resources.db.status.said | default('') }}\nport: {{ resources.db.status.port | default(0) }}"
    await scene.login()
    await scene.start(
        DERIVING,
        lookups=lookups,
        statusConditions=[{**ECHO, "message": "{{ resources.db | toJson }}"}],
        statusFields=fields,
    )
    await scene.says(said="all is well")
    await scene.settle()

    await scene.says(QUOTE, said=QUOTE, port=5432)
    site.answer = respond(status=503)
    await scene.settle("Retrying", reason="LookupFailed")

    assert not leaks(await scene.told(), FORMS)
    assert scene.metadata == {"resources": {"db": {"status": "Created"}}, "said": "all is well", "port": 5432}


async def test_pass_without_secrets_still_sends_raw_statuses_when_a_lookup_fails(scene, site):
    await scene.start(database({"a": "b"}), lookups=[{"name": "first", "http": {"url": site.url, "cacheFor": "0s"}}])
    await scene.says(host="db.example.com")
    site.answer = respond(status=503)
    await scene.settle("Retrying")

    assert scene.metadata["resources"]["db"]["resource_status"]["host"] == "db.example.com"


@pytest.mark.parametrize("how", ["gated", "paused", "paused and edited", "broken", "rotated while paused"])
async def test_pass_that_applies_nothing_tells_no_secret_either(scene, how):
    await scene.login()
    await scene.start(DERIVING, lookups=[LOGIN], statusConditions=[{**ECHO, "message": "{{ resources.db | toJson }}"}])
    await scene.says(f"cannot log in with {' or '.join(FORMS[1:])}")
    forms, edit = FORMS[1:], scene.engine.configure
    if how == "gated":
        await edit(DERIVING, lookups=[LOGIN], preconditions=[{"field": "spec.open", "operator": "exists"}])
    elif how == "broken":
        await edit(database({"a": "{{ cluster.nothing }}"}))
    elif how == "paused and edited":
        await edit(database({"a": "b"}))
    elif how == "rotated while paused":
        await scene.login("An0ther-one!")

    phase = {"gated": "Gated", "broken": "Failed"}.get(how, "Paused")
    await scene.settle(phase, reread=True, command="pause" if phase == "Paused" else None)

    assert not leaks(await scene.told(), forms)
    assert ("resource_status" in scene.metadata["resources"]["db"]) == (phase == "Paused")


@pytest.mark.parametrize("change", ["another function", "no secret any more", "rotated", "deleted"])
async def test_diff_shows_neither_old_forms_nor_new_ones(scene, change):
    await scene.login()
    await scene.start(DERIVING, lookups=[LOGIN])
    resource, lookups = database({"basic": f"{{{{ {PW} | base64encode }}}}", "size": "large"}), [LOGIN]
    if change in ("no secret any more", "deleted"):
        resource, lookups = database({"size": "large"}), []
    if change == "rotated":
        await scene.login("An0ther-one!")
    if change == "deleted":
        await scene.world.kube.delete(scene.world.path("secrets", "login"))
    await scene.settle("Paused", reread=True, command="pause")

    preview = await scene.diff(resource, lookups=lookups)

    fields = {each.path: (each.before, each.after) for each in preview.differences[0].fields}
    assert fields["spec.size"] == (None, "large") and "<redacted>" in fields["spec.loud"][0]
    assert not leaks(preview.model_dump_json(), [*FORMS, b64(PASSWORD), b64("An0ther-one!")])


async def test_literal_password_of_a_rendered_secret_is_not_quoted_by_a_refusal_or_a_status(scene):
    secret = manifest("creds", "Secret", "stringData: {password: 'hunter2!x', other: 'open sesame'}")
    await scene.start(secret, database({"a": "b"}))
    await scene.says("neither hunter2!x nor open sesame works", tried="hunter2!x")
    await scene.settle("Progressing")
    assert not leaks(await scene.told(), ["hunter2!x", "open sesame"])

    await scene.engine.configure(manifest("bad", "ConfigMap", "  labels: {a: 'hunter2!x'}"), secret)
    await scene.settle("Failed")
    assert "<redacted>" in (await scene.status()).message and "hunter2" not in await scene.told()


async def test_finished_job_keeps_its_names_and_not_the_secret(scene, node):
    await scene.login(namespace=scene.world.namespace, kind="batch")
    await scene.start(job(object_name="check"), lookups=[LOGIN])

    (remains,) = (await scene.status()).versions["check"].remains
    assert (remains["apiVersion"], remains["metadata"]["namespace"]) == ("batch/v1", scene.world.namespace)


@pytest.mark.parametrize("fails", [False, True])
async def test_what_ytt_makes_of_a_secret_value_is_known(scene, ytt, fails):
    lines = [
        '#@ load("@ytt:data", "data")',
        '#@ load("@ytt:base64", "base64")',
        '#@ basic = base64.encode("root:" + data.values.pw)',
        '#@ fail("cannot use " + basic + " " + data.values.pw.upper())' if fails else "",
        "apiVersion: secrets.example.test/v1\nkind: Database\nmetadata: {name: db}",
        "spec:\n  basic: #@ basic\n  loud: #@ data.values.pw.upper()\n  host: #@ data.values.name + '.example.com'\n",
    ]
    source = holder(packed({"a.yaml": "\n".join(lines)}), scene.world.namespace)
    await scene.world.kube.apply(source)
    await scene.login()
    values = f"pw: {{{{ {PW} }}}}\nname: {{{{ cluster.name }}}}"
    resource = {
        "name": "db",
        "ytt": {"source": {"kind": "ConfigMap", "name": source["metadata"]["name"]}, "values": values},
    }
    fields = "host: {{ resources.db.spec.host }}\nbasic: {{ resources.db.spec.basic }}"
    await scene.start(resource, lookups=[LOGIN], statusFields=fields, phase="Failed" if fails else "Ready")
    if not fails:
        await scene.says(QUOTE)
        await scene.settle("Progressing")
        assert scene.metadata["host"] == "alpha.example.com"

    assert not leaks(await scene.told(), FORMS)
    assert ("cannot use <redacted>" if fails else "log in with <redacted>") in (await scene.status()).message
