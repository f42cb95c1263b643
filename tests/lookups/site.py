"""A web server on loopback that answers as a test tells it to."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

from aiohttp import web
from aiohttp.test_utils import RawTestServer


class Site:
    def __init__(self):
        self.answer = {}
        """A JSON value, or an async function from a request to its response."""
        self.requests = []
        self.url = ""

    @property
    def paths(self):
        return [request.raw_path for request in self.requests]

    async def handle(self, request):
        self.requests.append(request)
        return await self.answer(request) if callable(self.answer) else web.json_response(self.answer)


@asynccontextmanager
async def serving():
    site = Site()
    async with RawTestServer(site.handle, host="127.0.0.1") as server:
        site.url = f"http://127.0.0.1:{server.port}"
        yield site


def respond(**response):
    async def answer(request):
        return web.Response(**response)

    return answer


def release_graph(*versions):
    return {"nodes": [{"version": each, "payload": f"registry.example.com/release:{each}"} for each in versions]}


ORDINARY_PASS = SimpleNamespace(fresh=False)
"""All that an HTTP lookup asks of a pass's reads."""
