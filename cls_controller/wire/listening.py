"""Serving HTTP on an address from the settings."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from cls_controller.api.errors import SetupError
from cls_controller.api.settings import split_address


@asynccontextmanager
async def listening(application: web.Application, address: str, setting: str) -> AsyncIterator[None]:
    host, port = split_address(address)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=3)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host or None, port).start()
        except OSError:
            raise SetupError(f"nothing can listen on {address}", fix=f"set {setting} to a free address") from None
        yield
    finally:
        await runner.cleanup()
