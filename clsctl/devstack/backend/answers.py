"""The backend's two styles of error, and reading a request into either."""

import json
import uuid
from collections.abc import Callable

from aiohttp import web

from cls_controller.subjects.backend.specs import Shape
from clsctl.devstack.backend.shapes import conform
from clsctl.devstack.backend.subject import Body

_ERROR_TYPES = {
    400: "VALIDATION_FAILED",
    403: "FORBIDDEN",
    404: "RESOURCE_NOT_FOUND",
    409: "RESOURCE_CONFLICT",
    500: "INTERNAL_ERROR",
}


class Refusal(Exception):
    """Ends a request with this JSON answer."""

    def __init__(self, status: int, body: Body) -> None:
        self.status = status
        self.body = body


ErrorStyle = Callable[[int, str], Refusal]


def plain_error(status: int, text: str) -> Refusal:
    """The style of the routes for clusters themselves."""
    return Refusal(status, {"error": text})


def typed_error(status: int, text: str) -> Refusal:
    """The style of the status and node pool routes."""
    return Refusal(status, {"type": _ERROR_TYPES[status], "code": text, "message": ""})


def caller(request: web.Request) -> str:
    return request.headers.get("X-User-Email", "")


async def read_body(request: web.Request, shape: Shape, error: ErrorStyle) -> Body:
    try:
        return dict(conform(json.loads(await request.read(), parse_constant=_refuse_constant), shape))
    except ValueError as problem:
        raise error(400, f"invalid request: {problem}") from problem


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def require_uuid(text: str, error: ErrorStyle) -> None:
    try:
        uuid.UUID(text)
    except ValueError as problem:
        raise error(400, "the id is not a UUID") from problem


def query_number(request: web.Request, name: str) -> int:
    try:
        return int(request.query.get(name, ""))
    except ValueError:
        return 0
