"""Fetching over HTTP, with a cap on the size of the answer."""

from collections.abc import AsyncIterable, Container
from contextlib import aclosing
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, NamedTuple

import httpx


class Fetched(NamedTuple):
    status: int
    body: bytes | None
    """None if it is larger than the cap."""
    redirect: httpx.Request | None


def http_client(**options: Any) -> httpx.AsyncClient:
    # It keeps no cookies: one instance's must not travel with another's request.
    client = httpx.AsyncClient(cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])), **options)
    # A compressed answer could grow past any cap within one chunk.
    client.headers["Accept-Encoding"] = "identity"
    return client


async def fetch(
    client: httpx.AsyncClient, request: httpx.Request, max_bytes: int, *, with_body: Container[int] = (200,)
) -> Fetched:
    """Follows no redirect and decompresses nothing. The body is empty unless the status is in `with_body`."""
    async with aclosing(await client.send(request, stream=True)) as response:
        body = await read_capped(response.aiter_raw(), max_bytes) if response.status_code in with_body else b""
    return Fetched(response.status_code, body, response.next_request)


async def read_capped(chunks: AsyncIterable[bytes], max_bytes: int) -> bytes | None:
    """Stops reading, and returns None, as soon as there are more than `max_bytes`."""
    data = bytearray()
    async for chunk in chunks:
        data += chunk
        if len(data) > max_bytes:
            return None
    return bytes(data)
