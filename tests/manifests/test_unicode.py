"""Any Unicode text arrives as it was written, on a real API server."""

import base64
import json
import random

import pytest

from cls_controller.api.rollouts import Rollout
from cls_controller.fleet import rollout
from cls_controller.kube.client import APPLY
from cls_controller.templates import write_yaml
from tests.objects.helpers import manifest, object_writes, widget, widget_definition, widget_path
from tests.preview.helpers import ready_cluster
from tests.support.world import resource

AWKWARD = [
    *"😀𠮷\U00010000\U0001fffe\U0010ffff\x00\x1b\x7f\x80\x85\x9f\xa0\u2028\u2029\ufeff\ufffd\ufffe\uffff\ud7ff\ue000",
    *"\t\n\r \"'\\/:#?-<&",
    *("\r\n", "\\u0041", "\\ud83d", "\\/", '": ', "<<", "null", "\n---\n", "e\u0301"),
]
RANGES = [(0, 0xFF), (0x100, 0xD7FF), (0xE000, 0xFFFF), (0x10000, 0x10FFFF)]


def texts(seed, count=150):
    draw = random.Random(seed)

    def piece():
        return draw.choice(AWKWARD) if draw.random() < 0.5 else chr(draw.randint(*draw.choice(RANGES)))

    lengths = [draw.choice([1, 2, 5, 20]) for _ in range(count)] + [150, 400, 1100]
    drawn = ["".join(piece() for _ in range(length)) for length in lengths]
    return [*AWKWARD, *(f" {each} " for each in AWKWARD), *drawn, *("k" * length for length in (1022, 1024, 5000))]


async def configure(world, engine, resources):
    """By a merge patch, since the tests' own apply cannot carry such text."""
    await engine.configure(resource("none", manifest("ConfigMap", "none")))
    await world.kube.patch(world.path("controllerconfigs", world.config), {"spec": {"resources": resources}})
    await rollout.validate(engine.runtime, Rollout(config=world.config), None)
    status = (await engine.runtime.configs.get(world.config)).status
    assert status.phase == "Valid", status.message


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "write", [lambda body: write_yaml([body]), lambda body: json.dumps(body, indent=1)], ids=["yaml", "json"]
)
async def test_text_of_a_template_arrives_as_keys_and_values(world, engine, seed, write):
    wanted = {text: text for text in texts(seed) if "{" not in text}
    await world.kube.apply(widget_definition(world))
    await configure(world, engine, [{"name": "one", "template": write(widget(world, spec=wanted))}])
    cluster = await ready_cluster(engine)
    assert (await world.kube.get(widget_path(world)))["spec"] == wanted

    engine.writes.clear()
    await engine.settle(cluster)
    assert object_writes(engine) == []
    await world.kube.patch(widget_path(world), {"spec": dict.fromkeys(wanted, "edited")})
    await engine.settle(cluster)
    assert (await world.kube.get(widget_path(world)))["spec"] == wanted


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("printed", ["{{ cluster.spec.infraID }}", "{{ .cluster.spec.infraID }}"], ids=["jinja", "go"])
async def test_printed_value_arrives(world, engine, seed, printed):
    text = "".join(texts(seed))
    head = "apiVersion: v1\nmetadata: {name: one}\n"
    template = (
        f'{head}kind: ConfigMap\ndata:\n  text: "{printed}"\n---\n{head}kind: Secret\nstringData:\n  text: {printed}\n'
    )
    await engine.configure(resource("both", template))
    await ready_cluster(engine, spec={"infraID": text})
    assert (await world.get("configmaps", "one"))["data"]["text"] == text
    assert base64.b64decode((await world.get("secrets", "one"))["data"]["text"]).decode() == text


async def test_every_character_of_the_basic_plane_and_samples_of_the_others_arrive(world, engine):
    text = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x10000), *range(0x10000, 0x110000, 255)]))
    body = manifest("ConfigMap", "one", data={"text": text, "lone": "a\ud83d"})
    options = {"query": {"fieldManager": "test"}, "content_type": APPLY}
    await engine.runtime.home.request("PATCH", world.path("configmaps", "one"), body, **options)
    assert (await world.get("configmaps", "one"))["data"] == {"text": text, "lone": "a\ufffd"}
