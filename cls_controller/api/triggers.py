"""What a config reacts to."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cls_controller.api.written import Written

LabelName = Annotated[
    str, Field(pattern=r"^([a-z0-9][a-z0-9.-]{0,252}/)?[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$")
]
LabelValue = Annotated[str, Field(pattern=r"^([A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?)?$")]
BACKEND_KINDS = ("cluster", "nodepool")


class Requirement(Written):
    key: LabelName
    """A label's name."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label is tested."""
    values: list[LabelValue] = []
    """For In and NotIn."""

    @model_validator(mode="after")
    def _has_values_if_needed(self) -> Self:
        if bool(self.values) != (self.operator in ("In", "NotIn")):
            raise ValueError("has the wrong values; In and NotIn need some, and the other operators take none")
        return self

    def matches(self, labels: Mapping[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in ("In", "Exists"))

    def __str__(self) -> str:
        if self.values:
            return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"
        return self.key if self.operator == "Exists" else f"!{self.key}"


class Selector(Written):
    match_labels: dict[LabelName, LabelValue] = {}
    """Labels that a subject must have."""
    match_expressions: list[Requirement] = []
    """Further tests of its labels."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(
            each.matches(labels) for each in self.match_expressions
        )

    def __str__(self) -> str:
        return ",".join(
            [*(f"{key}={value}" for key, value in self.match_labels.items()), *map(str, self.match_expressions)]
        )


class Trigger(Written):
    type: Literal["cluster", "nodepool", "kubernetes"]
    """The kind of subject."""
    api_version: str = Field(default="", pattern=r"^(([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+)?$")
    """For a Kubernetes subject: its group and version."""
    kind: str = Field(default="", pattern=r"^([A-Z][A-Za-z0-9]{0,59})?$")
    """For a Kubernetes subject: its kind."""
    selector: Selector = Selector()
    """For a Kubernetes subject: only objects with these labels are served."""
    write_status: bool | None = None
    """For a Kubernetes subject: true also overwrites what others wrote in its status, and false writes nothing there.
    Unset: write only what nobody else has."""

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if self.type == "kubernetes" and not (self.api_version and self.kind):
            raise ValueError("is incomplete; give the subject's apiVersion and kind")
        if self.type != "kubernetes" and (self.api_version or self.kind or str(self.selector) or not self.writes):
            raise ValueError("has fields of a Kubernetes trigger; remove them, or set type: kubernetes")
        return self

    @property
    def writes(self) -> bool:
        return self.write_status is not False

    def is_like(self, other: "Trigger") -> bool:
        """Whether they differ at most in claiming the status, which each instance takes from its own revision."""
        one, two = (each.model_copy(update={"write_status": each.writes}) for each in (self, other))
        return one == two

    @property
    def subject_kind(self) -> str:
        """As in workflow ids."""
        return self.kind or self.type
