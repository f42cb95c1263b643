"""A loopback TCP proxy that can delay or hang, as the way to a distant cluster does."""

import asyncio
import time
from contextlib import suppress

from clsctl.devstack.processes import LOOPBACK, free_port


class Proxy:
    def __init__(self, upstream_port: int, round_trip: float = 0) -> None:
        self._one_way = round_trip / 2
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
        # TCP's own handshake takes a round trip too.
        await asyncio.sleep(2 * self._one_way)
        far_reader, far_writer = await asyncio.open_connection(LOOPBACK, self._upstream_port)
        await asyncio.gather(self._copy(reader, far_writer, outward=True), self._copy(far_reader, writer))

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, outward: bool = False) -> None:
        """Each piece is delayed from its own arrival, so the delay limits no throughput."""
        on_the_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def receive() -> None:
            with suppress(OSError):
                while data := await reader.read(2**16):
                    self.held += outward and not self.flowing.is_set()
                    on_the_way.put_nowait((time.monotonic() + self._one_way, data))
            on_the_way.put_nowait((0, b""))

        receiving = asyncio.create_task(receive())
        try:
            with suppress(OSError):
                while (piece := await on_the_way.get())[1]:
                    await asyncio.sleep(max(0, piece[0] - time.monotonic()))
                    await self.flowing.wait()
                    writer.write(piece[1])
                    await writer.drain()
            await self.flowing.wait()
        finally:
            receiving.cancel()
            writer.close()
