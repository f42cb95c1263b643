"""Looking up Kubernetes objects."""

import re
from typing import Any

from cls_controller.api.base import Json
from cls_controller.api.errors import PermanentError
from cls_controller.api.lookups import Reads
from cls_controller.api.reasons import Reason
from cls_controller.api.targets import Query

_LABEL_TEXT = re.compile(r"[A-Za-z0-9._/-]*")


class KubernetesLookups:
    async def look_up(self, request: Json, reads: Reads) -> Any:
        query, target = query_of(request), request.get("target")
        if "name" in request:
            return await reads.get(query.api_version, query.kind, query.namespace, query.name, target)
        return await reads.items(query.api_version, query.kind, query.namespace, query.selector, target)


def query_of(request: Json) -> Query:
    api_version, kind, namespace = request["apiVersion"], request["kind"], request.get("namespace", "")
    if any(part in (".", "..") or "/" in part for part in (namespace, request.get("name", ""))):
        problem = "a lookup's name or namespace is one that no object can have"
        raise PermanentError(problem, reason=Reason.LOOKUP_FAILED)
    if "name" in request:
        return Query(api_version, kind, namespace, request["name"])
    labels = request.get("matchLabels", {})
    # A comma or an equals sign would add a term of its own.
    if not all(_LABEL_TEXT.fullmatch(text) for pair in labels.items() for text in pair):
        raise PermanentError("matchLabels holds text that no label can have", reason=Reason.LOOKUP_FAILED)
    return Query(api_version, kind, namespace, selector=",".join(map("=".join, sorted(labels.items()))))
