"""Flux's kustomize-controller, from a binary that is built elsewhere. A web server stands in for source-controller."""

import asyncio
import hashlib
import io
import tarfile
from collections.abc import Sequence
from pathlib import Path

from aiohttp import web

from benchmarks import addon, job
from benchmarks.contenders.base import Contender
from benchmarks.job import Json, Subject
from benchmarks.world import World, for_each
from clsctl.devstack.processes import LOOPBACK, free_port
from clsctl.devstack.stack import NAMESPACE

KUSTOMIZE, SOURCE = "kustomize.toolkit.fluxcd.io", "source.toolkit.fluxcd.io"
KUSTOMIZATIONS = f"/apis/{KUSTOMIZE}/v1/namespaces/{NAMESPACE}/kustomizations"
_KINDS = (
    (KUSTOMIZE, "Kustomization", "kustomizations"),
    (SOURCE, "GitRepository", "gitrepositories"),
    (SOURCE, "OCIRepository", "ocirepositories"),
    (SOURCE, "Bucket", "buckets"),
)


class Flux(Contender):
    def __init__(self, world: World, binary: Path, concurrent: int) -> None:
        super().__init__(world)
        self._binary = binary
        self._concurrent = concurrent
        self._port = free_port()
        self._archives: dict[str, bytes] = {}

    async def start(self) -> None:
        for kind in _KINDS:
            await self.stack.kube.apply(_definition(*kind))
        self.world.in_background(self._serve())
        argv = [f"--{name}-addr={LOOPBACK}:{free_port()}" for name in ("metrics", "health")]
        env = {"KUBECONFIG": str(self.stack.kubernetes.kubeconfig), "RUNTIME_NAMESPACE": NAMESPACE}
        await self.spawn("flux", [self._binary, *argv, f"--concurrent={self._concurrent}"], env)

    async def publish(self, count: int, version: str) -> None:
        archive = self._archives[version] = _archive(addon.as_text(addon.objects(count, "any", version)).encode())
        source = {
            "apiVersion": f"{SOURCE}/v1",
            "kind": "GitRepository",
            "metadata": {"name": job.NAME, "namespace": NAMESPACE},
        }
        await self.stack.kube.apply(source | {"spec": {"url": "https://example.com/addon", "interval": "1h"}})
        artifact = {
            "url": f"http://{LOOPBACK}:{self._port}/{version}",
            "path": version,
            "revision": version,
            "digest": f"sha256:{hashlib.sha256(archive).hexdigest()}",
            "lastUpdateTime": "2026-01-01T00:00:00Z",
        }
        path = f"/apis/{SOURCE}/v1/namespaces/{NAMESPACE}/gitrepositories/{job.NAME}/status"
        await self.stack.kube.patch(path, {"status": {"artifact": artifact}})

    async def announce(self, subjects: Sequence[Subject]) -> None:
        async def create(subject: Subject) -> None:
            spec = {
                "interval": "1h",
                "prune": True,
                "sourceRef": {"kind": "GitRepository", "name": job.NAME},
                "targetNamespace": subject.name,
                "kubeConfig": {"secretRef": {"name": subject.name}},
            }
            metadata = {"name": subject.name, "namespace": NAMESPACE}
            await self.stack.kube.apply(
                {"apiVersion": f"{KUSTOMIZE}/v1", "kind": "Kustomization", "metadata": metadata, "spec": spec}
            )

        await for_each(subjects, create)

    async def _serve(self) -> None:
        async def answer(request: web.BaseRequest) -> web.Response:
            return web.Response(body=self._archives[request.path.lstrip("/")])

        runner = web.ServerRunner(web.Server(answer))
        await runner.setup()
        try:
            await web.TCPSite(runner, LOOPBACK, self._port).start()
            await asyncio.Future()
        finally:
            await runner.cleanup()


def _definition(group: str, kind: str, plural: str) -> Json:
    """It takes any content."""
    definition = job.definition(kind, status_subresource=True)
    definition["metadata"]["name"] = f"{plural}.{group}"
    definition["spec"] |= {"group": group, "names": {"kind": kind, "plural": plural}}
    return definition


def _archive(manifests: bytes) -> bytes:
    content, buffer = b"---\n" + manifests, io.BytesIO()
    member = tarfile.TarInfo("addon.yaml")
    member.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()
