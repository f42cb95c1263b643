"""What a first pass, a ready pass and a repeat ask of each service, for sizing a large fleet."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import HistoryEvent

from benchmarks import job
from benchmarks.contenders.us import Us
from benchmarks.counters import api_requests
from benchmarks.findings import Finding, table
from benchmarks.world import World, in_fresh_world
from clsctl.devstack.stack import INSTANCES

SAMPLE = 20
"""These are counts, which a larger fleet does not change; and so few are done before their timers fire."""
_ACTIONS = {
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED: "starts",
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED: "signals",
    EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED: "workflow tasks",
    EventType.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED: "activities",
    EventType.EVENT_TYPE_MARKER_RECORDED: "local-activity markers",
    EventType.EVENT_TYPE_TIMER_STARTED: "timers",
}
_OURS = {*job.PLURALS.values(), "controllerinstances", "controllerconfigs", "controllerrevisions", "namespaces"}
Costs = dict[str, dict[str, float]]


def measure(count: int) -> Finding:
    size = min(count, SAMPLE)
    costs, stored = in_fresh_world(partial(_costs, size=size))
    seen = dict.fromkeys(name for column in costs.values() for name in column)
    names = sorted(seen, key=lambda name: name.partition(":")[0])
    rows = [[name, *(f"{round(column.get(name, 0), 2):g}" for column in costs.values())] for name in names]
    lines = [table([[f"For each of {size} instances", *costs], *rows])]
    lines.append(f"A settled instance is {stored:.0f} bytes of JSON, as etcd stores it")
    return Finding("\n".join(lines), {"instances": size, "each": costs, "instance_bytes": stored})


def history_counts(events: Iterable[HistoryEvent]) -> Counter[str]:
    counts = Counter(dict.fromkeys((f"Temporal: {name}" for name in _ACTIONS.values()), 0))
    for event in events:
        if action := _ACTIONS.get(event.event_type):
            counts[f"Temporal: {action}"] += 1
        counts["Temporal: history events"] += 1
        counts["Temporal: history bytes"] += event.ByteSize()
    return counts


async def _costs(world: World, size: int) -> tuple[Costs, float]:
    us = Us(world)
    await us.start()
    await us.warm_up()
    batches = (job.subjects(f"fleet-{attempt}", size) for attempt in "ab")
    costs = await us.between_sweeps(lambda us: _three_passes(us, next(batches)))
    await us.check()
    instances = await us.stack.kube.list(INSTANCES)
    return costs, sum(len(json.dumps(each, separators=(",", ":"))) for each in instances) / len(instances)


async def _three_passes(us: Us, subjects: list[job.Subject]) -> Costs:
    steps: dict[str, Callable[[list[job.Subject]], Awaitable[object]]]
    steps = {"first pass": us.burst, "ready pass": us.finish, "repeat": us.repeat}
    costs, before = {}, await _totals(us)
    for name, step in steps.items():
        await step(subjects)
        if step != us.burst:
            await us.no_open_run()
        await us.world.quiet()
        after = await _totals(us)
        costs[name] = {
            what: (total - before[what]) / len(subjects)
            for what, total in after.items()
            if total != before[what] or what.startswith("Temporal")
        }
        before = after
    return costs


async def _totals(us: Us) -> Counter[str]:
    client = us.stack.client
    events: list[HistoryEvent] = []
    async for run in client.list_workflows("WorkflowType = 'Reconcile'"):
        events += (await client.get_workflow_handle(run.id, run_id=run.run_id).fetch_history()).events
    totals = history_counts(events)
    totals["Worker: passes"] = await us.total("cls_passes_total")
    for request, count in sorted((await api_requests(us.stack)).items()):
        if request.resource in _OURS and request.verb != "WATCH":
            about = "objects" if request.resource in job.PLURALS.values() else request.resource
            totals[f"API: {request.verb} {about}"] += count
    totals.update({f"Backend: {what}": count for what, count in us.world.backend_requests.items()})
    return totals
