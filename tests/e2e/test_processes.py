"""`clsctl run`, `worker` and `starter` as the processes that users run."""

import asyncio
import base64
import json
import random
import re

import pytest

from clsctl.devstack.processes import free_port
from clsctl.devstack.service import fetch
from clsctl.devstack.waiting import eventually
from tests.support.controller import log_lines, readable
from tests.support.world import config_map, job, resource


async def test_run_finishes_although_its_worker_is_killed_during_a_wait(world, controller, node):
    async with controller.running(worker=False):
        worker = await controller.spawn("worker")
        await controller.configure(job(outcome="Hold"))
        cluster = await world.backend.create_cluster("alpha")
        await world.reaches(cluster, "Progressing")
        run = await controller.run_is(cluster, "RUNNING")

        async def waiting():
            return (await controller.handle(cluster).query("status"))["step"] is None

        await eventually(waiting)
        assert worker.kill() == -9
        await node.finish(world.namespace, "job-name")
        await controller.spawn("worker")

        assert (await controller.run_is(cluster, "COMPLETED")).run_id == run.run_id
    assert world.backend.phase(cluster["id"]) == "Ready"
    assert len(await world.names("jobs")) == 1


async def test_process_answers_probes_logs_json_and_stops_on_sigterm(world, controller, emulator):
    address = f"127.0.0.1:{free_port()}"
    emulator.create_subscription(world.namespace, "cluster-events", "cls-controller-events")
    await world.backend.stop()
    process = await controller.spawn(
        PROBE_ADDR=address,
        METRICS_ADDR=address,
        PUSH_ADDR="",
        CLS_CONTROLLER_PROJECT_ID=world.namespace,
        CLS_CONTROLLER_PUBSUB_EMULATOR_HOST=emulator.host,
    )

    def get(path):
        return asyncio.to_thread(fetch, f"http://{address}/{path}")

    assert await eventually(lambda: get("readyz")) == await get("healthz") == "ok\n"
    assert "cls_leader" in await get("metrics")

    assert await asyncio.to_thread(process.stop, timeout=30) == 0
    lines = log_lines(process)
    assert all({"event", "level", "timestamp"} <= line.keys() for line in lines)
    assert (lines[0]["event"], lines[-1]["event"]) == ("backend unavailable", "stopped")
    assert "check API_BASE_URL" in lines[0]["problem"]


async def test_private_key_leaves_no_trace(world, controller):
    lines = [base64.b64encode(random.Random(number).randbytes(48)).decode() for number in range(6)]
    pem = "\n".join(["-----BEGIN PRIVATE KEY-----", *lines, "-----END PRIVATE KEY-----", ""])
    key = base64.b64encode(pem.encode()).decode()
    field = "cluster.spec.serviceAccountSigningKey"
    secret = f"apiVersion: v1\nkind: Secret\nmetadata: {{name: key}}\ndata:\n  key: {{{{ {field} }}}}\n"
    labelled = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: bad\n  labels:\n    key: {{{{ {field} }}}}\n"
    message = f"{{{{ {field} }}}} {{{{ {field} | base64decode }}}} {{{{ resources.key | toJson }}}}"
    printing = {"name": "Leaky", "status": "True", "reason": f"{{{{ {field} }}}}", "message": message}
    rules = [{"field": "spec", "operator": "eq", "value": {}}, {"expression": f"{field} == 'other'"}]
    cases = {
        "printed": (
            "Ready",
            [resource("key", secret)],
            {"statusConditions": [printing], "statusFields": f"k: {{{{ {field} }}}}"},
        ),
        "gated": ("Gated", [config_map()], {"preconditions": rules}),
        "quoted": ("Failed", [resource("bad", labelled)], {}),
        "named": ("Failed", [config_map(object_name=f"{{{{ {field} }}}}")], {}),
        "indexed": ("Failed", [config_map(data={"a": f"{{{{ values[{field}] }}}}"})], {}),
    }
    process = await controller.spawn(LOG_LEVEL="debug")
    for name, (_, resources, fields) in cases.items():
        await controller.configure(*resources, name=name, **fields)

    cluster = await world.backend.create_cluster("alpha", {"serviceAccountSigningKey": key})
    for name, (phase, *_) in cases.items():
        await world.reaches(cluster, phase, config=name)
        await controller.run_is(cluster, "FAILED" if phase == "Failed" else "COMPLETED", name)
    assert (await world.get("secrets", "key"))["data"] == {"key": key}
    for name in ("printed", "gated", "quoted"):
        assert "<redacted>" in json.dumps(world.report(cluster, name))

    places = {
        "histories": "".join(map(readable, await controller.histories())),
        "log": process.log.read_text(),
        "instances": json.dumps(await world.kube.list(world.path("controllerinstances"))),
        "reports": json.dumps(world.backend.subjects[cluster["id"]].reports),
    }
    pieces = [text[start : start + 20] for text in (key, *lines) for start in range(0, len(text) - 20, 10)]
    leaks = {
        place: re.search(f".{{0,200}}({'|'.join(map(re.escape, pieces))})", text) for place, text in places.items()
    }
    assert all(cluster["id"] in text for text in places.values())
    assert {place: found[0] for place, found in leaks.items() if found} == {}


@pytest.mark.parametrize(
    ("command", "environment", "words"),
    [
        ("run", {"API_BASE_URL": ""}, "API_BASE_URL is not set; set it"),
        ("starter", {"PUSH_ADDR": ""}, "PROJECT_ID is not set; set it"),
        ("worker --controller-name dns --kubeconfig-path nowhere", {}, "the kubeconfig nowhere cannot be used"),
        ("worker", {"TEMPORAL_NAMESPACE": "nowhere"}, "check TEMPORAL_NAMESPACE"),
        ("starter", {"PROJECT_ID": "p", "CREDENTIALS_FILE": "nowhere"}, "set CREDENTIALS_FILE"),
        ("starter", {"PROJECT_ID": "none", "PUBSUB_EMULATOR_HOST": "EMULATOR"}, "check PROJECT_ID and EVENTS_SUB"),
    ],
)
async def test_what_is_missing_is_told_in_one_sentence(controller, request, command, environment, words):
    values = {}
    if "EMULATOR" in environment.values():
        values["EMULATOR"] = request.getfixturevalue("emulator").host

    code, out, err = await controller.clsctl(
        *command.split(), **{name: values.get(value, value) for name, value in environment.items()}
    )
    *logs, sentence = err.splitlines()
    assert (code, out) == (1, "")
    assert sentence.startswith("clsctl: ")
    assert words in sentence
    assert all(json.loads(line) for line in logs)
