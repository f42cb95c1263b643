"""Finds promtool for the tests of the alert rules. conda-forge's package lacks it."""

from pathlib import Path

from tests.support.debian import ensure_program


def ensure_promtool() -> Path:
    # Newer releases give it a package of its own.
    return ensure_program("promtool", ["promtool", "prometheus"], "put the one from a Prometheus release on PATH")
