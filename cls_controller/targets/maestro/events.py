"""The messages of Maestro's gRPC service, built at run time so that nothing is generated."""

import json
import uuid
from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from cls_controller.api.base import Json

SERVICE = "io.cloudevents.v1.CloudEventService"
BUNDLES = "io.open-cluster-management.works.v1alpha1.manifestbundles"

# Only field numbers and types reach the wire. A map is a repeated pair, and fields that we never use are left out.
_MESSAGES = {
    "Value": {"integer": (2, "int32"), "text": (3, "string")},
    "Attribute": {"key": (1, "string"), "value": (2, "Value")},
    "CloudEvent": {
        "id": (1, "string"),
        "source": (2, "string"),
        "spec_version": (3, "string"),
        "type": (4, "string"),
        "attributes": (5, "Attribute"),
        "data": (6, "bytes"),
    },
    "PublishRequest": {"event": (1, "CloudEvent")},
    "SubscriptionRequest": {"source": (1, "string")},
}


def _classes() -> dict[str, Any]:
    kinds: Any = descriptor_pb2.FieldDescriptorProto
    # In proto2 a zero is sent too, as it must be for version 0.
    file = descriptor_pb2.FileDescriptorProto(name="maestro.proto", syntax="proto2")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field, (number, kind) in fields.items():
            label = kinds.LABEL_REPEATED if kind == "Attribute" else kinds.LABEL_OPTIONAL
            added = message.field.add(name=field, number=number, label=label)
            if kind in _MESSAGES:
                added.type, added.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                added.type = getattr(kinds, f"TYPE_{kind.upper()}")
    return dict(message_factory.GetMessages([file], descriptor_pool.DescriptorPool()))


_CLASSES = _classes()
CloudEvent = _CLASSES["CloudEvent"]
PublishRequest = _CLASSES["PublishRequest"]
SubscriptionRequest = _CLASSES["SubscriptionRequest"]


def new_event(source: str, kind: str, extensions: Mapping[str, str | int], data: Json | None = None) -> Any:
    """Unlike the standard format, Maestro wants `ce-` before each extension, and `contenttype` bare."""
    event = CloudEvent(id=str(uuid.uuid4()), source=source, spec_version="1.0", type=kind)
    attributes = {f"ce-{name}": value for name, value in extensions.items()}
    if data is not None:
        event.data = json.dumps(data, separators=(",", ":")).encode()
        attributes["contenttype"] = "application/json"
    for key, value in attributes.items():
        event.attributes.add(key=key, value={"integer" if isinstance(value, int) else "text": value})
    return event


def extensions_of(event: Any) -> dict[str, Any]:
    return {
        each.key.removeprefix("ce-"): each.value.integer if each.value.HasField("integer") else each.value.text
        for each in event.attributes
        # Text that is not UTF-8 arrives as bytes.
        if isinstance(each.key, str) and each.key.startswith("ce-") and isinstance(each.value.text, str)
    }


def bundle_named_by(event: Any, consumer: str) -> str:
    """Empty unless the event is about one of the consumer's bundles."""
    about = extensions_of(event)
    bundle_id = str(about.get("resourceid", ""))
    return bundle_id if about.get("clustername") == consumer and 0 < len(bundle_id) <= 253 else ""
