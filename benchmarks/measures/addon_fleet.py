"""An add-on to many distant targets, and then an edit of it, beside Flux if its binary is given."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import addon, job
from benchmarks.contenders.flux import KUSTOMIZATIONS, Flux
from benchmarks.contenders.us import Us, apply_config
from benchmarks.findings import Finding, Score, phase_table
from benchmarks.job import Json
from benchmarks.measures.slow_links import ROUND_TRIP
from benchmarks.meter import Meter, Phase, peak_mib
from benchmarks.world import INSTANCES, World, for_each, in_fresh_world

OBJECTS = 30
FLUX_CONCURRENT = 20
"""Twice what Flux's docs advise for hundreds of applications, so that the link does not hold it back."""


@dataclass
class Result:
    install: Phase
    edit: Phase
    peak_mib: float


def measure(count: int, flux: Path | None) -> Finding:
    subjects = job.subjects("far", max(2, count // 5))
    results = {"us": in_fresh_world(partial(_ours, subjects=subjects))}
    scores = []
    if flux:
        ours, theirs = results["us"], in_fresh_world(partial(_flux, subjects=subjects, binary=flux))
        results["Flux"] = theirs
        scores = [
            Score("Add-on: install, Flux / us", theirs.install.seconds / ours.install.seconds, None, 1, at_least=True),
            Score("Add-on: edit, Flux / us", theirs.edit.seconds / ours.edit.seconds, None, 1, at_least=True),
        ]
    phases = {f"{name}: {part}": getattr(each, part) for name, each in results.items() for part in ("install", "edit")}
    memory = ", ".join(f"{name} {each.peak_mib:.0f} MiB" for name, each in results.items())
    heading = (
        f"{OBJECTS} objects to each of {len(subjects)} targets, over {1000 * ROUND_TRIP:g} ms. Peak memory: {memory}"
    )
    return Finding(f"{heading}\n{phase_table(phases)}", dict(results), scores)


async def _ours(world: World, subjects: list[job.Subject]) -> Result:
    us = Us(world, **addon.config_fields(OBJECTS))
    await us.start()
    await _add_targets(world, subjects)
    await us.add(subjects)
    first = (await world.stack.judged(job.NAME))["revision"]

    def is_ready(status: Json, *, edited: bool) -> bool:
        return status.get("phase") == "Ready" and (status["revision"] != first) == edited

    timed = partial(_timed, world, len(subjects), INSTANCES)
    install = await timed("v1", partial(us.announce, subjects), partial(is_ready, edited=False))
    edit = partial(apply_config, world.stack, **addon.config_fields(OBJECTS, "v2"))
    return Result(
        install, await timed("v2", edit, partial(is_ready, edited=True)), peak_mib(us.stack.controllers.values())
    )


async def _flux(world: World, subjects: list[job.Subject], binary: Path) -> Result:
    flux = Flux(world, binary, FLUX_CONCURRENT)
    await flux.start()
    await _add_targets(world, subjects)
    await flux.publish(OBJECTS, "v1")
    timed = partial(_timed, world, len(subjects), KUSTOMIZATIONS)
    install = await timed(
        "v1", partial(flux.announce, subjects), lambda status: status.get("lastAppliedRevision") == "v1"
    )
    edit = await timed(
        "v2", partial(flux.publish, OBJECTS, "v2"), lambda status: status.get("lastAppliedRevision") == "v2"
    )
    return Result(install, edit, peak_mib(world.stack.controllers.values()))


async def _add_targets(world: World, subjects: list[job.Subject]) -> None:
    kubeconfig = addon.distant_kubeconfig(world, ROUND_TRIP)
    await for_each(subjects, lambda subject: addon.add_target(world, subject.name, kubeconfig))


async def _timed(
    world: World,
    count: int,
    path: str,
    version: str,
    begin: Callable[[], Awaitable[None]],
    is_done: Callable[[Json], bool],
) -> Phase:
    """Until the contender's own record of every target says that it has the version."""
    await world.quiet()
    meter, done = Meter(world.stack), set()
    await begin()
    async with asyncio.timeout(60 + 5 * count):
        async for body in world.changes_at(path):
            if is_done(body.get("status") or {}):
                done.add(body["metadata"]["name"])
            if len(done) == count:
                break
    phase = meter.read(count, time.monotonic())
    await addon.check_live(world, count * OBJECTS, version)
    return phase
