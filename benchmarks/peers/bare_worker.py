"""The limit's worker. It applies and reports; it reads no subject, renders no template and keeps no inventory."""

import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

import aiohttp
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks import job
from benchmarks.job import Json
from benchmarks.peers.applying import apply_all, kubernetes_session
from benchmarks.peers.bare_workflow import Bare
from clsctl.interpreter import run_fast


def _empty_step(name: str) -> Callable[[Json], Awaitable[Json]]:
    @activity.defn(name=name)
    async def step(state: Json) -> Json:
        return state

    return step


async def main() -> None:
    identity = {"X-User-Email": "controller@system.local"}
    async with kubernetes_session() as kube, aiohttp.ClientSession(headers=identity, raise_for_status=True) as backend:

        @activity.defn
        async def apply(state: Json) -> Json:
            return state | {"ready": await apply_all(kube, state["name"], state["version"])}

        @activity.defn
        async def report(state: Json) -> Json:
            body = {"controller_name": job.NAME, "observed_generation": 1, "conditions": job.conditions(state["ready"])}
            async with backend.put(f"{os.environ['API_BASE_URL']}/clusters/{state['id']}/status", json=body) as answer:
                await answer.read()
            return state

        await Worker(
            await Client.connect(os.environ["TEMPORAL_ADDRESS"]),
            task_queue=job.NAME,
            workflows=[Bare],
            activities=[apply, report, *map(_empty_step, ("evaluate", "render", "observe"))],
            # As ours.
            workflow_runner=UnsandboxedWorkflowRunner(),
            workflow_task_executor=ThreadPoolExecutor(1),
            max_concurrent_workflow_tasks=16,
        ).run()


if __name__ == "__main__":
    run_fast(main())
