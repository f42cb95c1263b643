"""Go's print functions. The author's text in their arguments stays template text, and data stays data."""

import re
from typing import Any

from cls_controller.api.json_text import well_formed
from cls_controller.templates import marked
from cls_controller.templates.absence import Absent
from cls_controller.templates.go.formatting import PLAIN, Spec, formatted, is_whole, type_name
from cls_controller.templates.limits import Budget
from cls_controller.templates.yamltext.scalars import is_finite, resolve

NO_VALUE = "<no value>"
_DIRECTIVE = re.compile(
    r"""% (?P<flags>[-+# 0]*)
        (?: (?:\[(?P<width_index>[0-9]{1,9})\])? (?P<width_star>\*) | (?P<width>[0-9]+) )?
        (?P<point>\. (?: (?:\[(?P<precision_index>[0-9]{1,9})\])? (?P<precision_star>\*)
                       | (?P<precision>[0-9]*) ))?
        (?:\[(?P<index>[0-9]{1,9})\])? (?P<verb>.?)""",
    re.VERBOSE | re.DOTALL,
)
_SPACE, _NEWLINE = marked.source(" "), marked.source("\n")


def printed(budget: Budget, value: Any, spec: Spec = PLAIN) -> str:
    if isinstance(value, str) and spec.verb in "sv" and spec == Spec(spec.verb):
        return value
    text = formatted(budget, value, spec)
    if spec.width:
        return text
    if isinstance(value, str) and spec.verb == "q" and text.startswith('"'):
        return marked.typed(text, well_formed(marked.unmarked(value)[: spec.precision]))
    if isinstance(value, list):
        # YAML reads Go's `[a b]` as a list of one item, and configs rely on that for `[a]` and `[]`.
        inner = well_formed(text[1:-1])
        item = resolved if is_finite(resolved := resolve(inner)) else inner
        if spec.verb == "q" and len(value) == 1 and isinstance(value[0], str):
            item = well_formed(marked.unmarked(value[0]))
        return marked.typed(text, [item] if value else [])
    return text


def sprint(budget: Budget, *values: Any) -> str:
    parts: list[str] = []
    for index, value in enumerate(values):
        if index and not isinstance(value, str) and not isinstance(values[index - 1], str):
            parts.append(_SPACE)
        parts.append(printed(budget, value))
    return marked.concat(budget, parts)


def sprintln(budget: Budget, *values: Any) -> str:
    parts = [part for value in values for part in (_SPACE, printed(budget, value))]
    return marked.concat(budget, [*parts[1:], _NEWLINE])


def sprintf(budget: Budget, pattern: str, *values: Any) -> str:
    mark = marked.source if marked.is_source(pattern) else marked.unmarked
    arguments = _Arguments(values)
    parts: list[str] = []
    at = 0
    for directive in _DIRECTIVE.finditer(pattern):
        budget.spend(4)
        parts.append(mark(pattern[at : directive.start()]))
        parts += _expand(budget, directive, arguments)
        at = directive.end()
    parts.append(mark(pattern[at:]))
    if unused := arguments.unused():
        described = (
            "<nil>" if isinstance(value, Absent | None) else f"{type_name(value)}={formatted(budget, value)}"
            for value in unused
        )
        parts.append(f"%!(EXTRA {', '.join(described)})")
    return marked.concat(budget, parts)


class _Arguments:
    def __init__(self, values: tuple[Any, ...]) -> None:
        self._values = values
        self._next = 0
        self._reordered = False

    def seek(self, index: str | None) -> bool:
        if index is None:
            return True
        self._reordered = True
        if valid := 1 <= int(index) <= len(self._values):
            self._next = int(index) - 1
        return valid

    def take(self) -> tuple[Any, ...]:
        """The next value, or nothing."""
        taken = self._values[self._next : self._next + 1]
        self._next += len(taken)
        return taken

    def take_number(self, index: str | None) -> int | None:
        taken = self.take() if self.seek(index) else ()
        return int(taken[0]) if taken and is_whole(taken[0]) else None

    def unused(self) -> tuple[Any, ...]:
        return () if self._reordered else self._values[self._next :]


def _expand(budget: Budget, directive: re.Match[str], arguments: _Arguments) -> list[str]:
    parts, flags, verb = [], directive["flags"], directive["verb"]
    width: int | None = int((directive["width"] or "0")[:12])
    precision = int((directive["precision"] or "0")[:12]) if directive["point"] else None
    if directive["width_star"] and (width := arguments.take_number(directive["width_index"])) is None:
        parts.append("%!(BADWIDTH)")
    if directive["precision_star"]:
        precision = arguments.take_number(directive["precision_index"])
        if precision is None or precision < 0:
            precision = None
            parts.append("%!(BADPREC)")
    has_argument = arguments.seek(directive["index"])
    if verb in ("", "%"):
        return [*parts, verb or "%!(NOVERB)"]
    if not has_argument:
        return [*parts, f"%!{verb}(BADINDEX)"]
    if not (taken := arguments.take()):
        return [*parts, f"%!{verb}(MISSING)"]
    width = width or 0
    return [*parts, printed(budget, taken[0], Spec(verb, flags + "-" * (width < 0), abs(width), precision))]
