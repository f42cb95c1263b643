"""What the measures ask of any contender. The defaults suit one that the backend's events drive."""

import asyncio
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks import job
from benchmarks.checking import check
from benchmarks.job import Json, Subject
from benchmarks.meter import Meter, Phase
from benchmarks.world import World, for_each
from clsctl.devstack.processes import Process

WARM_UP = 10


class Contender(ABC):
    def __init__(self, world: World) -> None:
        self.world = world
        self.stack = world.stack

    @abstractmethod
    async def start(self) -> None: ...

    async def stage(self, subjects: Sequence[Subject]) -> None:
        """Makes the subjects exist, unknown to the contender. Not timed."""
        await self.world.store_clusters(subjects)

    async def announce(self, subjects: Sequence[Subject]) -> None:
        await self.world.publish_created(subjects)

    async def turn_ready(self, subject: Subject) -> None:
        await self.world.open_gate(subject)

    async def repeat(self, subjects: Sequence[Subject]) -> Phase:
        """Has each settled subject reconciled once more."""
        raise NotImplementedError

    async def reports(self) -> Mapping[str, Json | None]:
        return {each.name: self.stack.backend.report(each.id, job.NAME) for each in self.world.wanted}

    async def add(self, subjects: Sequence[Subject]) -> None:
        self.world.wanted |= dict.fromkeys(subjects, False)
        await self.stage(subjects)

    async def burst(self, subjects: Sequence[Subject]) -> Phase:
        await self.add(subjects)
        meter = Meter(self.stack)
        await self.announce(subjects)
        return meter.read(len(subjects), await self.world.arrivals.wait("Applied", subjects))

    async def finish(self, subjects: Sequence[Subject]) -> Phase:
        meter = Meter(self.stack)
        await for_each(subjects, self.turn_ready)
        return meter.read(len(subjects), await self.world.arrivals.wait("Available", subjects))

    async def event_to_report_ms(self, subject: Subject) -> float:
        await self.add([subject])
        began = time.monotonic()
        await self.announce([subject])
        return 1000 * (await self.world.arrivals.wait("Applied", [subject]) - began)

    async def ready_to_report_ms(self, subject: Subject) -> float:
        began = time.monotonic()
        await self.turn_ready(subject)
        return 1000 * (await self.world.arrivals.wait("Available", [subject]) - began)

    async def warm_up(self, subjects: Sequence[Subject] = ()) -> None:
        """Connections, discovery and watches are paid for once, and by no measure."""
        subjects = subjects or job.subjects("warm", WARM_UP)
        await self.burst(subjects)
        await self.finish(subjects)
        await self.world.quiet()

    async def check(self) -> None:
        check(self.world.wanted, await self.world.live_objects(), await self.reports())

    async def spawn(self, name: str, argv: Sequence[str | Path], env: Mapping[str, str]) -> Process:
        log = self.stack.folder / f"{name}.log"
        process = Process(name, argv, log=log, env=self.stack.sealed_environment | dict(env), inherit_env=False)
        try:
            return await asyncio.to_thread(process.start)
        finally:
            self.stack.controllers[name] = process

    async def spawn_peer(self, module: str) -> Process:
        server = self.stack.kubernetes
        env = {"KUBE_URL": server.url, "KUBE_TOKEN": server.token, "KUBE_CA_FILE": str(server.ca_file)}
        env["PYTHONPATH"] = str(Path(job.__file__).parent.parent)
        return await self.spawn(module, [sys.executable, "-P", "-m", f"benchmarks.peers.{module}"], env)
