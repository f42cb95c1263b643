"""Exporting spans by OTLP, as OpenTelemetry's standard settings ask."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING

import structlog

from cls_controller.api.errors import SetupError
from cls_controller.wire.tracing import trace_with

if TYPE_CHECKING:
    from opentelemetry.sdk.trace.export import SpanExporter

log = structlog.get_logger()


@contextmanager
def exporting_traces() -> Iterator[None]:
    """With nothing to export to, the SDK is not even imported."""
    names = _exporter_names()
    if not names:
        yield
        return
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

    ours = Resource.create({"service.name": "cls-controller", "service.version": version("cls-controller")})
    try:
        provider = TracerProvider(resource=ours.merge(OTELResourceDetector().detect()), shutdown_on_exit=False)
        for name in names:
            provider.add_span_processor(
                BatchSpanProcessor(_exporter() if name == "otlp" else ConsoleSpanExporter(out=sys.stdout))
            )
    except (ValueError, OSError) as error:
        problem = f"tracing cannot be set up ({type(error).__name__})"
        raise SetupError(problem, fix="check the OTEL_ settings") from None
    trace_with(provider.get_tracer("cls_controller"))
    try:
        yield
    finally:
        trace_with(None)
        provider.shutdown()


def _exporter_names() -> set[str]:
    """OpenTelemetry's rules: a list, in any case, in which an unknown name is no error."""
    listed = (os.environ.get("OTEL_TRACES_EXPORTER") or "otlp").lower().split(",")
    names = {name.strip() for name in listed} - {"", "none"}
    if unknown := sorted(names - {"otlp", "console"}):
        log.warning("OTEL_TRACES_EXPORTER names exporters that we lack; use otlp or console", exporters=unknown)
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return set()
    return names & ({"otlp", "console"} if _otlp("ENDPOINT") else {"console"})


def _otlp(name: str) -> str:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")


def _exporter() -> "SpanExporter":
    protocol = _otlp("PROTOCOL") or "http/protobuf"
    if protocol == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as OverGrpc

        return OverGrpc()
    if protocol == "http/protobuf":
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as OverHttp

        return OverHttp()
    raise SetupError(
        "the setting OTEL_EXPORTER_OTLP_PROTOCOL is not one that we speak", fix="use http/protobuf or grpc"
    )
