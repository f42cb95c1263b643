"""How long a quiet organization's new cluster waits for its report while another organization bursts."""

import asyncio
from functools import partial

from benchmarks import job
from benchmarks.contenders.us import Us
from benchmarks.findings import Finding, Latency, Score
from benchmarks.world import World, in_fresh_world

QUIET, BUSY = "quiet.example.com", "busy.example.com"
SAMPLES = 20
SECONDS_APART = 0.15


def measure(count: int) -> Finding:
    size = count // 2
    fair = in_fresh_world(partial(_latencies, size=size, idle=True))
    unfair = in_fresh_world(partial(_latencies, size=size, idle=False), fairness=False)
    usual, during, without = fair["idle"], fair["burst"], unfair["burst"]
    text = (
        f"From a quiet organization's event to its report. The other creates {size} clusters at once\n"
        f"Idle: {usual}\nIn the burst's first half: {during}\nLikewise, with Temporal's fairness off: {without}"
    )
    scores = [
        Score("Fairness: median without keys / with", without.median_ms / during.median_ms, 10, at_least=True),
        Score("Fairness: median in a burst / usual", during.median_ms / usual.median_ms, None, 5),
    ]
    return Finding(text, {"burst": size, "idle": usual, "fair": during, "unfair": without}, scores)


async def _latencies(world: World, size: int, idle: bool) -> dict[str, Latency]:
    world.stack.backend.serves_organizations = True
    us, found = Us(world), {}
    await us.start()
    await us.warm_up(job.subjects("warm", 10, organization=QUIET))
    if idle:
        times = []
        for subject in job.subjects("idle", SAMPLES, organization=QUIET):
            times.append(await us.event_to_report_ms(subject))
            await asyncio.sleep(SECONDS_APART)
        found["idle"] = Latency.of(times)
        await us.finish([subject for subject, ready in world.wanted.items() if not ready])
        await world.quiet()

    burst = job.subjects("busy", size, organization=BUSY)
    await us.add(burst)
    await us.announce(burst)
    probes = []
    # Evenly over the burst's first half, and not each after the last: slow answers must not thin out the samples.
    async with asyncio.TaskGroup() as tasks:
        for index, subject in enumerate(job.subjects("quiet", SAMPLES, organization=QUIET)):
            await world.arrivals.wait_for_some("Applied", burst, index * size // (2 * SAMPLES))
            probes.append(tasks.create_task(us.event_to_report_ms(subject)))
    await world.arrivals.wait("Applied", burst)
    await us.check()
    return found | {"burst": Latency.of([probe.result() for probe in probes])}
