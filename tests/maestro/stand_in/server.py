"""Serves a store as Maestro does: gRPC for writes and the status stream, REST for reads."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import grpc
from aiohttp import web

from cls_controller.api.base import Json
from cls_controller.targets.maestro import events as events
from clsctl.devstack.processes import LOOPBACK, free_port
from tests.maestro.stand_in.store import Refused, Store, Stored

_BASE = "/api/maestro/v1"


@dataclass(frozen=True)
class Security:
    """For gRPC. With `tokens` callers are known by token, with `client_authority` by certificate, else not at all."""

    certificate: bytes
    key: bytes
    client_authority: bytes | None = None
    tokens: Mapping[str, str] | None = None
    """Users by token."""
    allowed: Collection[str] = ()
    """The users who may publish and subscribe."""


class Maestro:
    def __init__(self, store: Store | None = None, security: Security | None = None) -> None:
        self.store = store or Store()
        self._security = security
        self._rest_port = free_port()
        self.endpoint = f"{LOOPBACK}:{free_port()}"
        self.rest_endpoint = f"http://{LOOPBACK}:{self._rest_port}"

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def start(self) -> None:
        handlers = {
            "Publish": grpc.unary_unary_rpc_method_handler(self._publish, events.PublishRequest.FromString),
            "Subscribe": grpc.unary_stream_rpc_method_handler(
                self._subscribe, events.SubscriptionRequest.FromString, events.CloudEvent.SerializeToString
            ),
        }
        self._grpc = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler(events.SERVICE, handlers)])
        if security := self._security:
            pair, clients = (security.key, security.certificate), security.client_authority
            self._grpc.add_secure_port(self.endpoint, grpc.ssl_server_credentials([pair], clients, bool(clients)))
        else:
            self._grpc.add_insecure_port(self.endpoint)
        await self._grpc.start()

        app = web.Application()
        app.router.add_get(f"{_BASE}/consumers", self._consumers)
        app.router.add_get(f"{_BASE}/resource-bundles", self._bundles)
        app.router.add_get(f"{_BASE}/resource-bundles/{{id}}", self._bundle)
        app.router.add_route("*", "/{rest:.*}", self._no_route)
        self._rest = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._rest.setup()
        await web.TCPSite(self._rest, LOOPBACK, self._rest_port).start()

    async def stop(self) -> None:
        """Closes both ports. The data stays."""
        await self._grpc.stop(None)
        await self._rest.cleanup()

    async def _admit(self, context: Any) -> None:
        security = self._security
        if security and security.tokens is not None:
            header = dict(context.invocation_metadata()).get("authorization")
            if header is None:
                await context.abort(grpc.StatusCode.UNAUTHENTICATED, "invalid token")
            user = security.tokens.get(str(header).removeprefix("Bearer "))
            if user is None:
                await context.abort(grpc.StatusCode.UNKNOWN, "token not authenticated")
        elif security and security.client_authority:
            user = context.auth_context()["x509_common_name"][0].decode()
        else:
            return
        if user not in security.allowed:
            await context.abort(grpc.StatusCode.UNKNOWN, "unauthorized to use this source")

    async def _publish(self, request: Any, context: Any) -> bytes:
        await self._admit(context)
        event = request.event
        try:
            self.store.publish(event.type.rpartition(".")[2], event.source, events.extensions_of(event), event.data)
        except Refused as refusal:
            await context.abort(grpc.StatusCode.UNKNOWN, str(refusal))
        return b""

    async def _subscribe(self, request: Any, context: Any) -> AsyncIterator[Any]:
        await self._admit(context)
        changes: asyncio.Queue[Stored] = asyncio.Queue()
        self.store.listeners.add(changes)
        try:
            await context.send_initial_metadata([("subscription-id", str(uuid.uuid4()))])
            while True:
                if (stored := await changes.get()).source == request.source:
                    about: Json = {"resourceid": stored.id, "clustername": stored.consumer}
                    about["resourceversion"] = stored.version
                    yield events.new_event("maestro", f"{events.BUNDLES}.status.update_request", about, stored.status)
        finally:
            self.store.listeners.discard(changes)

    async def _consumers(self, request: web.Request) -> web.Response:
        search = request.query.get("search")
        consumers = [
            {"kind": "Consumer", "id": given_id, "name": name}
            for name, given_id in self.store.consumers.items()
            if search in (None, f"name='{name}'")
        ]
        return _page("ConsumerList", consumers, request)

    async def _bundles(self, request: web.Request) -> web.Response:
        try:
            found = self.store.search(request.query.get("search", ""))
        except Refused as refusal:
            return _error(400, "maestro-21", str(refusal))
        return _page("ResourceBundleList", [stored.presented() for stored in found], request)

    async def _bundle(self, request: web.Request) -> web.Response:
        stored = self.store.bundles.get(request.match_info["id"])
        return web.json_response(stored.presented()) if stored else _error(404, "maestro-7", "no such bundle")

    async def _no_route(self, _: web.Request) -> web.Response:
        return _error(404, "maestro-404", "no such route")


def _page(kind: str, items: Sequence[Json], request: web.Request) -> web.Response:
    page, size = int(request.query.get("page", 1)), int(request.query.get("size", 100))
    shown = items[(page - 1) * size : page * size]
    return web.json_response({"kind": kind, "page": page, "size": len(shown), "total": len(items), "items": shown})


def _error(status: int, code: str, reason: str) -> web.Response:
    return web.json_response({"kind": "Error", "code": code, "reason": reason}, status=status)
