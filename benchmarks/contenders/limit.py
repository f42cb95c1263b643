"""The limit. It has no starter, so the harness signals it where Pub/Sub or a watch would."""

from collections.abc import Sequence

from benchmarks import job
from benchmarks.contenders.base import Contender
from benchmarks.job import Subject
from benchmarks.meter import Meter, Phase
from benchmarks.world import for_each, until


class Limit(Contender):
    async def start(self) -> None:
        await self.spawn_peer("bare_worker")

    async def announce(self, subjects: Sequence[Subject]) -> None:
        await for_each(subjects, self._signal)

    async def turn_ready(self, subject: Subject) -> None:
        await super().turn_ready(subject)
        await self._signal(subject)

    async def repeat(self, subjects: Sequence[Subject]) -> Phase:
        wanted = self.world.arrivals.total + len(subjects)

        async def reported() -> bool:
            return self.world.arrivals.total >= wanted

        meter = Meter(self.stack)
        await self.announce(subjects)
        return meter.read(len(subjects), await until(reported, "the bare workflows to run again"))

    async def _signal(self, subject: Subject) -> None:
        state = {"id": subject.id, "name": subject.name, "version": subject.version}
        await self.stack.client.start_workflow(
            "Bare", state, id=subject.name, task_queue=job.NAME, start_signal="reconcile"
        )
