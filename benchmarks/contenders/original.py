"""The original, apahim/cls-controller, from a binary that is built elsewhere.

As published, it ignores METRICS_ADDR and listens on port 8080 of every interface. Build it with the manager's
`Metrics.BindAddress` set from that setting.
"""

from collections.abc import Sequence
from pathlib import Path

import psutil

from benchmarks import job
from benchmarks.checking import BenchmarkError
from benchmarks.contenders.base import Contender
from benchmarks.contenders.us import apply_config
from benchmarks.job import Subject
from benchmarks.world import World
from clsctl.devstack.backend import CLUSTER_TOPIC
from clsctl.devstack.processes import LOOPBACK, free_port


class Original(Contender):
    def __init__(self, world: World, binary: Path) -> None:
        super().__init__(world)
        self._binary = binary

    async def start(self) -> None:
        env = self.stack.event_settings | {
            "CONTROLLER_NAME": job.NAME,
            "EVENTS_SUBSCRIPTION": CLUSTER_TOPIC,
            "METRICS_ADDR": f"{LOOPBACK}:{free_port()}",
        }
        process = await self.spawn(
            "original", [self._binary, "--kubeconfig-path", self.stack.kubernetes.kubeconfig], env
        )
        await apply_config(self.stack)
        sockets = psutil.Process(process.pid).net_connections()
        if any(each.status == psutil.CONN_LISTEN and each.laddr and each.laddr.ip != LOOPBACK for each in sockets):
            raise BenchmarkError("the original listens beyond loopback; build it so that it honours METRICS_ADDR")

    async def warm_up(self, subjects: Sequence[Subject] = ()) -> None:
        """Few, so that its rate limiters are full again. It sees a ready Gate only at its next event."""
        subjects = job.subjects("warm", 1)
        await self.burst(subjects)
        await self.finish(subjects)
        await self.world.quiet()

    async def turn_ready(self, subject: Subject) -> None:
        await super().turn_ready(subject)
        await self.world.publish_reconcile([subject])
