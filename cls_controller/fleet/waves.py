"""Who is in each step of a rollout.

A step is a threshold over the stamps of the instances that meet its rules. Each instance records which rules it meets.
So a step is one write to the config's status, and none to an instance.
"""

from collections.abc import Sequence

from cls_controller.api.instance import Phase
from cls_controller.api.rollout_spec import Wave
from cls_controller.api.staging import Staging, Take, WaveProgress
from cls_controller.fleet.standing import Participant, can_try, having
from cls_controller.outcomes.phases import STOPPED

EVERYONE = "f" * 32


def grown(take: Take, passed: Sequence[Take], members: Sequence[Participant], staging: Staging) -> Take:
    """The step's take, once it has as many canaries as its size asks for. One that drops out is replaced."""
    wave = staging.policy.waves[take.step - 1]
    pool = _pool(wave, passed, members)
    threshold = max([take.threshold, *(each.threshold for each in passed if not each.rules and not wave.when)])
    if wave.size == "100%":
        threshold = EVERYONE
    elif pool:
        inside = [each for each in pool if each.stamp <= threshold and _counts(each)]
        own = [each for each in inside if not each.is_in(*passed)]
        if all(each.standing == "failed" for each in own):
            # Failures that are tolerated still prove nothing.
            inside = [each for each in inside if each.is_in(*passed)]
        ready = [each for each in pool if each.stamp > threshold and _may_be_canary(each)]
        ready = [each for each in ready if can_try(each.instance, staging)] or ready
        canaries = [*inside, *ready] or pool
        threshold = max(threshold, canaries[: wave.count(len(canaries))][-1].stamp)
    return take.model_copy(update={"threshold": threshold})


def _pool(wave: Wave, passed: Sequence[Take], members: Sequence[Participant]) -> list[Participant]:
    """Those among whom a step's size is counted. Steps without rules add up, so each counts the others' too."""
    if wave.when:
        return [each for each in members if each.instance.status.waves.get(wave.rules) and not each.is_in(*passed)]
    by_rule = [take for take in passed if take.rules]
    return [each for each in members if not each.is_in(*by_rule)]


def _may_be_canary(member: Participant) -> bool:
    """An attempt that starts over takes its canaries again: those that have the edit, or that earlier inputs broke."""
    status = member.instance.status
    was_canary = (member.has_edit and _counts(member)) or (status.failing_on and member.standing == "waiting")
    return status.phase == Phase.READY or bool(was_canary)


def _counts(member: Participant) -> bool:
    was_gated = member.standing == "waiting" and member.instance.status.phase in STOPPED
    return member.standing != "excused" and not was_gated


def dealt(staging: Staging, members: Sequence[Participant]) -> list[list[Participant]]:
    """The members of each step: as taken so far, and as the later steps would take them now."""
    takes = list(staging.passed)
    for step, wave in list(enumerate(staging.policy.waves, 1))[staging.step - 1 :]:
        take = staging.take if step == staging.step else Take(step=step, rules=wave.rules)
        # A change of `steps` can make a step the last after it has taken only some.
        is_settled = take.threshold and wave.size != "100%"
        takes.append(take if is_settled else grown(take, takes, members, staging))
    steps: list[list[Participant]] = [[] for _ in staging.policy.waves]
    for member in members:
        steps[next(take.step for take in takes if member.is_in(take)) - 1].append(member)
    return steps


def progress_of(staging: Staging, members: Sequence[Participant]) -> list[WaveProgress]:
    return [
        WaveProgress(
            name=staging.policy.name_of(step),
            total=len(own),
            updated=len(having("updated", own)),
            failed=len(having("failed", own)),
        )
        for step, own in enumerate(dealt(staging, members), 1)
    ]
