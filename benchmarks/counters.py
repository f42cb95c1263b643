"""What the API server and our processes say about themselves at /metrics."""

import asyncio
from collections import Counter
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from benchmarks.checking import BenchmarkError
from clsctl.devstack.service import fetch
from clsctl.devstack.stack import Stack


class Request(NamedTuple):
    verb: str
    resource: str
    """With its subresource, as in `gates/status`."""
    code: str

    @property
    def is_write(self) -> bool:
        """Asked for, whether or not it changed anything. A dry run has a verb of its own."""
        return self.verb in ("APPLY", "PATCH", "POST", "PUT", "DELETE", "DELETECOLLECTION")


def samples(text: str, name: str) -> list[Sample]:
    # The API server's page has some 30,000 lines.
    lines = "\n".join(line for line in text.splitlines() if line.startswith((f"{name}{{", f"{name} ")))
    return [sample for family in text_string_to_metric_families(lines) for sample in family.samples]


def requests_in(text: str) -> Counter[Request]:
    """Without leases, which leaders and the API server renew whatever the fleet does."""
    counts: Counter[Request] = Counter()
    for sample in samples(text, "apiserver_request_total"):
        labels = sample.labels
        if labels["resource"] not in ("", "leases"):
            verb = labels["verb"] + (" (dry run)" if labels["dry_run"] else "")
            resource = "/".join(filter(None, (labels["resource"], labels["subresource"])))
            counts[Request(verb, resource, labels["code"])] += int(sample.value)
    return counts


async def api_requests(stack: Stack) -> Counter[Request]:
    """Of every client, since the server started."""
    server = stack.kubernetes
    headers = {"Authorization": f"Bearer {server.token}"}
    text = await asyncio.to_thread(fetch, f"{server.url}/metrics", headers=headers, authority=server.ca_file)
    if not (counts := requests_in(text or "")):
        raise BenchmarkError("the API server shows no request counters")
    return counts


async def metric(stack: Stack, controller: str, name: str) -> int:
    """The sum over all labels."""
    text = await asyncio.to_thread(fetch, f"{stack.probes[controller]}/metrics")
    if text is None:
        raise BenchmarkError(f"clsctl {controller} serves no metrics")
    return int(sum(sample.value for sample in samples(text, name)))
