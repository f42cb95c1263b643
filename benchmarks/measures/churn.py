"""Whether memory stays flat while clusters come and go."""

from functools import partial
from statistics import mean

import psutil

from benchmarks import job
from benchmarks.checking import BenchmarkError
from benchmarks.contenders.us import Us
from benchmarks.findings import Finding, Score
from benchmarks.world import World, in_fresh_world

FACTOR = 5
ROUNDS = 20


def measure(count: int) -> Finding:
    each = FACTOR * count // ROUNDS
    sizes = in_fresh_world(partial(_resident_mib, each=each))
    quarter = ROUNDS // 4
    text = f"MiB after each round of {each} creations and deletions: {' '.join(f'{size:.0f}' for size in sizes)}"
    # The first quarter fills the caches, all of which have a limit.
    growth = mean(sizes[-quarter:]) / mean(sizes[quarter : 2 * quarter])
    return Finding(text, {"each": each, "mib": sizes}, [Score("Churn: last quarter's memory / second's", growth, 1.1)])


async def _resident_mib(world: World, each: int) -> list[float]:
    us = Us(world)
    await us.start()
    sizes = []
    for turn in range(ROUNDS):
        await us.burst(job.subjects(f"round-{turn}", each))
        await world.delete_all()
        sizes.append(sum(psutil.Process(one.pid).memory_info().rss for one in us.stack.controllers.values()) / 2**20)
    if left := await world.live_objects():
        raise BenchmarkError(f"{len(left)} objects outlived their clusters")
    return sizes
