"""A loopback TCP proxy that can hang, as a cluster behind a broken network does."""

import asyncio
from contextlib import suppress

from clsctl.devstack.processes import LOOPBACK, free_port


class Proxy:
    def __init__(self, upstream_port: int) -> None:
        self.port = free_port()
        self.held = 0
        """How often a client has sent something while it hung."""
        self.flowing = asyncio.Event()
        """While it is clear, connections are accepted and no byte moves."""
        self.flowing.set()
        self._upstream_port = upstream_port

    async def serve(self) -> None:
        async with asyncio.TaskGroup() as connections:

            def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
                connections.create_task(self._connect(reader, writer))

            server = await asyncio.start_server(accept, LOOPBACK, self.port)
            try:
                await asyncio.Future()
            finally:
                server.close()

    async def _connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection(LOOPBACK, self._upstream_port)
        await asyncio.gather(self._copy(reader, far_writer, outward=True), self._copy(far_reader, writer))

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, outward: bool = False) -> None:
        try:
            with suppress(OSError):
                while data := await reader.read(2**16):
                    self.held += outward and not self.flowing.is_set()
                    await self.flowing.wait()
                    writer.write(data)
                    await writer.drain()
            await self.flowing.wait()
        finally:
            writer.close()
