"""The steps of a rollout: accept or refuse an edit, then take it to the fleet."""

from cls_controller.api.base import utc_now
from cls_controller.api.config import Config, ConfigStatus, RolloutStatus
from cls_controller.api.digests import digest
from cls_controller.api.errors import InvalidConfig, NotYet
from cls_controller.api.passes import Hint
from cls_controller.api.refs import InstanceRef
from cls_controller.api.reports import Condition
from cls_controller.api.rollouts import Rollout
from cls_controller.api.triggers import Trigger
from cls_controller.fleet.accepting import revision_of
from cls_controller.fleet.staging import completing, next_move, seconds_to_next_look, staging_after_edit
from cls_controller.outcomes.phases import shorten
from cls_controller.outcomes.reports import with_times
from cls_controller.reconcile.runtime import Runtime, Wake

_TO_EVERYONE = {"Waking": "wake", "Introducing": "introduce"}


async def validate(runtime: Runtime, state: Rollout, wake: Wake) -> Rollout:
    """An invalid edit changes only the config's status. Its controls still count."""
    config = await runtime.configs.get(state.config)
    if config is None:
        return state.then("wake", of="", summary="the config is deleted")
    # The finalizer keeps a deleted config readable until its instances have read its deletion policy.
    if not config.deleting or not config.owns_objects:
        await runtime.configs.hold(config, config.owns_objects)
    if config.deleting and not config.owns_objects:
        return state.then("wake", of="", summary="the config is being deleted")

    status = config.status.model_copy(update={"observed_generation": config.generation})
    was_staged = status.staging is not None
    try:
        revision = revision_of(config, runtime.settings.cincinnati_base_url)
    except InvalidConfig as error:
        status.phase, status.message = "Invalid", shorten(str(error))
    else:
        await runtime.revisions.store(config, revision)
        status.phase, status.message, status.revision = "Valid", "", revision.name
        status.engine, status.subjects = (
            revision.spec["templateEngine"],
            Trigger.model_validate(revision.spec["trigger"]),
        )
        status.trigger = status.subjects.subject_kind
        observing = config.observes or runtime.settings.observe_only
        status.staging = staging_after_edit(config, revision.name, revision.rollout, observing=observing)
        status = status if status.staging else completing(status)
    valid = Condition(type="Valid", status=str(status.phase == "Valid"), reason=status.phase, message=status.message)
    status.conditions = with_times([valid], status.conditions, utc_now())

    wanted = _for_everyone(runtime, config, status)
    news = not status.rollout or status.rollout.of != wanted or (was_staged and not status.staging)
    if (status.revision or config.deleting) and news:
        status.rollout = RolloutStatus(phase="Waking", of=wanted)
    elif status.rollout and status.staging and status.rollout.phase not in _TO_EVERYONE:
        status.rollout = RolloutStatus(phase=status.staging.state, of=wanted)
    await runtime.configs.set_status(config, status)
    phase = status.rollout.phase if status.rollout else "Complete"
    summary = f"revision {status.revision}" if status.phase == "Valid" else "the config is invalid; see its status"
    return state.then(_TO_EVERYONE.get(phase) or _afterwards(config), of=wanted, summary=summary)


async def wake_instances(runtime: Runtime, state: Rollout, wake: Wake) -> Rollout:
    # Gathered first: waking is slow, and a list that is paged for minutes expires.
    for ref, spec in [(each.ref, each.spec) async for each in runtime.instances.all(config=state.config)]:
        await wake(ref, Hint(reason="rollout", organization=spec.organization, name=spec.subject_name))
    config = await _advance(runtime, state, "Introducing")
    return state.then("introduce" if config else None)


async def introduce(runtime: Runtime, state: Rollout, wake: Wake) -> Rollout:
    config = await runtime.configs.get(state.config)
    if config and config.serves(config.status.trigger) and (trigger := config.status.subjects):
        served = {instance.spec.subject async for instance in runtime.instances.all(config=config.name)}
        for listed in [listed async for listed in runtime.subject_kind(trigger.subject_kind).known(trigger)]:
            if listed.subject not in served:
                ref = InstanceRef(
                    namespace=runtime.settings.config_namespace, config=config.name, subject=listed.subject
                )
                await wake(ref, Hint(reason="introduced", locator=listed.locator, organization=listed.organization))
    config = await _advance(runtime, state, "Complete")
    return state.then(_afterwards(config) if config else None)


async def stage(runtime: Runtime, state: Rollout, wake: Wake) -> Rollout:
    """List the fleet once, and advance a staged rollout by at most one step."""
    fleet = [instance async for instance in runtime.instances.all(config=state.config)]
    config = await runtime.configs.get(state.config)
    if not config or not (before := config.status.staging) or config.generation != config.status.observed_generation:
        return state.then("validate")
    now = utc_now()
    move = next_move(config, before, fleet, now)
    staging = move.staging
    status = config.status.model_copy(update={"staging": staging})
    status = status if staging else completing(status)
    status.rollout = RolloutStatus(
        phase=staging.state if staging else "Introducing", of=_for_everyone(runtime, config, status)
    )
    await runtime.configs.set_status(config, status)
    for instance in move.wake:
        spec = instance.spec
        await wake(instance.ref, Hint(reason="rollout", organization=spec.organization, name=spec.subject_name))
    if staging is None:
        return state.then("validate")
    look_in = seconds_to_next_look(staging, now) if config.needs_rollout else 0
    return state.then(None, summary=f"revision {status.revision}: {staging.progress}", look_in=look_in)


async def release(runtime: Runtime, state: Rollout, wake: Wake) -> Rollout:
    """Let a config with `deletionPolicy: Delete` go, once its instances have."""
    if left := len([None async for _ in runtime.instances.all(config=state.config)]):
        raise NotYet(f"{left} instances are still being cleaned up", fix="see `kubectl get controllerinstances`")
    if config := await runtime.configs.get(state.config):
        await runtime.configs.hold(config, False)
    return state.then(None, summary="the config and its objects are deleted")


def _for_everyone(runtime: Runtime, config: Config, status: ConfigStatus) -> str:
    """All instances are woken when this changes."""
    observing = config.observes or runtime.settings.observe_only
    return digest([status.completed_revision, config.paused, config.deleting, observing])


def _afterwards(config: Config) -> str | None:
    if config.deleting:
        return "release"
    return "stage" if config.status.staging else None


async def _advance(runtime: Runtime, state: Rollout, phase: str) -> Config | None:
    config = await runtime.configs.get(state.config)
    if not config or not config.status.rollout or config.status.rollout.of != state.of:
        return None
    if phase == "Complete" and config.status.staging:
        phase = config.status.staging.state
    rollout = config.status.rollout.model_copy(update={"phase": phase})
    await runtime.configs.set_status(config, config.status.model_copy(update={"rollout": rollout}))
    return config
