"""The moves of a staged rollout: when a step starts, and what proof ends it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from cls_controller.api.base import whole_seconds
from cls_controller.api.config import Config
from cls_controller.api.digests import digest
from cls_controller.api.instance import Instance, Phase
from cls_controller.api.reasons import Reason
from cls_controller.api.staging import Staging, Wait
from cls_controller.api.written import parse_duration
from cls_controller.fleet.lineage import awaits_adoption
from cls_controller.fleet.standing import (
    Standing,
    having,
    is_leaving,
    is_out_of_play,
    is_stuck,
    members_of,
    named,
)
from cls_controller.fleet.waves import grown, progress_of
from cls_controller.outcomes.phases import ERRORS, first_few

_MOMENT = "%Y-%m-%d %H:%M:%S UTC"


@dataclass(frozen=True)
class Move:
    staging: Staging | None
    """None once the last step has passed."""
    wake: Sequence[Instance] = ()
    """After the new state is stored."""


def next_move(config: Config, before: Staging, fleet: Sequence[Instance], now: datetime, *, coming: int = 0) -> Move:
    """`coming` counts the instances that a renamed config has yet to make."""
    staging = before.but(total=len(fleet), awaits=None, promotion="", next_window=None)
    if config.abort_asked:
        return Move(_retreat(staging, "aborted on request", now))
    if staging.state == "RollingBack":
        return _roll_back(config.status.completed_revision, staging, fleet)
    if staging.state != "Staging":
        return Move(staging)
    # A paused fleet would pass every step without proving anything.
    if config.paused or any(each.status.reason == Reason.CONFIG_PAUSED for each in fleet):
        return Move(staging.but(bake_until=None, check="", message="the config is paused"))
    if config.observes or any(each.status.phase == Phase.OBSERVING for each in fleet):
        return Move(staging.but(bake_until=None, check="", message="the config only observes"))
    # Steps that are dealt among a part of the fleet would let the rest skip them.
    if missing := coming + sum(awaits_adoption(config, each) for each in fleet):
        message = f"waiting for {missing} instances to be taken up again"
        return Move(staging.but(moved=staging.moved or whole_seconds(now), message=message))
    if config.promotion_asked:
        staging = staging.but(promoted=[*staging.promoted, before.awaits])
    return _Look(config, before, staging, fleet, now).move()


def seconds_to_next_look(since: datetime | None, now: datetime, *deadlines: datetime | None) -> float:
    """Each look lists the whole fleet, so looks become rarer the longer a wait lasts."""
    seconds = min(max((now - since).total_seconds() / 5, 0.5), 30.0) if since else 5.0
    ahead = [(deadline - now).total_seconds() for deadline in deadlines if deadline and deadline > now]
    return round(min([seconds, *ahead]) + 0.01, 2)


class _Look:
    """One look at the fleet. Each method that returns a move ends it."""

    def __init__(self, config: Config, before: Staging, staging: Staging, fleet: Sequence[Instance], now: datetime):
        self.name, self.revision = config.name, config.status.revision
        self.before, self.now = before, now
        self.staging = staging.but(moved=staging.moved or whole_seconds(now))
        # Whatever was stuck before this step could start is no canary.
        as_started = staging.but(started=staging.started or whole_seconds(now))
        self.members = members_of(fleet, self.revision, as_started)
        self._count()

    def move(self) -> Move:
        return self._halt() or self._wait_to_start() or self._settle() or self._hold() or self._bake() or self._pass()

    def _count(self) -> None:
        staging, takes = self.staging, self.staging.takes
        self.taken = [each for each in self.members if each.is_in(*takes)]
        self.own = [each for each in self.taken if not each.is_in(*staging.passed)]
        self.behind = [each.instance for each in self.taken if each.instance.status.revision != self.revision]
        counts = {standing: len(having(standing, self.taken)) for standing in get_args(Standing)}
        self.staging = staging.but(**counts, waves=progress_of(staging, self.members))

    def _halt(self) -> Move | None:
        policy, failed = self.staging.policy, having("failed", self.taken)
        if len(failed) <= policy.failures_allowed(len(self.members)):
            return None
        step = self.staging.step if self.staging.started or self.staging.step == 1 else self.staging.step - 1
        why = f"step {step} failed on {named(failed)}, and maxFailures is {policy.max_failures}"
        stopped = self.staging.but(state="Halted", bake_until=None, check="", message=why)
        return Move(_retreat(stopped, why, self.now) if policy.on_failure == "rollback" else stopped)

    def _wait_to_start(self) -> Move | None:
        staging, waves = self.staging, self.staging.policy.waves
        if staging.started:
            return None
        rules = {wave.rules for wave in waves if wave.when}
        remaining = [each.instance for each in self.members if not each.is_in(*staging.passed)]
        if unsorted := [each for each in remaining if rules - each.status.waves.keys() and _can_be_sorted(each)]:
            return self._await(unsorted, f"finding the wave of {named(unsorted)}{self._way_on(unsorted)}")
        # Also for a wave that is empty, or its gate would be lost to the steps behind it.
        if remaining:
            opens = None if "window" in staging.promoted else staging.policy.closed_until(self.now)
            self.staging = staging.but(next_window=opens)
            if waves[staging.step - 1].manual and "manual" not in staging.promoted:
                window = f"; the next window opens at {opens:{_MOMENT}}" if opens else ""
                return self._ask("manual", "waiting for promotion", f"starts it{window}")
            if opens:
                return self._ask("window", f"waiting for the window that opens at {opens:{_MOMENT}}", "starts it now")
        self.staging = self.staging.but(started=whole_seconds(self.now), moved=whole_seconds(self.now))
        return None

    def _settle(self) -> Move | None:
        take = grown(self.staging.take, self.staging.passed, self.members, self.staging)
        if take.threshold != self.staging.threshold:
            known = len(self.taken)
            self.staging = self.staging.but(threshold=take.threshold)
            self._count()
            if len(self.taken) > known:
                # New canaries get a whole bake.
                self.staging = self.staging.but(moved=whole_seconds(self.now), bake_until=None, check="")
                awaited = having("waiting", self.taken)
                return Move(self.staging.but(message=f"waiting for {named(awaited or self.behind)}"), self.behind)
        awaited = having("waiting", self.taken)
        if not (awaited or self.staging.updated):
            # These cannot reach their subject, and will try the edit once they can.
            awaited = [each for each in having("excused", self.taken) if is_stuck(each) and not each.spec.paused]
        # Those that were failing or Gated may be what the edit mends, so they get their turn before any verdict.
        if not (awaited or self.staging.updated):
            awaited = [each for each in self.behind if not is_out_of_play(each, self.staging)]
        if not awaited:
            return None
        staging = self.staging.but(message=f"waiting for {named(awaited)}{self._way_on(awaited)}")
        # Instances that missed their wake are woken again when nothing else moves.
        return Move(staging, self.behind if staging == self.before else ())

    def _hold(self) -> Move | None:
        staging = self.staging
        if "gated" in staging.promoted:
            return None
        if stopped := having("stopped", self.own):
            problem = f"the edit stops {named(stopped)}, as `clsctl explain` shows; mend the edit"
            return self._ask("gated", problem, "accepts it")
        is_last = staging.step == len(staging.policy.waves)
        # A step with nobody left to vouch for, or to protect, rests on the proof of the earlier ones.
        proved = having("updated", self.own) or ((is_last or not self.own) and self._has_proof())
        if proved or not self.members or "unproven" in staging.promoted:
            return None
        others = [each.instance for each in self.own]
        problem = f"the edit is not proved by {named(others)}" if others else "the step matches nobody"
        having_it = f" and has the resource {first_few(staging.tried_by)}" if staging.tried_by else ""
        fix = f"give it an instance that is Ready{having_it}"
        return self._ask("unproven", f"{problem}; {fix}", "goes on without proof")

    def _has_proof(self) -> bool:
        """Whether an instance works on the edit, or a person has done without that."""
        return bool(self.staging.updated) or any(take.excused for take in self.staging.passed)

    def _bake(self) -> Move | None:
        staging, bake = self.staging, parse_duration(self.staging.policy.bake)
        if not bake or not (self.own or staging.policy.is_plain):
            return None
        until = staging.bake_until or self.now + bake
        if self.now < until:
            return Move(staging.but(bake_until=until, message=f"baking until {until:{_MOMENT}}"))
        if not staging.check:
            self.staging = staging.but(check=digest([staging.id, until.isoformat()], 12), moved=whole_seconds(self.now))
        unchecked = [each for each in having("updated", self.own) if each.status.checked != self.staging.check]
        return self._await(unchecked, f"waiting for a fresh pass of {named(unchecked)}") if unchecked else None

    def _pass(self) -> Move:
        staging = self.staging
        if staging.step == len(staging.policy.waves):
            return Move(None, self.behind)
        take = staging.take.model_copy(update={"excused": bool({"gated", "unproven"} & {*staging.promoted})})
        told = "" if self.own or not take.rules else f"; the step {staging.policy.name_of(staging.step)} matched nobody"
        following = staging.but(step=staging.step + 1, passed=[*staging.passed, take], threshold="", promoted=[])
        fresh = {"started": None, "bake_until": None, "check": "", "moved": whole_seconds(self.now)}
        return Move(following.but(**fresh, message=f"starting{told}"), self.behind)

    def _await(self, instances: Sequence[Instance], message: str) -> Move:
        """Wake them at first, and again when nothing moves, in case a wake was lost."""
        staging = self.staging.but(waiting=len(instances), message=message)
        return Move(staging, instances if not self.before.waiting or staging == self.before else ())

    def _way_on(self, awaited: Sequence[Instance]) -> str:
        """For the waits that no timeout ends."""
        if any(each.status.phase == Phase.AWAITING_APPROVAL for each in awaited):
            return f"; `clsctl rollout approve {self.name}` shows what needs approval"
        if any(map(is_stuck, awaited)):
            return f"; mend what `clsctl explain` shows, or excuse one with `clsctl pause SUBJECT -c {self.name}`"
        return ""

    def _ask(self, wait: Wait, problem: str, effect: str) -> Move:
        promotion = f"{self.staging.id}-{self.staging.step}-{wait}"
        message = f"{problem}; `clsctl rollout promote {self.name}` {effect}"
        # What ends a hold is watched for a whole bake.
        return Move(self.staging.but(awaits=wait, promotion=promotion, message=message, bake_until=None, check=""))


def _can_be_sorted(instance: Instance) -> bool:
    phase = instance.status.phase
    is_given_up = phase == Phase.CANCELLED or (instance.spec.paused and phase in ERRORS)
    return not (is_leaving(instance) or is_stuck(instance) or is_given_up)


def _retreat(staging: Staging, why: str, now: datetime) -> Staging:
    moment = whole_seconds(now)
    return staging.but(state="RollingBack", started=moment, moved=moment, bake_until=None, check="", message=why)


def _roll_back(revision: str, before: Staging, fleet: Sequence[Instance]) -> Move:
    behind = [each for each in fleet if each.status.revision not in ("", revision)]
    awaited = [each for each in behind if not is_out_of_play(each, before)]
    staging = before.but(threshold="", passed=[], waves=[], updated=0, waiting=len(awaited))
    if before.threshold or before.passed:
        # A member may be applying the new revision without having recorded it yet.
        members = [each.instance for each in members_of(fleet, revision, before) if each.is_in(*before.takes)]
        return Move(staging, [*behind, *(each for each in members if each.status.revision == revision)])
    if awaited:
        return Move(staging, behind if staging == before else ())
    return Move(staging.but(state="RolledBack"), behind)
