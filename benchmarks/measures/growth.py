"""Whether ten times the fleet takes ten times as long, in much the same memory."""

from dataclasses import dataclass
from functools import partial
from statistics import mean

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
    """The small fleet runs before and after the large one, since a shared machine's speed drifts in that time."""
    runs = {}
    for name, size in {"before": count, "large": FACTOR * count, "after": count}.items():
        runs[name] = in_fresh_world(partial(_settle, count=size))
        tell(f"  {runs[name]}")
    large, small = runs["large"], (runs["before"], runs["after"])
    lines = ["Each Gate turns ready as it appears; the time is until all are reported Available"]
    lines += [phase_table({name: run.settling for name, run in runs.items()}), *map(str, runs.values())]
    sizes = f"{FACTOR * count} against {count}"
    scores = [
        Score(f"{sizes}: time", large.settling.seconds / mean(run.settling.seconds for run in small), 12),
        Score(f"{sizes}: our peak memory", large.peak_mib / mean(run.peak_mib for run in small), 2),
    ]
    return Finding("\n".join(lines), runs, scores)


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
