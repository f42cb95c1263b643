"""Lets Pods reach servers that listen on this machine's loopback."""

import asyncio
import os
import socket
from contextlib import asynccontextmanager, suppress

from clsctl.devstack.processes import LOOPBACK
from tests.pods.cluster import get


def address_facing_the_node():
    addresses = get("nodes")[0]["status"]["addresses"]
    node = next(each["address"] for each in addresses if each["type"] == "InternalIP")
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        # This only looks up the route, and sends nothing.
        probe.connect((node, 9))
        return probe.getsockname()[0]


@asynccontextmanager
async def relayed(port):
    """Gives the host:port under which Pods reach a loopback port."""
    if host := os.environ.get("LOOPBACK_FROM_PODS"):
        yield f"{host}:{port}"
        return

    async def join(reader, writer):
        inner_reader, inner_writer = await asyncio.open_connection(LOOPBACK, port)
        # Python 3.11 logs a traceback for a handler that is cancelled, as those of open connections are at the end.
        with suppress(asyncio.CancelledError):
            await asyncio.gather(_copy(reader, inner_writer), _copy(inner_reader, writer))

    server = await asyncio.start_server(join, address_facing_the_node(), 0)
    try:
        yield "{}:{}".format(*server.sockets[0].getsockname())
    finally:
        server.close()


async def _copy(reader, writer):
    with suppress(ConnectionError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    writer.close()
