"""A first pass against a world made of files: the ordinary steps, with no service and no clock."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, cast

from cls_controller.api.base import Json
from cls_controller.api.errors import Interruption
from cls_controller.api.instance import Instance
from cls_controller.api.inventory import Receipt
from cls_controller.api.passes import Pass
from cls_controller.api.refs import InstanceRef, SubjectRef
from cls_controller.api.settings import Settings
from cls_controller.api.subjects import Present
from cls_controller.api.targets import Answer, Inherited, Live, Observed, Owner, Query, Unit
from cls_controller.configs.program import LookupProgram, Program
from cls_controller.configs.rendering import LiveObjects
from cls_controller.objects.fields import normalized
from cls_controller.objects.kinds import expects_status, locate
from cls_controller.outcomes.phases import message_of
from cls_controller.preview.dry_render import OFFLINE_KEY, TIMESTAMP
from cls_controller.reconcile.apply import apply
from cls_controller.reconcile.context import Context
from cls_controller.reconcile.evaluate import pass_gates
from cls_controller.reconcile.memo import Memo
from cls_controller.reconcile.observe import assess
from cls_controller.reconcile.record import Record
from cls_controller.reconcile.render import render
from cls_controller.reconcile.runtime import Runtime

NOW = datetime.fromtimestamp(TIMESTAMP, UTC)


@dataclass
class _Scene:
    """Stands in for the instance store, the subject's finalizer and the targets."""

    instance: Instance
    given: LiveObjects
    applied: dict[str, list[Json]] = field(default_factory=dict)

    async def save(self, instance: Instance) -> None:
        instance.metadata["resourceVersion"] = "offline"

    async def namesakes(self, instance: Instance) -> list[Instance]:
        return []

    async def hold(self, instance: Instance, held: bool) -> None: ...

    async def get(self, address: Json) -> "_Target":
        return _Target(self, address)


@dataclass
class _Target:
    """Empty until something is applied. An object is then its manifest, with whatever the case adds."""

    scene: _Scene
    address: Json

    async def identity(self) -> str:
        return "offline" if self.address else ""

    async def prepare(self, unit: Unit, last: Receipt | None) -> Observed:
        objects = [locate(document, unit.documents, unit.namespace) for document in unit.documents]
        return Observed(Receipt(cluster=await self.identity(), objects=objects), {})

    async def apply(self, unit: Unit, prepared: Observed) -> Observed:
        # A unit is recorded before it is applied, and only the record has its resource's name.
        resource = next(
            entry.resource
            for entry in self.scene.instance.status.inventory
            if (entry.target, entry.receipt) == (self.address, prepared.receipt)
        )
        self.scene.applied[resource] = list(unit.documents)
        given = iter(self.scene.given.get(resource, ()))
        objects, live = [], {}
        for document, tracked in zip(unit.documents, prepared.receipt.objects, strict=True):
            uid = OFFLINE_KEY.digest([self.address, tracked.key])
            by_server = {"metadata": {"uid": uid, "generation": 1, "creationTimestamp": NOW.isoformat()}}
            body = _overlaid(_overlaid(normalized(document, tracked.namespace), by_server), next(given, {}))
            live[tracked.key] = Live(body, expects_status(tracked.key))
            objects.append(tracked.model_copy(update={"uid": uid, "applied": uid}))
        return Observed(prepared.receipt.model_copy(update={"objects": objects}), live)

    async def observe(self, owner: Owner, receipt: Receipt) -> Observed:
        """Asked only about what the pass did not get to apply."""
        return Observed(receipt, {})

    async def seal(self, owner: Owner, observed: Observed) -> Observed:
        return observed

    async def inherited(self, controller: str, api_version: str, kind: str) -> Mapping[SubjectRef, list[Inherited]]:
        return {}

    async def search(self, query: Query) -> None: ...

    async def look_up(self, query: Query) -> Answer:
        """Asked only for a target's Secret."""
        return Answer(query.api_version, "secrets", True, [])


class _Context(Context):
    answers: Json

    def clock(self) -> datetime:
        return NOW

    async def look_up(self, lookup: LookupProgram, live: LiveObjects) -> Any:
        # Nothing is sent, but a fault in the request shows as it would in a pass.
        self.renderer.request(lookup, live, self.record.ref.namespace)
        if lookup.name not in self.answers:
            raise Interruption(f"the lookup {lookup.name} has no answer", fix="add it under `lookups`")
        answer = self.answers[lookup.name]
        if lookup.kind == "ytt" and not (isinstance(answer, dict) and isinstance(answer.get("output"), str)):
            raise Interruption(f"the answer for {lookup.name} has no text under `output`")
        return answer


async def rehearse(ref: InstanceRef, program: Program, subject: Present, given: LiveObjects, answers: Json) -> Json:
    """What the pass applies and reports. Raises Interruption if the case leaves a lookup unanswered."""
    scene = _Scene(Instance.new(ref), given)
    part, absent = cast(Any, scene), cast(Any, None)
    runtime = Runtime(
        settings=Settings.model_construct(),
        home=absent,
        configs=absent,
        revisions=absent,
        instances=part,
        keys=absent,
        subjects=dict.fromkeys(("cluster", "nodepool", "kubernetes"), part),
        targets=part,
        lookups={},
        memo=Memo(1),
    )
    context = _Context(Record(runtime, scene.instance), "offline", program, subject, OFFLINE_KEY, reread=False)
    context.answers = answers
    state = await pass_gates(context, Pass(ref=ref, id="offline", next="render"), None)
    for name, step in (("render", render), ("apply", apply)):
        if state.next == name:
            state = await step(runtime, state)
    assessment = await assess(context, state)
    outcome, report = assessment.outcome, assessment.report
    conditions = [each.model_dump(include={"type", "status", "reason", "message"}) for each in report.conditions]
    # The raw statuses would only repeat the case.
    raw = ("resources",) if subject.audience.aggregates else ()
    result = {
        "phase": str(outcome.phase),
        "reason": outcome.reason,
        "message": message_of(outcome, assessment.detail),
        "objects": scene.applied,
        "conditions": [] if outcome.phase == "Skipped" else conditions,
        "fields": {name: value for name, value in report.metadata.items() if name not in raw},
        "warnings": context.status.warnings,
    }
    return {name: value for name, value in result.items() if value}


def _overlaid(base: Any, over: Any) -> Any:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _overlaid(base.get(key), value) for key, value in over.items()}
    return over
