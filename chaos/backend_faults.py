"""Slow and wrong answers in the stand-in backend's place."""

import asyncio

from aiohttp import web

from chaos.checker.world import Record
from chaos.controllers import Controllers
from chaos.plan import Fault, Plan
from chaos.switchboard import Switchboard
from clsctl.devstack.backend import Backend
from clsctl.devstack.backend.answers import Refusal, plain_error, typed_error

_PAGE = "<html><body><h1>Please sign in</h1></body></html>"


class BackendFaults:
    def __init__(
        self, backend: Backend, plan: Plan, board: Switchboard, controllers: Controllers, record: Record
    ) -> None:
        self._backend = backend
        self._board = board
        self._controllers = controllers
        self._record = record
        # A `deleted` event together with the backend's own 404 is a deletion, by all that anybody can know.
        self._never_denied = {change.id for change in plan.changes if change.fate is Fault.EVENT_UNCOMMITTED}

    async def __call__(self, request: web.Request) -> web.Response | None:
        try:
            if request.method == "PUT":
                self._record.texts.setdefault("a report", []).append(await request.read())
            return await self._answer(request)
        except Refusal as refusal:
            return web.json_response(refusal.body, status=refusal.status)
        except ConnectionError:
            return web.Response(status=400)

    async def _answer(self, request: web.Request) -> web.Response | None:
        strikes = self._board.strikes
        if strikes(Fault.BACKEND_SLOW, 0.5):
            # Some outlast the controller's patience, so a report can land after a newer one.
            await asyncio.sleep(self._board.random.choice([0.2, 0.5, 1, 2, 10]))
        if strikes(Fault.BACKEND_PROXY_404, 0.5):
            return web.Response(status=404, text="404 page not found")
        if strikes(Fault.BACKEND_500, 0.5):
            raise plain_error(500, "the database is away")
        if strikes(Fault.BACKEND_HTML, 0.5):
            return web.Response(text=_PAGE, content_type="text/html")
        if (denial := self._deny(request)) is not None:
            return denial
        answer = await request.match_info.handler(request)
        assert isinstance(answer, web.Response) and answer.text
        if request.method == "PUT":
            self._controllers.ambush(Fault.KILL_AT_REPORT, request)
        if strikes(Fault.BACKEND_CUT_OFF, 0.5):
            return web.json_response(text=answer.text[: self._board.random.randrange(len(answer.text))])
        return answer

    def _deny(self, request: web.Request) -> web.Response | None:
        """As the backend treats a caller with the wrong identity."""
        if "id" not in request.match_info:
            nothing = {"clusters": None, "total": 0, "limit": 100, "offset": 0}
            return web.json_response(nothing) if self._board.is_on(Fault.BACKEND_DENIES_ALL) else None
        subject = self._backend.subjects.get(request.match_info["id"])
        if not subject or subject.deleted or subject.id in self._never_denied:
            return None
        name = subject.body["name"] if subject.kind == "cluster" else ""
        for fault in (Fault.BACKEND_DENIES_ALL, Fault.BACKEND_DENIES_ONE):
            if self._board.strikes(fault, name=name):
                if subject.kind == "nodepool":
                    raise typed_error(404, "NodePool not found")
                if request.path.endswith("/status"):
                    raise typed_error(404, "Cluster not found")
                raise plain_error(404, "cluster not found")
        return None
