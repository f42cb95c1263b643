"""One pass on a dry runtime. Where a real one would stop and wait, it looks further, as far as can be known."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial

from cls_controller.api.base import dig
from cls_controller.api.config import Config
from cls_controller.api.errors import ControllerError, Interruption, NeedsApproval, NotYet
from cls_controller.api.instance import Instance, Phase
from cls_controller.api.inventory import Entry
from cls_controller.api.passes import Inbox, Outcome, Pass
from cls_controller.api.previews import Preview
from cls_controller.api.reasons import Reason
from cls_controller.configs.marking import Marker
from cls_controller.configs.program import Program, ResourceProgram
from cls_controller.objects.secrets import Scrubber
from cls_controller.outcomes.phases import ERRORS, message_of, outcome_of
from cls_controller.preview.differences import difference_of
from cls_controller.preview.dry_runtime import Dry, dry_runtime
from cls_controller.preview.grouping import Member
from cls_controller.reconcile.apply import Application
from cls_controller.reconcile.cleanup import cleanup
from cls_controller.reconcile.context import Context
from cls_controller.reconcile.evaluate import evaluate
from cls_controller.reconcile.learning import learn_as_applied
from cls_controller.reconcile.render import render
from cls_controller.reconcile.runtime import Runtime


@dataclass(frozen=True)
class DryPass:
    member: Member
    state: Pass
    instance: Instance
    """As the pass would leave it."""
    ends_instance: bool


class _Foresight(Application):
    """What comes after a wait is what people most need to see: above all, deletions."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.held: set[str] = set()

    async def run(self) -> None:
        await self.context.answer_lookups()
        try:
            await self.deliver_all()
        except NotYet:
            if not self.waiting:
                raise
        await self._past_the_brake(self.prune_all)

    async def _deliver(self, resource: ResourceProgram) -> None:
        await self._past_the_brake(partial(super()._deliver, resource))

    def _await_dependencies(self, resource: ResourceProgram) -> None:
        """Readiness changes when a resource is applied, not what is."""

    def _await_inputs(self, entry: Entry) -> None:
        try:
            super()._await_inputs(entry)
        except NotYet as wait:
            self.waiting[entry.resource] = wait
            self.inventory.want_again(entry)

    async def _past_the_brake(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except NeedsApproval:
            spec = self.context.record.spec
            self.held.update(each.what for each in self.status.awaiting)
            spec.approved = [*spec.approved, *(each.id for each in self.status.awaiting)]
            await work()


async def dry_pass(
    real: Runtime,
    instance: Instance,
    config: Config | None,
    inbox: Inbox,
    unstored: Mapping[str, Program] | None = None,
) -> DryPass:
    """Writes nothing anywhere, given a key store that does not. Pauses are looked through. Raises Interruption."""
    if config:
        spec = {name: value for name, value in config.spec.items() if name not in ("paused", "mode")}
        status = config.status.model_copy(update={"staging": None})
        config = config.model_copy(update={"spec": spec, "status": status})
    dry = dry_runtime(real, instance, config, unstored or {})
    dry.instances.instance.spec.paused = False
    start = Pass(ref=instance.ref, id="dry", inbox=inbox.model_copy(update={"commands": []}))
    state, context, foresight, deselected = start, None, None, False
    stop: Outcome | None = None
    try:
        state = await evaluate(dry.runtime, start)
        if deselected := bool(state.outcome and state.outcome.reason == Reason.DESELECTED):
            held = dry.instances.instance
            held.spec.approved = [each.id for each in held.status.awaiting]
            state = await evaluate(dry.runtime, start)
        if state.next == "cleanup":
            state = await cleanup(dry.runtime, state)
        if state.next == "render":
            state = await render(dry.runtime, state)
        if state.next == "apply":
            context = await Context.resume(dry.runtime, state)
            foresight = _Foresight(context)
            await foresight.run()
        stop, detail = state.halt or state.outcome, dry.instances.instance.status.detail if state.halt else ""
    except Interruption:
        raise
    except ControllerError as error:
        stop, detail = outcome_of(error), error.detail if context else ""

    marker = context.renderer.marker if context else Marker(Scrubber())
    scrub = marker.scrub
    knows_before = await _learn_old_secrets(context, instance, dry) if context else True
    braked = foresight.held if foresight else set()
    message = scrub(message_of(stop, detail)) if stop and stop.phase != Phase.DELETED else ""
    failed = stop is not None and (stop.phase in ERRORS or stop.reason == Reason.DELETION_BLOCKED)
    preview = Preview(
        differences=[
            difference_of(each, marker, held=deselected or str(each.key) in braked, knows_before=knows_before)
            for each in dry.targets.changes
        ],
        waiting={name: scrub(str(wait)) for name, wait in foresight.waiting.items()} if foresight else {},
        error=message if failed else "",
        remark="" if failed else message,
        reason=stop.reason if stop and message else "",
    )
    after = context.record.instance if context else dry.instances.instance
    name = dry.subjects_seen[-1].name if dry.subjects_seen else after.spec.subject_name or after.spec.subject.id
    member = Member(after.spec.subject, name, preview, _own_texts(dry, after, name))
    return DryPass(member, state, after, dry.instances.deleted)


async def _learn_old_secrets(context: Context, instance: Instance, dry: Dry) -> bool:
    """The pass has seen only what would be written. Returns whether the secrets in what it replaces are known too."""
    replaced = [each.before for each in dry.targets.changes if each.before and each.after]
    if not replaced:
        return True
    known = await learn_as_applied(context, instance)
    context.renderer.marker.read(replaced)
    # What a secret was made into together with an earlier spec cannot be worked out again.
    behind = instance.status.applied_generation not in (0, context.subject.generation)
    return known and not (behind and context.renderer.scrub.in_use)


def _own_texts(dry: Dry, instance: Instance, name: str) -> dict[str, str]:
    spec, status = instance.spec, instance.status
    moments = [*status.timestamps.values(), *(int(each.started.timestamp()) for each in status.versions.values())]
    own = dict.fromkeys(map(str, moments), "<timestamp>")
    for subject in dry.subjects_seen:
        own |= {subject.namespace: "<namespace>", dig(subject.variables, "cluster", "name") or "": "<cluster name>"}
    return own | {spec.cluster_id: "<cluster id>", spec.subject.id: "<id>", name: "<name>"}
