"""Stands in for a Pub/Sub push subscription, where the emulator is not installed."""

import asyncio
import base64
import contextlib
import itertools
from typing import Self

import aiohttp

from cls_controller.wire.backoff import backoff
from clsctl.devstack.backend.subject import Body


class PushDelivery:
    """A `publish` that returns at once, and posts each message to `url` until the answer is 2xx."""

    def __init__(self, url: str, *, concurrency: int = 16) -> None:
        self.url = url
        self._slots = asyncio.Semaphore(concurrency)
        self._message_ids = itertools.count(1)
        self._deliveries: set[asyncio.Task[None]] = set()
        self._session: aiohttp.ClientSession | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def __call__(self, topic: str, data: bytes, attributes: dict[str, str]) -> None:
        self._session = self._session or aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=60))
        message = {
            "data": base64.b64encode(data).decode(),
            "attributes": attributes,
            "messageId": str(next(self._message_ids)),
        }
        envelope = {"message": message, "subscription": f"projects/local/subscriptions/{topic}"}
        delivery = asyncio.create_task(self._deliver(self._session, envelope))
        self._deliveries.add(delivery)
        delivery.add_done_callback(self._deliveries.discard)

    @property
    def pending(self) -> int:
        """How many messages have not been acknowledged."""
        return len(self._deliveries)

    async def close(self) -> None:
        """Gives up on what is pending."""
        for delivery in self._deliveries:
            delivery.cancel()
        await asyncio.gather(*self._deliveries, return_exceptions=True)
        if self._session:
            await self._session.close()
            self._session = None

    async def _deliver(self, session: aiohttp.ClientSession, envelope: Body) -> None:
        for failures in itertools.count():
            with contextlib.suppress(aiohttp.ClientError, OSError):
                async with (
                    self._slots,
                    session.post(self.url, json=envelope, allow_redirects=False) as answer,
                ):
                    if 200 <= answer.status < 300:
                        return
            await asyncio.sleep(backoff(failures, longest=1, first=0.05, jitter=0))
