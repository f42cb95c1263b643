"""Server-side apply over one shared session: the cheapest way that Python has."""

import json
import os
import ssl

import aiohttp

from benchmarks import job


def kubernetes_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        os.environ["KUBE_URL"],
        headers={"Authorization": f"Bearer {os.environ['KUBE_TOKEN']}"},
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=os.environ["KUBE_CA_FILE"])),
        raise_for_status=True,
    )


async def apply_all(session: aiohttp.ClientSession, name: str, version: str) -> bool:
    """Applies a subject's objects in order. Returns whether its Gate, the last of them, is ready."""
    for body in job.objects(name, version):
        async with session.patch(
            f"{job.collection(job.PLURALS[body['kind']])}/{name}",
            params={"fieldManager": job.NAME, "force": "true"},
            headers={"Content-Type": "application/apply-patch+yaml"},
            data=json.dumps(body),
        ) as answer:
            applied = await answer.read()
    return job.is_ready(json.loads(applied))
