"""Whether ten times the fleet takes ten times as long, in much the same memory."""

from dataclasses import dataclass
from functools import partial

from benchmarks import job
from benchmarks.contenders.us import Us
from benchmarks.findings import Finding, Score, phase_table
from benchmarks.meter import Meter, Phase, peak_mib
from benchmarks.world import World, in_fresh_world
from clsctl.terminal import tell

FACTOR = 10


@dataclass
class Size:
    settling: Phase
    peak_mib: float
    sweeps: int
    etcd_mib: float
    """Its quota is 2,048."""

    def __str__(self) -> str:
        return (
            f"{self.settling.subjects} subjects: {self.settling.seconds:.0f} s, peak memory {self.peak_mib:.0f} MiB, "
            f"{self.sweeps} sweeps meanwhile, etcd's file {self.etcd_mib:.0f} MiB"
        )


def measure(count: int) -> Finding:
    small = in_fresh_world(partial(_settle, count=count))
    tell(f"  {small}")
    large = in_fresh_world(partial(_settle, count=FACTOR * count))
    lines = ["Each Gate turns ready as it appears; the time is until all are reported Available"]
    lines += [phase_table({"small": small.settling, "large": large.settling}), str(small), str(large)]
    sizes = f"{FACTOR * count} against {count}"
    scores = [
        Score(f"{sizes}: time", large.settling.seconds / small.settling.seconds, 12),
        Score(f"{sizes}: our peak memory", large.peak_mib / small.peak_mib, 2),
    ]
    return Finding("\n".join(lines), {"small": small, "large": large}, scores)


async def _settle(world: World, count: int) -> Size:
    us, subjects = Us(world), job.subjects("fleet", count)
    await us.start()
    await us.warm_up()
    sweeps = await us.sweeps()
    await us.add(subjects)
    world.in_background(world.open_gates_as_they_appear(subjects))
    meter = Meter(world.stack)
    await us.announce(subjects)
    settling = meter.read(count, await world.arrivals.wait("Available", subjects))
    await us.check()
    database = world.stack.kubernetes.folder / "etcd/member/snap/db"
    peak = peak_mib(world.stack.controllers.values())
    return Size(settling, peak, await us.sweeps() - sweeps, database.stat().st_size / 2**20)
