"""kopf. It is suspended while the harness writes its triggers, so that it pays for none of them."""

import os
import signal
from collections.abc import Mapping, Sequence

from benchmarks import job
from benchmarks.contenders.base import Contender
from benchmarks.job import Json, Subject
from benchmarks.meter import Meter, Phase
from benchmarks.world import for_each, until

_CLUSTERS = job.collection("clusters")


class Kopf(Contender):
    async def start(self) -> None:
        self._process = await self.spawn_peer("kopf_operator")
        self.world.in_background(self._hear_reports())

    async def stage(self, subjects: Sequence[Subject]) -> None:
        async def create(subject: Subject) -> None:
            metadata = {"name": subject.name, "namespace": job.NAME}
            body = {"kind": "Cluster", "metadata": metadata, "spec": {"version": subject.version}}
            await self.stack.kube.create({"apiVersion": job.API_VERSION, **body})

        os.kill(self._process.pid, signal.SIGSTOP)
        await for_each(subjects, create)

    async def announce(self, subjects: Sequence[Subject]) -> None:
        os.kill(self._process.pid, signal.SIGCONT)

    async def repeat(self, subjects: Sequence[Subject]) -> Phase:
        async def reapplied() -> bool:
            return self._process.log.read_text().splitlines().count(job.REAPPLIED) >= len(subjects)

        os.kill(self._process.pid, signal.SIGSTOP)
        await for_each(
            subjects, lambda each: self.stack.kube.patch(f"{_CLUSTERS}/{each.name}", {"status": {"tick": 1}})
        )
        meter = Meter(self.stack)
        await self.announce(subjects)
        return meter.read(len(subjects), await until(reapplied, "kopf to reapply"))

    async def reports(self) -> Mapping[str, Json | None]:
        return {body["metadata"]["name"]: body.get("status") for body in await self.stack.kube.list(_CLUSTERS)}

    async def _hear_reports(self) -> None:
        async for body in self.world.changes("clusters"):
            if status := body.get("status"):
                self.world.arrivals.record(body["metadata"]["name"], status)
