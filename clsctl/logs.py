"""Structured logs on standard error: JSON lines, or aligned text at a terminal."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor

from cls_controller.wire.tracing import trace_id


def _without_exception_text(_logger: object, _method: str, event: EventDict) -> EventDict:
    """Libraries log exceptions whole, and their text may quote a request."""
    if isinstance(info := event.pop("exc_info", None), tuple) and info[0]:
        event["error"] = info[0].__name__
    return event


def _with_trace_id(_logger: object, _method: str, event: EventDict) -> EventDict:
    if current := trace_id():
        event["trace_id"] = current
    return event


def configure_logs(level: str) -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _without_exception_text,
        _with_trace_id,
    ]
    terminal = sys.stderr.isatty()
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(repr_native_str=True) if terminal else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[*shared, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level.lower()),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared))
    # Below warning, libraries log requests and payloads.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
