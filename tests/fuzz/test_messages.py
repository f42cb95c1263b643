"""Events, and what the backend and Maestro answer."""

import asyncio
import base64
import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp.test_utils import TestClient, TestServer
from google.protobuf.message import DecodeError
from hypothesis import strategies as st

from cls_controller.api.digests import InstallationKey
from cls_controller.api.errors import TransientError
from cls_controller.api.inventory import Receipt
from cls_controller.api.json_text import MAX_DEPTH, cut_off, read_json
from cls_controller.api.refs import InstanceRef, SubjectRef, is_subject_id
from cls_controller.api.targets import Owner
from cls_controller.api.templating import Scope
from cls_controller.objects.kinds import locate
from cls_controller.subjects.backend.shapes import cluster_id_of, cluster_subject, nodepool_subject
from cls_controller.targets.maestro import encoding, verdicts
from cls_controller.targets.maestro.events import CloudEvent, bundle_named_by, new_event
from cls_controller.targets.maestro.feedback import MARK
from cls_controller.templates import engine
from starter.events import BadEvent, parse_event
from starter.push import push_application
from tests.fuzz.kit import ODD_VALUES, fuzzed, mutated, one_of, spliced

ID = "0b6c0c7e-1111-4222-8333-444455556666"
TIME = "2026-01-01T00:00:00Z"
NOW = datetime(2026, 1, 2, tzinfo=UTC)
JSON_PIECES = one_of(b"", b"\xff", b"\0", b"\\ud800", b"\xed\xa0\x80", b"e999", b"9" * 5000, b"[" * 5000, b'"', b"}")


def on_the_wire(original, values=ODD_VALUES):
    """Damaged as a value, or as text."""
    as_bytes = mutated(original, values).map(lambda value: json.dumps(value).encode())
    return as_bytes | spliced(st.just(json.dumps(original).encode()), JSON_PIECES)


@fuzzed(60, data=on_the_wire({"a": [1.5, "text", {"b": None}], "c": 1}))
def test_json_that_is_accepted_can_be_sent_on(data):
    try:
        value = read_json(data)
    except ValueError:
        return
    assert read_json(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) == value


@pytest.mark.parametrize("text", ["NaN", "[-Infinity]", "1e999", "[" * 5000 + "]" * 5000], ids=lambda text: text[:11])
def test_what_only_python_takes_for_json_is_refused(text):
    with pytest.raises(ValueError, match=r"no infinity|nests beyond"):
        read_json(text)


def test_half_a_surrogate_pair_is_replaced_as_in_go():
    assert read_json(rb'{"\ud800": "\ud83d\ude00 \\ud800"}') == {"\ufffd": "😀 \\ud800"}


@fuzzed(30, text=st.text('[]{}"\\a'), extra=st.integers(1, 3))
def test_cutting_json_off_leaves_what_lies_above(text, extra):
    def nested(value, depth):
        return value if depth == 0 else [text, nested(value, depth - 1), text]

    data = json.dumps(nested(1, MAX_DEPTH + extra)).encode()
    assert read_json(cut_off(data)) == nested(None, MAX_DEPTH)


EVENT = {
    "type": "nodepool.reconcile",
    "nodepool_id": ID,
    "generation": 3,
    "reason": "never_reconciled",
    "organization_domain": "example.com",
    "organization_id": "example-com",
}
ATTRIBUTES = {"event_type": "cluster.deleted", "cluster_id": ID.upper(), "reason": "x", "organization_id": "a"}


@fuzzed(120, data=on_the_wire(EVENT), attributes=st.just({}) | mutated(ATTRIBUTES))
def test_an_event_names_a_subject_or_is_dropped(data, attributes):
    with suppress(BadEvent):
        event = parse_event(data, attributes)
        assert is_subject_id(event.subject.id)
        assert type(event.hint).model_validate_json(event.hint.model_dump_json()) == event.hint


class Router:
    async def handle(self, data, attributes, message_id):
        json.dumps([attributes, message_id], ensure_ascii=False).encode()
        with suppress(BadEvent):
            parse_event(data, attributes)
        return True


@pytest.fixture(scope="module")
def push():
    async def started():
        client = TestClient(TestServer(push_application(Router()), host="127.0.0.1"))
        await client.start_server()
        return client

    async def post(data, charset):
        async with client.post("/", data=data, headers={"Content-Type": f"application/json{charset}"}) as response:
            return response.status

    loop = asyncio.new_event_loop()
    client = loop.run_until_complete(started())
    yield lambda data, charset="": loop.run_until_complete(post(data, charset))
    loop.run_until_complete(client.close())
    loop.close()


DATA = base64.b64encode(json.dumps(EVENT).encode()).decode()
ENVELOPE = {"message": {"data": DATA, "attributes": ATTRIBUTES, "messageId": "1"}}


@fuzzed(60, data=on_the_wire(ENVELOPE))
def test_any_push_is_acknowledged(push, data):
    assert push(data) == 204


def test_a_push_in_an_unknown_charset_is_acknowledged(push):
    assert push(json.dumps(ENVELOPE).encode(), "; charset=unknown") == 204


CLUSTER = {"id": ID, "name": "a", "generation": 2, "spec": {"serviceAccountSigningKey": "k", "n": 1}, "status": {}}
ROW = {
    "controller_name": "dns",
    "observed_generation": 2,
    "conditions": [{"type": "Available", "status": "True", "lastTransitionTime": TIME}],
    "metadata": {"n": 1},
    "last_error": {"errorType": "Fatal", "userActionable": True},
    "last_updated": TIME,
}
ANSWERS = {
    "cluster": CLUSTER,
    "statuses": {"status": None, "controller_status": [ROW]},
    "nodepool": {**CLUSTER, "cluster_id": ID},
}
EVERYTHING = engine("go").compile("a: {{ toJson . }}\nb: {{ int .cluster.spec.n }}\nc: '{{ . }}'", {})


@fuzzed(150, data=on_the_wire(ANSWERS))
def test_the_backends_answers_give_a_subject_that_renders_or_a_transient_error(data):
    try:
        answers = dict.fromkeys(ANSWERS) | read_json(data)
    except ValueError:
        return
    try:
        cluster_id_of(answers["nodepool"])
        subject = nodepool_subject(answers["nodepool"], cluster_subject(answers["cluster"], answers["statuses"]))
    except TransientError as error:
        assert error.reason == "SpecParseFailed"
        return
    assert all(report.digest for report in subject.reports_read.values())
    assert EVERYTHING.documents(Scope(subject.variables, missing_keys="allow")).value[0]["a"] == subject.variables


def test_a_clusters_status_that_is_no_object_is_named():
    with pytest.raises(TransientError, match="see status"):
        cluster_subject({**CLUSTER, "status": "Ready"}, ANSWERS["statuses"])


STATUS_EVENT = new_event("s", "status", {"resourceid": ID, "clustername": "far", "resourceversion": 1}, {"a": 1})


@fuzzed(
    80,
    data=spliced(
        st.just(STATUS_EVENT.SerializeToString().replace(STATUS_EVENT.id.encode(), ID.encode())), st.binary(max_size=3)
    ),
)
def test_a_maestro_event_names_a_bundle_or_none(data):
    with suppress(DecodeError):
        assert len(bundle_named_by(CloudEvent.FromString(data), "far").encode()) <= len(data)


def test_a_maestro_event_may_hold_text_that_is_not_utf_8():
    data = STATUS_EVENT.SerializeToString().replace(b"ce-resourceversion", b"ce-resourceversio\xff")
    assert bundle_named_by(CloudEvent.FromString(data), "far") == ID


def told(name, kind, value):
    return {"name": name, "fieldValue": {"type": kind, kind[0].lower() + kind[1:]: value}}


MANIFEST = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a", "namespace": "n"}}
FEEDBACK = [
    told("metadata.uid", "String", "u"),
    told(f"label.{MARK}", "String", "m"),
    told("finalizers", "String", "f"),
    told("status.active", "Integer", 1),
    told("condition.Complete", "JsonRaw", '{"type": "Complete"}'),
]
ENTRY = {
    "resourceMeta": {"group": "batch", "kind": "Job", "namespace": "n", "name": "a", "resource": "jobs"},
    "conditions": [
        {"type": "Applied", "status": "True", "message": "m"},
        {"type": "Available", "status": "True"},
        {"type": "StatusFeedbackSynced", "status": "True", "message": "m"},
    ],
    "statusFeedback": {"values": FEEDBACK},
}
BUNDLE = {
    "id": ID,
    "version": 1,
    "updated_at": TIME,
    "deleted_at": None,
    "metadata": {"annotations": {encoding.ITEMS: '[["n","jobs","n","apply","m",false,1]]'}},
    "manifests": [MANIFEST],
    "status": {
        "ObservedVersion": 1,
        "conditions": [{"type": "Applied", "observedGeneration": 1}],
        "resourceStatus": [ENTRY],
    },
}
OWNER = Owner(
    InstanceRef(namespace="n", config="c", subject=SubjectRef(kind="cluster", id=ID)), "c", InstallationKey(b"k")
)


def judged(stored):
    """Everything that a pass asks of a bundle."""
    bundle, tracked = encoding.decode(stored), locate(MANIFEST, [], "n")
    verdicts.obstacle(bundle, list(bundle.items), OWNER)
    verdicts.may_be_lost(bundle, NOW)
    verdicts.silence(bundle, "far", NOW, timedelta(0))
    verdicts.what_holds(bundle, tracked, "far")
    observed = verdicts.observed(bundle, Receipt(cluster="c", handle=ID, objects=[tracked]), OWNER)
    Receipt.model_validate(observed.receipt.wire())
    return observed


def test_the_bundle_to_be_damaged_is_readable():
    [live] = judged(BUNDLE).live.values()
    assert live.body["status"] == {"active": 1, "conditions": [{"type": "Complete"}]}


@fuzzed(200, stored=mutated(BUNDLE, ODD_VALUES | one_of("False", "metadata", "status", "JsonRaw", "[" * 5000)))
def test_a_damaged_bundle_is_judged_or_unreadable(stored):
    with suppress(TransientError):
        judged(stored)


@pytest.mark.parametrize(
    "change",
    [
        {"status": "Applied"},
        {"version": "1"},
        {"updated_at": "2026-01-01"},
        {"status": {"resourceStatus": [{**ENTRY, "statusFeedback": {"values": [told("metadata", "Integer", 1)]}}]}},
        {"status": {"resourceStatus": [{**ENTRY, "statusFeedback": {"values": [told("a", "JsonRaw", "[" * 5000)]}}]}},
    ],
)
def test_a_bundle_of_the_wrong_shape_is_unreadable(change):
    with pytest.raises(TransientError, match="is not as we wrote it"):
        encoding.decode(BUNDLE | change)
