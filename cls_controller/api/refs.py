"""How instances are named in Temporal and in Kubernetes."""

import re
from collections.abc import Mapping
from typing import Self

from cls_controller.api.base import Frozen
from cls_controller.api.digests import digest, shorten_name

_WORKFLOW_ID = re.compile(r"(?:[^/]+/)?([a-z0-9-]+)/([a-z0-9][a-z0-9.-]*)/([A-Za-z0-9]+)/([^/]+)")
MAX_ORGANIZATION = 253
_ORGANIZATION = re.compile(rf"([A-Za-z0-9]([A-Za-z0-9._-]{{0,{MAX_ORGANIZATION - 2}}}[A-Za-z0-9])?)?")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
MAX_TEMPORAL_ID = 255
"""Temporal accepts 1000 characters, but its PostgreSQL and MySQL columns hold no more than this."""
FULL_ID = "fullWorkflowId"
"""The memo of a run whose id was shortened."""


def fit_id(full: str, limit: int = MAX_TEMPORAL_ID) -> str:
    """A workflow id, Schedule id or task queue that Temporal can store. A long one has a digest for its middle."""
    if len(full) <= limit:
        return full
    end = f"~{digest(full)}~{full[-60:]}"
    return full[: limit - len(end)] + end


def is_subject_id(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


class SubjectRef(Frozen):
    kind: str
    """`cluster`, `nodepool`, or the kind of a Kubernetes object."""
    id: str
    """The subject's id in the backend, or its UID."""


class Locator(Frozen):
    """Where a Kubernetes subject is, since it cannot be read by its UID."""

    api_version: str
    """The subject's group and version."""
    namespace: str = ""
    """Empty for a cluster-scoped subject."""
    name: str
    """The subject's name."""


class Organization(Frozen):
    domain: str = ""
    """Such as example.com."""
    id: str = ""
    """The backend's id for it, where an event gave one."""

    @property
    def name(self) -> str:
        return self.domain or self.id

    @property
    def route_id(self) -> str:
        return self.id or self.domain.replace(".", "-")

    def contradicts(self, other: "Organization") -> bool:
        comparable = [
            (mine, theirs) for mine, theirs in ((self.domain, other.domain), (self.id, other.id)) if mine and theirs
        ]
        return any(mine != theirs for mine, theirs in comparable or [(self.route_id, other.route_id)])


def organization_in(fields: Mapping[str, object]) -> Organization | None:
    """Of an event or a cluster. Raises ValueError for one that could not be a label or part of a URL."""
    domain, given_id = (fields.get(key) or "" for key in ("organization_domain", "organization_id"))
    if not (
        isinstance(domain, str) and isinstance(given_id, str) and all(map(_ORGANIZATION.fullmatch, (domain, given_id)))
    ):
        raise ValueError(
            f"its organization is not a name; use up to {MAX_ORGANIZATION} letters, digits, dots and dashes"
        )
    return Organization(domain=domain.lower(), id=given_id) if domain or given_id else None


class InstanceRef(Frozen):
    """One config applied to one subject."""

    namespace: str
    config: str
    subject: SubjectRef

    @classmethod
    def from_workflow_id(cls, workflow_id: str, full: object = None) -> Self | None:
        """`full` is the run's memo. It counts only if it shortens to the id, so that an instance has one run."""
        match = _WORKFLOW_ID.fullmatch(full if isinstance(full, str) and fit_id(full) == workflow_id else workflow_id)
        if not match or not is_subject_id(match[4]):
            return None
        namespace, config, kind, subject_id = match.groups()
        return cls(namespace=namespace, config=config, subject=SubjectRef(kind=kind, id=subject_id))

    @property
    def path(self) -> str:
        """The workflow id, without the installation's prefix and before `fit_id`."""
        return f"{self.namespace}/{self.config}/{self.subject.kind}/{self.subject.id}"

    @property
    def name(self) -> str:
        """The name of the ControllerInstance."""
        return shorten_name(f"{self.config}-{self.subject.kind.lower()}-{self.subject.id}", 253)

    @property
    def stamp(self) -> str:
        """What this instance writes on its objects, as a label's value."""
        return digest(self.path, 32)
