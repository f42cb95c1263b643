"""Running the worker, the starter or both, until SIGTERM."""

import asyncio
import signal
from contextlib import AsyncExitStack

import structlog
from temporalio.client import Client
from temporalio.service import RPCError
from temporalio.worker import Worker

from cls_controller.api.errors import ControllerError, SetupError
from cls_controller.api.settings import Settings
from cls_controller.kube.client import cluster_identity
from cls_controller.reconcile.runtime import Runtime, open_runtime
from clsctl.connecting import check_backend, check_home, connect_temporal
from clsctl.logs import configure_logs
from clsctl.probes import serve_probes
from clsctl.traces import exporting_traces
from starter.main import Starter, check_settings
from starter.schedule import SweepSchedule
from worker.main import build_worker

log = structlog.get_logger()


async def serve(settings: Settings, kubeconfig: str, *, worker: bool, starter: bool) -> None:
    configure_logs(settings.log_level)
    if not settings.api_base_url and (settings.project_id or settings.push_addr):
        raise SetupError("API_BASE_URL is not set", fix="set it to the backend's address, ending in /api/v1")
    if starter:
        check_settings(settings)
    stop = asyncio.Event()
    async with open_runtime(settings, kubeconfig) as runtime:
        await check_home(runtime)
        client = await connect_temporal()
        await check_backend(runtime)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        with exporting_traces():
            await run_parts(client, runtime, stop, worker=worker, starter=starter)


async def run_parts(client: Client, runtime: Runtime, stop: asyncio.Event, *, worker: bool, starter: bool) -> None:
    settings = runtime.settings
    schedule = SweepSchedule(client, settings, await cluster_identity(runtime.home))
    try:
        await schedule.check()
    except RPCError as error:
        fix = "check TEMPORAL_NAMESPACE and the credentials"
        raise SetupError(f"Temporal refuses the namespace {client.namespace} ({error.status.name})", fix=fix) from None
    the_worker = build_worker(client, runtime) if worker else None
    the_starter = Starter(client, runtime, schedule) if starter else None

    def unready() -> str:
        if stop.is_set():
            return "stopping"
        if the_worker and not the_worker.is_running:
            return "the worker is not polling yet"
        return the_starter.unready() if the_starter else ""

    async with AsyncExitStack() as stack:
        await serve_probes(stack, settings, unready)
        log.info("started", worker=worker, starter=starter, task_queue=settings.task_queue)
        try:
            async with asyncio.TaskGroup() as parts:
                if the_worker:
                    parts.create_task(_work(the_worker, stop))
                if the_starter:
                    parts.create_task(the_starter.run(stop))
        except* ControllerError as errors:
            raise _first(errors) from None
    log.info("stopped")


async def _work(worker: Worker, stop: asyncio.Event) -> None:
    async with worker:
        await stop.wait()


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
