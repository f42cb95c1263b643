"""A Maestro consumer for tests, be it the stand-in's or a real one's."""

from dataclasses import dataclass

import httpx

from cls_controller.objects.labels import INSTANCE
from clsctl.devstack.waiting import eventually
from tests.support.world import World, resource

WIDGETS = "/apis/maestro.test/v1"


@dataclass
class Consumer:
    config: dict
    """As a target's maestroConfig."""
    cluster: World
    """The test's namespace on the agent's cluster."""

    def target(self, **changes):
        return {"type": "maestro", "maestroConfig": {**self.config, **changes}}

    async def bundles(self, subject, config=None):
        search = f"""payload->'metadata'->'labels'@>'{{"{INSTANCE}":"{self.cluster.ref(subject, config).stamp}"}}'"""
        async with httpx.AsyncClient() as rest:
            url = f"{self.config['restEndpoint']}/api/maestro/v1/resource-bundles"
            return (await rest.get(url, params={"search": search})).raise_for_status().json()["items"]

    def widget_path(self, name="alpha"):
        return f"{WIDGETS}/namespaces/{self.cluster.namespace}/widgets/{name}"

    async def operate(self, ready="True", **status):
        """Do what the widget's operator would."""
        body = await eventually(lambda: self.cluster.kube.get(self.widget_path()), what="the widget")
        status |= {"observedGeneration": body["metadata"]["generation"]}
        status |= {"conditions": [{"type": "Ready", "status": ready}]}
        await self.cluster.kube.patch(f"{self.widget_path()}/status", {"status": status})


def definition(kind, plural, group="maestro.test", scope="Namespaced", version="v1"):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [served]},
    }


def widget(**metadata):
    return {
        "apiVersion": "maestro.test/v1",
        "kind": "Widget",
        "metadata": {"name": "{{ cluster.name }}", **metadata},
        "spec": {"infra": "{{ cluster.spec.infraID }}"},
    }


def plain(name, data=None, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}, "data": data or {"a": "b"}}


def together(*documents):
    """One resource of several objects."""
    return {"apiVersion": "v1", "kind": "List", "items": list(documents)}


async def ready_widget(world, engine, consumer):
    await engine.configure(resource("widget", widget()), target=consumer.target())
    cluster = await world.backend.create_cluster("alpha", {"infraID": "one"})
    await engine.settle(cluster, "Progressing", "ResourceNotReady")
    await consumer.operate(phase="Up")
    await engine.settle(cluster)
    return cluster
