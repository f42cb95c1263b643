"""The job as a kopf operator. Its subject is a custom resource, and its report that resource's status."""

import json
import logging
import os
from typing import Any

import kopf

from benchmarks import job
from benchmarks.peers.applying import apply_all, kubernetes_session
from clsctl.interpreter import run_fast


@kopf.on.login()
async def login(**_: Any) -> kopf.ConnectionInfo:
    env = os.environ
    return kopf.ConnectionInfo(server=env["KUBE_URL"], token=env["KUBE_TOKEN"], ca_path=env["KUBE_CA_FILE"])


@kopf.on.startup()
async def start(settings: kopf.OperatorSettings, memo: Any, **_: Any) -> None:
    settings.posting.enabled = False
    memo.session = kubernetes_session()


@kopf.on.create(job.GROUP, "clusters")
@kopf.on.update(job.GROUP, "clusters")
async def reconcile(name: str | None, spec: kopf.Spec, patch: kopf.Patch, memo: Any, **_: Any) -> None:
    patch.status.update(_report(await apply_all(memo.session, str(name), spec["version"])))


@kopf.on.event(job.GROUP, "gates", field="status.phase", value="Ready")
async def gate_opened(name: str | None, memo: Any, **_: Any) -> None:
    async with memo.session.patch(
        f"{job.collection('clusters')}/{name}",
        headers={"Content-Type": "application/merge-patch+json"},
        data=json.dumps({"status": _report(True)}),
    ) as answer:
        await answer.read()


@kopf.on.event(job.GROUP, "clusters", field="status.tick", value=kopf.PRESENT)
async def reapply(name: str | None, spec: kopf.Spec, memo: Any, **_: Any) -> None:
    """What a timer would do, at a moment that the harness chooses. Like a timer, it costs kopf no record."""
    await apply_all(memo.session, str(name), spec["version"])
    print(job.REAPPLIED, flush=True)


def _report(ready: bool) -> job.Json:
    # A Cluster is never edited.
    return {"observed_generation": 1, "conditions": job.conditions(ready)}


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    run_fast(kopf.operator(standalone=True, namespaces=[job.NAME]))
