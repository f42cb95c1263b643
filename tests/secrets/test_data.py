"""What other configs read arrives as it is, or not at all."""

from tests.secrets.scene import LOGIN, PASSWORD, PW, database, leaks, manifest

HOST, IMAGE = "db.alpha.example.com", "registry.example.com/postgresql-16"
STATUS = {"host": HOST, "image": IMAGE, "engine": "postgres", "postgres": {"service": "postgres.alpha.svc"}}


def withheld(status):
    return [warning.split()[1] for warning in status.warnings if "is withheld: it derives from a secret" in warning]


async def test_texts_that_a_rendered_secret_holds_too_arrive_as_they_are(scene):
    secret = manifest("creds", "Secret", f"stringData: {{username: postgres, host: {HOST}, zone: us-east1-b}}")
    fields = f"""
        host: {HOST}
        image: {IMAGE}
        stored: {{{{ resources.creds.data.host | base64decode }}}}
        zone: {{{{ resources.creds.data.zone | base64decode }}}}
    """
    await scene.start(secret, database({"a": "b"}), statusFields=fields)
    status = {**STATUS, "zone": "us-east1-b", "note": f"postgres listens on {HOST}"}
    await scene.says(**status)
    await scene.settle()

    raw = scene.metadata["resources"]["db"]["resource_status"]
    assert raw == {**status, "conditions": []}
    assert scene.metadata | {"resources": 0} == {
        "resources": 0,
        "host": HOST,
        "image": IMAGE,
        "stored": HOST,
        "zone": "us-east1-b",
    }
    assert not (await scene.status()).warnings


async def test_field_that_derives_is_withheld_and_one_that_only_looks_alike_is_not(scene):
    user = "{{ lookups.login.data.username | base64decode }}"
    secret = manifest("creds", "Secret", "stringData:\n  password: {{ randomString(20) }}")
    fields = f"""
        user: {user}
        nested: {{a: 1, b: ["x{{{{ {PW} | sha256sum }}}}"]}}
        drawn: {{{{ resources.creds.data.password }}}}
        copied: {{{{ resources.db.spec.user }}}}
        quoted: {{{{ resources.db.status.said | default(randomString(9)) }}}}
        key: {{{{ cluster.spec.serviceAccountSigningKey[:8] }}}}
        told: {{{{ lookups.login.data.username | base64decode | public }}}}
        engine: postgres
        written: {{{{ resources.db.spec.engine }}}}
        image: {{{{ resources.db.status.image | default("") }}}}
        service: {{{{ resources.db.status.postgres.service | default("") }}}}
        secret: {{{{ lookups.login.metadata.name }}}}
    """
    await scene.login(username="postgres")
    await scene.start(
        secret,
        database({"user": user, "engine": "postgres"}),
        lookups=[LOGIN],
        statusFields=fields,
        spec={"serviceAccountSigningKey": "a-signing-key-that-is-private"},
    )
    await scene.says(**STATUS, said=f"{PASSWORD} is wrong")
    await scene.settle()

    arrived = {name: value for name, value in scene.metadata.items() if name != "resources"}
    postgres = dict.fromkeys(("told", "engine", "written"), "postgres")
    assert arrived == {**postgres, "image": IMAGE, "service": "postgres.alpha.svc", "secret": "login"}
    assert withheld(await scene.status()) == ["copied", "drawn", "key", "nested", "quoted", "user"]
    raw = scene.metadata["resources"]["db"]["resource_status"]
    assert raw == {**STATUS, "conditions": [], "said": "<redacted> is wrong"}


async def test_draw_in_a_name_is_public_and_a_password_whose_digest_is_in_one_is_not(scene):
    never = [{"field": "data.ready", "operator": "exists"}]
    named = manifest("named", "ConfigMap", "", object_name="run-{{ vars.suffix }}", readyWhen=never)
    hashed = manifest(
        "hashed", "Secret", "stringData:\n  password: {{ vars.pw }}", object_name="s-{{ (vars.pw | sha256sum)[:8] }}"
    )
    fields = """
        live: {{ resources.named.metadata.name }}
        address: run-{{ vars.suffix }}.svc
        secret: {{ resources.hashed.metadata.name }}
        pw: {{ vars.pw }}
    """
    draws = "suffix: {{ randomString(8) }}\npw: {{ randomString(20) }}"
    await scene.start(named, hashed, vars=draws, statusFields=fields, phase="Progressing")

    (name,), (secret,) = await scene.world.names("configmaps"), await scene.world.names("secrets")
    status = await scene.status()
    assert [scene.metadata[each] for each in ("live", "address", "secret")] == [name, f"{name}.svc", secret]
    assert name in status.message and withheld(status) == ["pw"]
    assert not leaks(await scene.told(), ["<redacted>"])


async def test_condition_hides_a_secret_unless_it_is_made_public(scene):
    message = "{{ lookups.login.data.pin | base64decode }} at {{ lookups.login.data.host | base64decode | public }}"
    await scene.login(pin="42", host=HOST, enabled="True")
    status = "{{ lookups.login.data.enabled | base64decode }}"
    await scene.start(
        lookups=[LOGIN], statusConditions=[{"name": "Seen", "status": status, "reason": "Yes", "message": message}]
    )

    seen = scene.world.conditions(scene.cluster)["Seen"]
    assert (seen["status"], seen["message"]) == ("True", f"<redacted> at {HOST}")
