"""Three workers and two starters: work spreads, nothing is done twice, and losing one changes no result."""

import time
from collections import Counter
from dataclasses import dataclass
from functools import partial

from benchmarks import job
from benchmarks.checking import BenchmarkError
from benchmarks.contenders.us import Us
from benchmarks.counters import Request, api_requests, metric
from benchmarks.findings import Finding, Score, table
from benchmarks.world import World, in_fresh_world, until
from clsctl.terminal import tell

WORKERS = ("worker-1", "worker-2", "worker-3")
STARTERS = ("starter-1", "starter-2")
VICTIMS = ("nobody", "a worker", "the leading starter", "the other starter")


@dataclass
class Round:
    seconds: float
    unreported_at_kill: int
    created: int
    """This and the next two are the API server's counts for the job's five kinds."""
    written_again: int
    refused: int
    reports: int
    reports_repeated: int


def measure(count: int) -> Finding:
    size = max(10, count // 10)
    shares, rounds = in_fresh_world(partial(_rounds, size=size))
    rows = {
        "seconds until all are Available": "seconds",
        "subjects unreported at the kill": "unreported_at_kill",
        "objects created": "created",
        "further writes to them": "written_again",
        "writes refused": "refused",
        "reports": "reports",
        "reports that repeat the last": "reports_repeated",
    }
    body = [[title, *(f"{getattr(each, name):.0f}" for each in rounds.values())] for title, name in rows.items()]
    lines = [f"Bursts of {size}, each checked; Gates turn ready as they appear"]
    lines += [f"{what}, with no kill: {counts}" for what, counts in shares.items()]
    twice = {
        who: abs(r.created - size * len(job.PLURALS)) + r.written_again + r.reports_repeated
        for who, r in rounds.items()
    }
    idle = sum(count == 0 for counts in shares.values() for count in counts.values())
    scores = [
        Score("Scale-out: processes with no share", idle, 0, unit=""),
        Score("Scale-out: writes and reports done twice", twice.pop("nobody"), 0, unit=""),
        Score("Scale-out: the same, in bursts with a kill", sum(twice.values()), 0, unit=""),
    ]
    text = "\n".join([*lines, table([["SIGKILL for", *rounds], *body])])
    return Finding(text, {"burst": size, "shares": shares, "rounds": rounds}, scores)


async def _rounds(world: World, size: int) -> tuple[dict[str, dict[str, int]], dict[str, Round]]:
    us = Us(world, (*WORKERS, *STARTERS))
    await us.start()
    await us.warm_up()
    before = await _work_done(us)
    rounds = {VICTIMS[0]: await _round(us, VICTIMS[0], size)}
    shares = {
        what: {name: count - before[what][name] for name, count in counts.items()}
        for what, counts in (await _work_done(us)).items()
    }
    for victim in VICTIMS[1:]:
        if missing := [name for name in (*WORKERS, *STARTERS) if name not in us.stack.controllers]:
            await us.stack.start_controller(*missing)
        rounds[victim] = await _round(us, victim, size)
    return shares, rounds


async def _round(us: Us, victim: str, size: int) -> Round:
    world, arrivals = us.world, us.world.arrivals
    subjects = job.subjects(victim.replace(" ", "-"), size)
    process = await _process_of(us, victim)
    tell(f"  a burst, with SIGKILL for {victim}")
    api, reports, repeated = await api_requests(us.stack), arrivals.total, arrivals.repeated
    await us.add(subjects)
    world.in_background(world.open_gates_as_they_appear(subjects))
    began = time.monotonic()
    # In pieces, as events come. The kill falls when passes are under way and events have just been sent.
    pieces = [subjects[start::10] for start in range(10)]
    for piece in pieces[:5]:
        await us.announce(piece)
    await arrivals.wait("Applied", subjects[:1])
    for piece in pieces[5:8]:
        await us.announce(piece)
    unreported = size - arrivals.count("Applied", subjects) if process else 0
    if process:
        us.stack.kill_controller(process)
    for piece in pieces[8:]:
        await us.announce(piece)
    seconds = await arrivals.wait("Available", subjects) - began
    await us.no_open_run()
    await us.check()
    writes = _writes_by_code(await api_requests(us.stack) - api)
    created, again = writes.pop("201", 0), writes.pop("200", 0)
    return Round(
        seconds, unreported, created, again, writes.total(), arrivals.total - reports, arrivals.repeated - repeated
    )


def _writes_by_code(requests: Counter[Request]) -> Counter[str]:
    codes: Counter[str] = Counter()
    for request, count in requests.items():
        if request.is_write and request.resource in job.PLURALS.values():
            codes[request.code] += count
    return codes


async def _process_of(us: Us, victim: str) -> str | None:
    async def leaders() -> list[str]:
        return [name for name in STARTERS if await metric(us.stack, name, "cls_leader")]

    async def elected() -> bool:
        return bool(await leaders())

    await until(elected, "a starter to lead", timeout=60)
    leader, *rivals = await leaders()
    if rivals:
        raise BenchmarkError("both starters lead")
    other = next(name for name in STARTERS if name != leader)
    return dict(zip(VICTIMS, (None, WORKERS[0], leader, other), strict=True))[victim]


async def _work_done(us: Us) -> dict[str, dict[str, int]]:
    return {
        "Passes": {name: await metric(us.stack, name, "cls_passes_total") for name in WORKERS},
        "Events": {name: await metric(us.stack, name, "cls_events_total") for name in STARTERS},
    }
