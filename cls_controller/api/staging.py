"""A staged rollout: what people ask for, and how far it has come."""

import re
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, PlainValidator

from cls_controller.api.base import GROUP, Frozen
from cls_controller.api.written import Duration, Written

ABORT = f"{GROUP}/abort-rollout"
"""The annotation that asks for a rollback, since only Rollout writes the status. Its value is `Staging.id`."""

StagingState = Literal["Staging", "Halted", "RollingBack", "RolledBack"]


def _checked_step(step: object) -> object:
    if (type(step) is int and step > 0) or (isinstance(step, str) and re.fullmatch(r"(100|[1-9][0-9]?)%", step)):
        return step
    raise ValueError("is not a step; write a number of instances such as 1, or a share from 1% to 100%")


Step = Annotated[int | str, PlainValidator(_checked_step, json_schema_input_type=int | str)]


class RolloutSpec(Written):
    steps: list[Step] = Field(default=[], max_length=50)
    """How many instances have the edit after each step: a number, or a share rounded up. A last 100% is implied."""
    bake: Duration = "0s"
    """How long each step, the last included, is watched after its instances have settled."""
    max_failures: int = Field(default=0, ge=0)
    """How many instances the edit may turn Failed, over all steps."""
    on_failure: Literal["halt", "rollback"] = "halt"
    """Whether one failure too many leaves the instances as they are, or returns them to the completed revision."""

    @property
    def all_steps(self) -> list[int | str]:
        return self.steps if self.steps[-1:] == ["100%"] else [*self.steps, "100%"]


class Staging(Frozen):
    id: str
    """Names this attempt, so that an abort cannot hit a later one."""
    policy: RolloutSpec
    """`spec.rollout` as of the last valid edit."""
    state: StagingState
    """Where the attempt stands."""
    step: int
    """Counted from 1."""
    started: datetime | None = None
    """When this step began."""
    threshold: str = ""
    """Instances whose stamp is at most this are in the step."""
    bake_until: datetime | None = None
    """Set once the step's instances have settled."""
    total: int = 0
    """Instances of the config."""
    updated: int = 0
    """Those that have settled on the new revision."""
    waiting: int = 0
    """Those that are awaited."""
    failed: int = 0
    """Those that the new revision turned Failed."""
    excused: int = 0
    """Those in the step that do not count: already failing, paused, or on their way out."""
    message: str = "starting"
    """What is awaited, or why the attempt stopped."""

    @property
    def retreating(self) -> bool:
        return self.state in ("RollingBack", "RolledBack")

    @property
    def progress(self) -> str:
        if self.state != "Staging":
            return f"{self.state}: {self.message}"
        steps = self.policy.all_steps
        counts = f"{self.updated} of {self.total} updated, {self.failed} failed, {self.excused} excused"
        return f"Staging: step {self.step} of {len(steps)} ({steps[self.step - 1]}), {counts}; {self.message}"

    def but(self, **changes: object) -> "Staging":
        return self.model_copy(update=changes)
