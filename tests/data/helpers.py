"""Volume claims, passwords and approvals, for the tests of what must not be lost."""

import base64

from clsctl import approval
from tests.objects.helpers import manifest
from tests.support.world import resource

EXISTS = [{"field": "metadata", "operator": "exists"}]
CLAIMS = "persistentvolumeclaims"


def claim_manifest(name="data", storage_class="slow", **metadata):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return manifest("PersistentVolumeClaim", name, metadata=metadata, spec={**spec, "storageClassName": storage_class})


def claim(name="data", *, object_name=None, namespace=None, storage_class="slow", **fields):
    """Nothing binds claims on the local stack, so it counts as ready once it exists."""
    body = claim_manifest(object_name or name, storage_class, **({"namespace": namespace} if namespace else {}))
    return resource(name, body, readyWhen=EXISTS, **fields)


def namespace(name, **fields):
    return resource("namespace", manifest("Namespace", name), **fields)


def password(name="login", *, object_name=None, draw="randomString(24, name='pw')", **fields):
    head = f"apiVersion: v1\nkind: Secret\nmetadata:\n  name: {object_name or name}\n"
    return resource(name, head + "stringData:\n  password: {{ " + draw + " }}\n", **fields)


def when(expression):
    return {"when": [{"expression": expression}]}


def renamed(written, name):
    return {**written, "name": name}


async def password_in(world, name="login"):
    return base64.b64decode((await world.get("secrets", name))["data"]["password"]).decode()


async def living(world, plural, name, namespace=None):
    """Its UID, unless it is gone or going."""
    body = await world.get(plural, name, namespace)
    return body["metadata"]["uid"] if body and "deletionTimestamp" not in body["metadata"] else None


async def approve(engine, config=None):
    """Returns what `clsctl rollout approve` lists."""
    waiting = await approval.awaiting_approval(engine.runtime, config or engine.world.config)
    await approval.approve(engine.runtime, waiting)
    return "\n".join(line for each in waiting for line in approval.describe(each))


async def is_held(engine, subject, why, **options):
    state = await engine.settle(subject, "AwaitingApproval", reread=True, **options)
    assert why in state.outcome.summary
