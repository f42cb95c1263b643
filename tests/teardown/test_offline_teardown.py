"""What `clsctl render` and `clsctl test` make of hooks and a teardown."""

from cls_controller.api.refs import InstanceRef, SubjectRef
from cls_controller.configs.compiling import compile_config
from cls_controller.preview.file_world import first_pass, render_templates
from cls_controller.subjects.backend.shapes import cluster_subject
from tests.teardown.kit import SETTINGS, at_deletion, chart, hook

REF = InstanceRef(namespace="a", config="b", subject=SubjectRef(kind="cluster", id="c1"))
CLUSTER = {"id": "c1", "name": "alpha", "generation": 1, "spec": {"infraID": "a"}}


def names(by_key):
    return {key: [each["metadata"]["name"] for each in documents] for key, documents in by_key.items()}


async def test_they_are_listed_apart_from_what_is_applied():
    documents = [hook("pre-install", "migrate"), SETTINGS, hook("pre-delete", "drain"), hook("test", "probe")]
    program = compile_config({"name": "b", "resources": [chart(*documents), at_deletion()]})
    subject = cluster_subject(CLUSTER, {"controller_status": None})

    result = await first_pass(REF, program, subject, {}, None)
    assert (result["phase"], names(result["objects"])) == ("Ready", {"chart": ["settings"]})
    assert names(result["hooks"]["chart"]) == {"pre-install": ["migrate"]}
    assert names(result["teardown"]) == {"chart": ["drain"], "deregister": ["deregister"]}

    rendered = await render_templates(REF, program, subject, {})
    assert rendered.warnings == ["resource deregister is applied only when the subject is deleted"]
