"""What a kubeconfig says of its user, from a file or from a Secret."""

import re
from dataclasses import dataclass

from cls_controller.api.base import Json


@dataclass(frozen=True, repr=False)
class Plugin:
    """A kubeconfig's `exec`."""

    command: list[str]
    environment: dict[str, str]
    api_version: str
    cluster: Json | None = None
    """For `provideClusterInfo`."""
    interactive: bool = False


def is_token(text: str) -> bool:
    return re.fullmatch(r"[!-~]+", text) is not None
