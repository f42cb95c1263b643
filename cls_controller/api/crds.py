"""CustomResourceDefinitions, generated from the models."""

from typing import get_args

from pydantic import BaseModel

from cls_controller.api.base import GROUP, Json
from cls_controller.api.config import ConfigSpec, ConfigStatus
from cls_controller.api.instance import InstanceSpec, InstanceStatus
from cls_controller.api.ytt_sources import YTT_GROUP, YTT_VERSIONS, YttSourceSpec, YttSourceStatus

_ANYTHING = "x-kubernetes-preserve-unknown-fields"


def custom_resource_definitions() -> list[Json]:
    return [
        _definition(
            "ControllerConfig",
            "What must exist for each subject, and what to report about it.",
            _schema(ConfigSpec, "What to create, where, when, and what to report."),
            _schema(ConfigStatus, "Whether the config is valid, and how far it has been rolled out."),
            {
                "Phase": ".status.phase",
                "Trigger": ".status.trigger",
                "Engine": ".status.engine",
                "Rollout": ".status.rollout.phase",
                "Ready": '.status.conditions[?(@.type=="Ready")].status',
            },
            {"Revision": ".status.revision", "Message": ".status.message"},
            status_subresource=True,
        ),
        # Without a status subresource, one write creates the record whole, and a backup restores its inventory.
        _definition(
            "ControllerInstance",
            "One ControllerConfig applied to one subject. The controller creates and deletes these.",
            _schema(InstanceSpec, "The subject, and what people ask of this instance."),
            # Atomic, so that the API server does not record an owner for each of its fields.
            _schema(InstanceStatus, "Where the instance stands, and what it has delivered.")
            | {"x-kubernetes-map-type": "atomic"},
            {
                "Config": ".spec.config",
                "Subject": ".spec.subjectName",
                "Phase": ".status.phase",
                "Reason": ".status.reason",
            },
            {"Revision": ".status.revision", "Message": ".status.message"},
            status_subresource=False,
        ),
        _ytt_source(),
    ]


def _ytt_source() -> Json:
    spec = _schema(YttSourceSpec, "Where the templates are.")
    # Unlike a config, it is checked by the API server, as it always was.
    spec["properties"]["kind"]["enum"] = list(get_args(YttSourceSpec.model_fields["kind"].annotation))
    spec["properties"]["name"]["minLength"] = 1
    ready = '.status.conditions[?(@.type=="Ready")]'
    return _definition(
        "YttSource",
        "Templates for Carvel's ytt, whose output is kept in the status.",
        spec,
        _schema(YttSourceStatus, "The output, and whether it is up to date."),
        {"Kind": ".spec.kind", "Source": ".spec.name", "Ready": f"{ready}.status", "Reason": f"{ready}.reason"},
        {"Revision": ".status.revision", "Message": ".status.failureMessage"},
        status_subresource=True,
        group=YTT_GROUP,
        versions=YTT_VERSIONS,
    )


def _definition(
    kind: str,
    description: str,
    spec: Json,
    status: Json,
    columns: dict[str, str],
    wide_columns: dict[str, str],
    *,
    status_subresource: bool,
    group: str = GROUP,
    versions: tuple[str, ...] = ("v1alpha1",),
) -> Json:
    """The versions are alike, and the last is stored."""
    plural = f"{kind.lower()}s"
    version: Json = {
        "served": True,
        "additionalPrinterColumns": [
            *({"name": name, "type": "string", "jsonPath": path} for name, path in columns.items()),
            {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
            *({"name": name, "type": "string", "jsonPath": path, "priority": 1} for name, path in wide_columns.items()),
        ],
        "schema": {
            "openAPIV3Schema": {
                "type": "object",
                "description": description,
                "required": ["spec"],
                "properties": {"spec": spec, "status": status},
            }
        },
    }
    if status_subresource:
        version["subresources"] = {"status": {}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural, "singular": kind.lower(), "categories": ["cls"]},
            "versions": [{"name": name, "storage": name == versions[-1], **version} for name in versions],
        },
    }


def _schema(model: type[BaseModel], description: str) -> Json:
    schema = model.model_json_schema()
    return _structural({**schema, "description": description}, schema.get("$defs", {}))


def _structural(node: Json, definitions: Json) -> Json:
    """Inline references, and keep only what a structural schema allows."""
    if [option.get("type") for option in node.get("anyOf", ())] == ["integer", "string"]:
        return {"x-kubernetes-int-or-string": True, "description": _description(node)}
    # A value that has several forms gets no type.
    options = [option for option in node.get("anyOf", ()) if option.get("type") != "null"]
    if len(options) == 1:
        node = {**options[0], **node}
    if "$ref" in node:
        node = {**definitions[node["$ref"].rpartition("/")[2]], **node}
    result: Json = {key: node[key] for key in ("type", "format") if key in node}
    if description := _description(node):
        result["description"] = description
    if "properties" in node:
        result["properties"] = {name: _structural(child, definitions) for name, child in node["properties"].items()}
        # The API server would drop a misspelt field in silence. Kept, it gets an answer in the config's status.
        if node.get("additionalProperties") is False:
            result[_ANYTHING] = True
        elif "required" in node:
            result["required"] = node["required"]
    elif "items" in node:
        result["items"] = _structural(node["items"], definitions)
    elif isinstance(node.get("additionalProperties"), dict):
        result["additionalProperties"] = _structural(node["additionalProperties"], definitions)
    elif node.get("type") == "object":
        result[_ANYTHING] = True
    elif "type" not in node:
        result |= {_ANYTHING: True, "nullable": True}
    return result


def _description(node: Json) -> str:
    sentences = [node.get("description", "")]
    if "enum" in node:
        sentences.append(f"One of: {', '.join(node['enum'])}.")
    if node.get("default") and isinstance(node["default"], str):
        sentences.append(f"Default: {node['default']}.")
    return " ".join(filter(None, sentences))
