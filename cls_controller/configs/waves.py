"""The rules of a rollout's waves, which read the subject and nothing else."""

from collections.abc import Iterator
from functools import lru_cache

from cls_controller.api.errors import ConfigProblem, TextError
from cls_controller.api.rollout_spec import RolloutSpec, Wave
from cls_controller.api.subjects import Present
from cls_controller.api.written import Rule
from cls_controller.rules import CompiledRule, compile_rule

_SUBJECT_VARIABLES = frozenset({"subject", "cluster", "nodepool", "organization"})


def wave_problems(policy: RolloutSpec | None) -> Iterator[ConfigProblem]:
    for index, wave in enumerate(policy.waves if policy else ()):
        for position, rule in enumerate(wave.when):
            at = ("spec", "rollout", "steps", index, "when", position, "expression" if rule.expression else "field")
            try:
                others = compile_rule(rule).roots - _SUBJECT_VARIABLES
            except TextError as error:
                yield ConfigProblem(at, error.problem, error.fix or "correct its syntax")
                continue
            if others:
                fix = f"a wave is chosen by the subject alone, so use {', '.join(sorted(_SUBJECT_VARIABLES))}"
                yield ConfigProblem(at, f"reads {', '.join(sorted(others))}", fix)


def waves_met(policy: RolloutSpec | None, subject: Present) -> dict[str, bool]:
    """By the digest of each wave's rules, whether the subject meets them."""
    return {wave.rules: _meets(wave, subject) for wave in (policy.waves if policy else ()) if wave.when}


def _meets(wave: Wave, subject: Present) -> bool:
    """A rule that cannot be evaluated is not met, so the subject comes later."""
    rules = [_compiled(rule.model_dump_json(exclude_unset=True)) for rule in wave.when]
    try:
        return not any(rule.check(subject.variables["subject"], subject.variables, lambda _: None) for rule in rules)
    except TextError:
        return False


@lru_cache(maxsize=1024)
def _compiled(rule: str) -> CompiledRule:
    return compile_rule(Rule.model_validate_json(rule))
