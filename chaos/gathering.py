"""Reading the world for the checker, past the proxy and with none of the controller's code."""

import sqlite3
from contextlib import closing, suppress

import aiohttp
import yaml

from chaos.checker.expected import TENANTS
from chaos.checker.world import Json, Key, Record, World
from chaos.controllers import NAMES
from clsctl.devstack.kube_client import KubeError
from clsctl.devstack.stack import CONFIGS, INSTANCES, Stack

_COLLECTIONS = ("/api/v1/namespaces", "/api/v1/configmaps", "/api/v1/secrets", "/api/v1/pods", "/apis/batch/v1/jobs")
_OPEN = "ExecutionStatus = 'Running'"


async def read_world(stack: Stack, record: Record) -> World:
    subjects = stack.backend.subjects.items()
    reports = {subject_id: report for subject_id, subject in subjects for report in subject.reports.values()}
    return World(record, await read_objects(stack), reports)


async def read_objects(stack: Stack) -> dict[Key, Json]:
    objects = {}
    for path in (*_COLLECTIONS, INSTANCES):
        for body in await stack.kube.list(path):
            key = Key(path.rpartition("/")[2], body["metadata"].get("namespace", ""), body["metadata"]["name"])
            of_tenants = (key.namespace or key.name).startswith((TENANTS, "house-")) and key.name != "kube-root-ca.crt"
            if of_tenants or (path == INSTANCES and "locator" not in body["spec"]):
                objects[key] = body
    return objects


async def keep_statuses(stack: Stack) -> None:
    """For whoever looks into a failure, since the cluster will be gone by then."""
    with suppress(KubeError, aiohttp.ClientError, OSError):
        bodies = [*await stack.kube.list(CONFIGS), *await stack.kube.list(INSTANCES)]
        for body in bodies:
            body["metadata"].pop("managedFields", None)
        (stack.folder / "at-the-end.yaml").write_text(yaml.safe_dump_all(bodies))


async def open_runs(stack: Stack) -> list[str]:
    return [run.id async for run in stack.client.list_workflows(_OPEN)]


def record_histories(stack: Stack, record: Record) -> None:
    """Straight from Temporal's database, which works while it is down and misses no run."""
    with closing(sqlite3.connect(stack.temporal.folder / "temporal.db")) as database:
        batches = [data for (data,) in database.execute("SELECT data FROM history_node")]
    record.texts.setdefault("a history", []).extend(batches)


def require_readable_histories(record: Record) -> None:
    """Payloads are stored as plain JSON. Were they ever compressed, the search for secrets would be blind."""
    if not any(b'"next":"evaluate"' in batch or b'"next":"render"' in batch for batch in record.texts["a history"]):
        raise AssertionError("no pass can be read in Temporal's database, so neither could a secret")


def log_of(stack: Stack, name: str) -> bytes:
    return (stack.folder / f"{name}.log").read_bytes()


def record_logs(stack: Stack, record: Record) -> None:
    for name in NAMES:
        log = log_of(stack, name)
        record.texts[f"the log of {name}"] = [log]
        for sign in (b'"step crashed"', b"Traceback (most recent call last)"):
            if sign in log:
                record.crashes.append(f"the log of {name} has {sign.decode()}")
