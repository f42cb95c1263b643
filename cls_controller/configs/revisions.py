"""A revision: one valid spec of a config, completed where it asks for nothing."""

from dataclasses import dataclass
from typing import Any

from cls_controller.api.base import Json
from cls_controller.api.errors import ConfigProblem, InvalidConfig
from cls_controller.api.rollout_spec import RolloutSpec
from cls_controller.builtin import builtin_config
from cls_controller.configs.compiling import compile_config


@dataclass(frozen=True)
class Revision:
    name: str
    spec: Json
    """Without the controls, and with engine and trigger spelt out, so that it means the same for ever."""
    rollout: RolloutSpec | None = None
    """How the edit asks to be rolled out."""


def has_no_work(spec: Any) -> bool:
    """Whether a config has no resources or conditions. `CINCINNATI_BASE_URL` then decides what it does."""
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
