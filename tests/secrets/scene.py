"""A database object whose status a test writes, and all the places where a secret must not show."""

import base64
import json
from urllib.parse import quote

from cls_controller.preview.diffing import diff_fleet
from cls_controller.preview.explain import explain
from tests.support.world import resource

PASSWORD = "p@ss/W0rd+x9Zq"
OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
DATABASES = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "databases.secrets.example.test"},
    "spec": {
        "group": "secrets.example.test",
        "scope": "Namespaced",
        "names": {"kind": "Database", "plural": "databases"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": OPEN}}],
    },
}
LOGIN = {"name": "login", "kubernetes": {"apiVersion": "v1", "kind": "Secret", "name": "login"}}
PW = "(lookups.login.data.password | base64decode)"


def b64(text):
    return base64.b64encode(text.encode()).decode()


def forms_of(password):
    return [password, quote(password), b64(f"root:{password}"), password.upper()]


def manifest(name, kind, text, api_version="v1", object_name=None, **fields):
    header = f"apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {object_name or name}\n"
    return resource(name, header + text + "\n", **fields)


def database(spec, **fields):
    lines = "".join(f"\n  {key}: {value}" for key, value in spec.items())
    return manifest("db", "Database", f"spec:{lines}", "secrets.example.test/v1", **fields)


DERIVING = database(
    {
        "url": f"postgres://root:{{{{ {PW} | urlencode }}}}@db/app",
        "basic": f"{{{{ ('root:' ~ {PW}) | base64encode }}}}",
        "loud": f"{{{{ {PW} | upper }}}}",
    }
)


class Scene:
    def __init__(self, engine, world):
        self.engine, self.world = engine, world
        self.cluster = None

    async def login(self, password=PASSWORD, **more):
        data = {key: b64(value) for key, value in {"password": password, **more}.items()}
        metadata = {"name": "login", "namespace": self.world.namespace}
        await self.world.kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})

    async def start(self, *resources, phase="Ready", spec=None, **fields):
        await self.engine.configure(*resources, **{"templateEngine": "jinja2", **fields})
        self.cluster = await self.world.backend.create_cluster("alpha", spec)
        await self.settle(phase)

    async def settle(self, phase="Ready", **options):
        return await self.engine.settle(self.cluster, phase, **options)

    def path(self, name="db"):
        return f"/apis/secrets.example.test/v1/namespaces/{self.world.namespace}/databases/{name}"

    async def says(self, message="", **status):
        """With a message, the database is not ready."""
        conditions = [{"type": "Ready", "status": "False", "reason": "Refused", "message": message}] if message else []
        await self.world.kube.patch(self.path(), {"status": {"conditions": conditions, **status}})

    @property
    def metadata(self):
        return self.world.report(self.cluster)["metadata"]

    async def status(self):
        return (await self.world.instance(self.cluster)).status

    async def told(self):
        """The report, the instance and the explanation."""
        instance = await self.world.instance(self.cluster)
        explained = await explain(self.engine.runtime, instance)
        return json.dumps(self.world.report(self.cluster)) + instance.model_dump_json() + explained.model_dump_json()

    async def diff(self, *resources, **fields):
        spec = {"name": self.world.config, "templateEngine": "jinja2", "resources": list(resources), **fields}
        (group,) = (await diff_fleet(self.engine.runtime, self.world.config, spec)).groups
        return group.preview


def leaks(text, secrets):
    return [each for each in secrets if each in text]
