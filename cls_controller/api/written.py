"""The small parts from which a config is written."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

import durationpy
from pydantic import AfterValidator, ConfigDict, Field, model_validator

from cls_controller.api.base import Model

MAX_YEARS = 100

Operator = Literal["eq", "ne", "in", "notin", "exists", "notexists"]


def parse_duration(text: str) -> timedelta:
    try:
        length: timedelta = durationpy.from_str(text)
    except (ValueError, OverflowError):
        raise ValueError("is not a duration; write one such as 90s, 5m or 1h30m") from None
    if not timedelta(0) <= length <= timedelta(days=365 * MAX_YEARS):
        raise ValueError(f"is out of range; write a duration between 0s and {MAX_YEARS} years")
    return length


def _checked_duration(text: str) -> str:
    parse_duration(text)
    return text


Duration = Annotated[str, AfterValidator(_checked_duration)]
Name = Annotated[str, Field(min_length=1, max_length=253)]


class Written(Model):
    """Part of a config. A misspelt field is an error, and a field left empty is unset."""

    model_config = ConfigDict(extra="forbid", validate_by_name=False, strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = {field.alias for field in cls.model_fields.values()} - {"value"}
        return {key: value for key, value in data.items() if value is not None or key not in known}


class Rule(Written):
    field: str = ""
    """A dotted path, which may hold indexes and filters."""
    operator: Operator | None = None
    """How the field is tested."""
    value: Any = None
    """What `eq` and `ne` compare with; a list for `in` and `notin`."""
    expression: str = ""
    """A Jinja2 expression that must be true, in place of field, operator and value."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        has_value = "value" in self.model_fields_set
        if self.expression and (self.field or self.operator or has_value):
            raise ValueError("mixes two forms; give either expression, or field and operator")
        if not self.expression and not (self.field and self.operator):
            raise ValueError("is incomplete; give field and operator, or an expression")
        if self.operator in ("eq", "ne", "in", "notin") and not has_value:
            raise ValueError(f"has nothing to compare with; add a value for {self.operator}")
        return self
