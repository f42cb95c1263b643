"""Tests of a text's shape: addresses, networks and patterns. Anything but a string fails them."""

import functools
import ipaddress
import re
from typing import Any

import re2

from cls_controller.api.errors import TextError
from cls_controller.templates import limits, marked
from cls_controller.templates.jinja.state import current

MAX_PATTERN = 1000
# Python also takes zones, netmasks and padded lengths, which most other programs refuse.
_ADDRESS = re.compile(r"[0-9A-Fa-f:.]{2,45}")
_NETWORK = re.compile(_ADDRESS.pattern + r"/(0|[1-9][0-9]{0,2})")


def is_ip(value: Any, version: int | None = None) -> bool:
    try:
        text = _text(value, _ADDRESS)
        return version in (ipaddress.ip_address(text).version, None)
    except ValueError:
        return False


def is_cidr(value: Any) -> bool:
    try:
        ipaddress.ip_network(_text(value, _NETWORK))
    except ValueError:
        return False
    return True


def is_matching(value: Any, pattern: str) -> bool:
    """RE2 never backtracks, so its work is at most the text's length times the pattern's size."""
    budget, compiled = current().budget, _compiled(marked.unmarked(pattern))
    text = marked.unmarked(value) if isinstance(value, str) else None
    budget.spend(compiled.programsize * (1 + len(text or "") / limits.CHARACTERS_PER_STEP) / 8)
    return text is not None and compiled.fullmatch(text) is not None


def _text(value: Any, shape: re.Pattern[str]) -> str:
    text = marked.unmarked(value) if isinstance(value, str) else ""
    return text if shape.fullmatch(text) else ""


@functools.lru_cache(maxsize=64)
def _compiled(pattern: str) -> Any:
    if len(pattern) > MAX_PATTERN:
        raise TextError(f"a pattern exceeds the limit of {MAX_PATTERN:,} characters", fix="split it into several tests")
    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, 256 * 1024
    try:
        return re2.compile(pattern, options)
    except re2.error:
        fix = "write it in RE2's syntax, which has no lookaround or backreferences"
        raise TextError("a pattern is malformed or too large", fix=fix) from None
