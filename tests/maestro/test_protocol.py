"""What we rely on in Maestro's protocol. The stand-in and the real server must both pass."""

import asyncio
import os
import uuid
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

import pytest

from cls_controller.api.errors import ControllerError
from cls_controller.targets.maestro import client as client_module
from cls_controller.targets.maestro.access import MaestroAccess
from cls_controller.targets.maestro.client import MaestroClient
from clsctl.devstack.waiting import eventually
from tests.maestro.kit import plain
from tests.maestro.stand_in import Maestro, Security
from tests.remote.kit import Certificate, private_pem


@pytest.fixture
async def connect():
    async with AsyncExitStack() as stack:

        def client(config, secret=None):
            made = MaestroClient(MaestroAccess.of(config, secret), 10)
            stack.push_async_callback(made.close)
            return made

        yield client


async def reason_of(call):
    with pytest.raises(ControllerError) as raised:
        await call
    return raised.value.reason


def payload(namespace, name="one", **metadata):
    return {"manifests": [plain(name, namespace=namespace, **metadata)]}


async def test_each_update_makes_a_version_and_only_the_current_one_can_be_replaced(world, consumer, connect):
    client, bundle, content = connect(consumer.config), str(uuid.uuid4()), payload(world.namespace)
    assert await client.get(bundle) is None
    assert await reason_of(client.write(bundle, 1, {}, content)) == "Conflict"

    await client.write(bundle, 0, {"labels": {"a": "b"}}, content)
    assert await reason_of(client.write(bundle, 0, {}, content)) == "Conflict"
    await client.write(bundle, 1, {"labels": {"a": "b"}}, content)
    assert await reason_of(client.write(bundle, 1, {}, content)) == "Conflict"

    stored = await client.get(bundle)
    assert (stored["version"], stored["manifests"]) == (2, content["manifests"])
    assert stored["metadata"]["labels"] == {"a": "b"}


async def test_stream_tells_of_status_and_of_a_finished_deletion(world, consumer, connect):
    client, bundle = connect(consumer.config), str(uuid.uuid4())
    async with aclosing(client.changes()) as changes, asyncio.timeout(60):
        assert await anext(changes) == ""
        await client.write(bundle, 0, {}, payload(world.namespace))
        while await anext(changes) != bundle:
            pass
        assert (await client.get(bundle))["status"]["ObservedVersion"] == 1
        await eventually(lambda: consumer.cluster.get("configmaps", "one"))

        await client.delete(bundle, 1)
        while await anext(changes) != bundle or await client.get(bundle):
            pass
    assert await consumer.cluster.get("configmaps", "one") is None
    await client.delete(bundle, 1)


async def test_bundles_are_found_by_label_across_pages(world, consumer, connect, monkeypatch):
    monkeypatch.setattr(client_module, "PAGE", 2)
    client, ids = connect(consumer.config), [str(uuid.uuid4()) for _ in range(4)]
    for bundle in ids:
        value = "other" if bundle == ids[0] else world.namespace
        await client.write(bundle, 0, {"labels": {"test.example/of": value}}, payload(world.namespace, bundle))
    assert [each["id"] async for each in client.bundles({"test.example/of": world.namespace})] == sorted(ids[1:])


async def test_unknown_consumer_invalid_manifest_and_wrong_route_are_told_apart(world, consumer, connect):
    stranger, bundle = connect({**consumer.config, "consumer": "nobody"}), str(uuid.uuid4())
    assert await reason_of(stranger.consumer_id()) == "UnknownConsumer"
    assert await reason_of(stranger.write(bundle, 0, {}, payload(world.namespace))) == "UnknownConsumer"

    invalid = payload(world.namespace, labels={"a": "not a label"})
    assert await reason_of(connect(consumer.config).write(bundle, 0, {}, invalid)) == "BundleInvalid"

    astray = connect({**consumer.config, "restEndpoint": consumer.config["restEndpoint"] + "/elsewhere"})
    assert await reason_of(astray.get(bundle)) == "MaestroError"


@pytest.fixture
def credentials():
    """By file name: a CA, and a token, certificate and key for each of the users `allowed` and `denied`."""
    if folder := os.environ.get("MAESTRO_CREDENTIALS"):
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    authority = Certificate("authority", signs=True)
    files = {"ca.crt": authority.pem}
    for name in ("server", "allowed", "denied"):
        issued = Certificate(name, authority)
        files |= {f"{name}.crt": issued.pem, f"{name}.key": private_pem(issued.key), f"{name}.token": f"of-{name}"}
    return {name: text.encode() for name, text in files.items()}


@pytest.fixture(params=["token", "mtls"])
async def secured(request, credentials):
    """The address of a server that checks callers, and a function from a user to its Secret."""
    by_token = request.param == "token"

    def secret(user):
        keys = {"token": "token"} if by_token else {"tls.crt": "crt", "tls.key": "key"}
        return {"ca.crt": credentials["ca.crt"]} | {key: credentials[f"{user}.{end}"] for key, end in keys.items()}

    if "MAESTRO_CREDENTIALS" in os.environ:
        endpoint, rest = (os.environ[f"MAESTRO_{request.param.upper()}_{n}"] for n in ("ENDPOINT", "REST_ENDPOINT"))
        yield {"endpoint": endpoint, "restEndpoint": rest, "consumer": os.environ["MAESTRO_CONSUMER"]}, secret
        return
    tokens = {"of-allowed": "allowed", "of-denied": "denied"} if by_token else None
    clients = None if by_token else credentials["ca.crt"]
    security = Security(credentials["server.crt"], credentials["server.key"], clients, tokens, ["allowed"])
    async with Maestro(security=security) as server:
        server.store.register("east-1")
        yield {"endpoint": server.endpoint, "restEndpoint": server.rest_endpoint, "consumer": "east-1"}, secret


async def test_allowed_user_publishes_and_subscribes_over_tls(secured, connect):
    config, secret = secured
    client, bundle = connect(config, secret("allowed")), str(uuid.uuid4())
    await client.write(bundle, 0, {}, payload("default"))
    assert (await client.get(bundle))["version"] == 1
    async with aclosing(client.changes()) as changes:
        assert await anext(changes) == ""


async def test_each_way_of_being_kept_out_has_its_reason(secured, connect):
    config, secret = secured
    good = secret("allowed")

    async def refusal(given):
        return await reason_of(connect(config, given).write(str(uuid.uuid4()), 0, {}, payload("default")))

    assert await refusal(secret("denied")) == "Forbidden"
    assert await refusal({**good, "ca.crt": Certificate("other", signs=True).pem.encode()}) == "UntrustedCertificate"
    assert await refusal(None) == "MaestroUnavailable"
    if "token" in good:
        assert await refusal({**good, "token": b"expired"}) == "Unauthorized"
        assert await refusal({"ca.crt": good["ca.crt"]}) == "Unauthorized"
    else:
        # The handshake fails, so there is no answer to tell more by.
        assert await refusal({"ca.crt": good["ca.crt"]}) == "MaestroUnavailable"


@pytest.mark.parametrize(
    ("changes", "secret", "reason", "named"),
    [
        ({"endpoint": "127.0.0.1"}, None, "InvalidTarget", "maestroConfig.endpoint"),
        ({"consumer": "it's"}, None, "InvalidTarget", "maestroConfig.consumer"),
        ({"source": "a b"}, None, "InvalidTarget", "maestroConfig.source"),
        ({"restEndpoint": "ftp://127.0.0.1"}, None, "InvalidTarget", "maestroConfig.restEndpoint"),
        ({}, {"ca": b"hush"}, "SecretKeyMissing", "ca.crt"),
        ({}, {"tls.crt": b"hush"}, "SecretKeyMissing", "tls.key"),
        ({}, {"ca.crt": b"hush"}, "InvalidSecret", "ca.crt"),
        ({}, {"token": b"Bearer hush"}, "InvalidSecret", "token"),
        ({}, {"tls.crt": b"hush", "tls.key": b"hush"}, "InvalidSecret", "tls.key"),
    ],
)
async def test_unusable_address_or_secret_is_refused_before_any_call(connect, changes, secret, reason, named):
    with pytest.raises(ControllerError) as raised:
        connect({"endpoint": "127.0.0.1:1", "consumer": "east-1", **changes}, secret)
    assert raised.value.reason == reason
    assert named in str(raised.value)
    assert "hush" not in str(raised.value)
