"""Health, readiness and metrics over HTTP."""

from collections.abc import Callable
from contextlib import AsyncExitStack

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from cls_controller.api.settings import Settings
from cls_controller.wire.listening import listening


async def serve_probes(stack: AsyncExitStack, settings: Settings, unready: Callable[[], str]) -> None:
    async def healthz(_: web.Request) -> web.Response:
        # Any part that dies takes the process with it, so answering is the proof of health.
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        problem = unready()
        return web.Response(status=503 if problem else 200, text=f"{problem or 'ok'}\n")

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    for address, setting in {
        settings.metrics_addr: "METRICS_ADDR",
        settings.probe_addr: "PROBE_ADDR",
    }.items():
        if address:
            application = web.Application()
            if address == settings.probe_addr:
                application.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz)])
            if address == settings.metrics_addr:
                application.add_routes([web.get("/metrics", metrics)])
            await stack.enter_async_context(listening(application, address, setting))
