"""Turning an edit of a config into a revision, or refusing it."""

from dataclasses import dataclass
from typing import Any

from cls_controller.api.base import Json
from cls_controller.api.config import CONTROLS, Config
from cls_controller.api.digests import digest, shorten_name
from cls_controller.api.errors import ConfigProblem, InvalidConfig
from cls_controller.api.staging import RolloutSpec
from cls_controller.api.triggers import Trigger
from cls_controller.builtin import builtin_config
from cls_controller.configs.compiling import compile_config, undeliverable


@dataclass(frozen=True)
class Revision:
    name: str
    spec: Json
    """Without the controls, and with engine and trigger spelt out, so that it means the same for ever."""
    rollout: RolloutSpec | None = None
    """How the edit asks to be rolled out."""


def has_no_work(spec: Any) -> bool:
    """Such a config's meaning depends on a setting, so it is judged again when that may have changed."""
    return isinstance(spec, dict) and not any(map(spec.get, ("resources", "statusConditions", "statusFields")))


def completed(spec: Any, cincinnati_url: str) -> Any:
    """A cluster config with nothing to do becomes version resolution, and keeps what it says itself.

    Raises InvalidConfig.
    """
    if not has_no_work(spec) or compile_config(spec).trigger != "cluster":
        return spec
    if not cincinnati_url:
        fix = "add resources, statusConditions or statusFields, or set CINCINNATI_BASE_URL to resolve versions"
        raise InvalidConfig([ConfigProblem(("spec", "resources"), "the config has nothing to do", fix)])
    ours = builtin_config("version-resolution")["spec"]
    return {
        **spec,
        **{field: ours[field] for field in ("templateEngine", "statusConditions", "statusFields")},
        **{field: [*spec.get(field, []), *ours[field]] for field in ("preconditions", "lookups")},
        "fragments": spec.get("fragments", {}) | ours["fragments"],
        "values": spec.get("values", {}) | {"cincinnatiUrl": cincinnati_url},
    }


def revision_of(config: Config, cincinnati_url: str = "") -> Revision:
    """Raises InvalidConfig."""
    whole = completed(config.spec, cincinnati_url)
    program = compile_config(whole)
    problems = undeliverable(program.spec)
    before = config.status
    if before.engine not in (None, program.engine) and not program.spec.template_engine:
        problem = f"the templates were {before.engine} and now look like {program.engine}"
        problems.append(ConfigProblem(("spec", "templateEngine"), problem, "set this field to the one you mean"))
    if before.trigger not in ("", program.trigger) and not program.spec.trigger:
        problem = f"the config reacted to each {before.trigger} and would now react to each {program.trigger}"
        problems.append(ConfigProblem(("spec", "trigger"), problem, "set trigger.type to the one you mean"))
    # Which subjects a config has cannot differ from one instance to the next.
    trigger = program.spec.trigger or Trigger.model_validate({"type": program.trigger})
    if program.spec.rollout and before.subjects not in (None, trigger):
        fix = "remove spec.rollout for this edit, which then reaches all instances at once"
        problems.append(ConfigProblem(("spec", "trigger"), "a change of it cannot be rolled out in steps", fix))
    if problems:
        raise InvalidConfig(problems)

    spec = {key: value for key, value in whole.items() if key not in CONTROLS}
    spec |= {"templateEngine": program.engine, "trigger": spec.get("trigger") or {"type": program.trigger}}
    return Revision(f"{shorten_name(config.name, 200)}-{digest([config.name, spec], 12)}", spec, program.spec.rollout)
