"""Rules: a field with an operator, or an expression."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from cls_controller.api.config import ObjectRule
from cls_controller.api.errors import TextError
from cls_controller.api.written import Rule
from cls_controller.rules.paths import Path
from cls_controller.templates import compile_expression

MAX_SHOWN = 200
Scrub = Callable[[Any], Any]
_EXPECTED = {
    "exists": "to exist",
    "notexists": "to be absent",
    "eq": "to be {}",
    "in": "to be one of {}",
    "ne": "not to be {}",
}


@dataclass(frozen=True)
class Unmet:
    rule: str
    """The path or the expression, which is safe for history."""
    explanation: str
    """With the expected and the actual value."""


class CompiledRule(Protocol):
    kind: str
    """Of the objects that it judges, if it names one."""

    @property
    def roots(self) -> frozenset[str]: ...

    @property
    def mentions(self) -> frozenset[str]: ...

    def check(self, start: Any, variables: Mapping[str, Any], scrub: Scrub) -> Unmet | None: ...

    @property
    def name(self) -> str: ...

    def expected(self, scrub: Scrub) -> str: ...

    def actual(self, start: Any, variables: Mapping[str, Any], scrub: Scrub) -> str: ...


def compile_rule(rule: Rule) -> CompiledRule:
    kind = rule.kind if isinstance(rule, ObjectRule) else ""
    return _ExpressionRule(rule.expression, kind) if rule.expression else _FieldRule(rule, kind)


def unmet_rules(rules: Iterable[CompiledRule], start: Any, variables: Mapping[str, Any], scrub: Scrub) -> list[Unmet]:
    """`start` is where fields begin; expressions see `variables`."""
    return [unmet for rule in rules if (unmet := rule.check(start, variables, scrub))]


class _FieldRule:
    roots: frozenset[str] = frozenset()

    def __init__(self, rule: Rule, kind: str) -> None:
        self.kind = kind
        self._rule = rule
        self.name = rule.field
        self._path = Path(rule.field)
        self.mentions = frozenset(segment for segment in self._path.segments if isinstance(segment, str))
        many = rule.operator in ("in", "notin") and isinstance(rule.value, list)
        self._choices = rule.value if many else [rule.value]

    def check(self, start: Any, variables: Mapping[str, Any], scrub: Scrub) -> Unmet | None:
        found = self._path.find(start)
        matches = [any(_equal(value, choice) for choice in self._choices) for value in found]
        match self._rule.operator:
            case "exists":
                holds = bool(found)
            case "notexists":
                holds = not found
            case "eq" | "in":
                holds = bool(found) and all(matches)
            case _:
                holds = not any(matches)
        if holds:
            return None
        return Unmet(self.name, f"expected {self.name} {self.expected(scrub)}, but it is {_actual(found, scrub)}")

    def expected(self, scrub: Scrub) -> str:
        return _EXPECTED.get(self._rule.operator or "", "to be none of {}").format(_show(self._rule.value, scrub))

    def actual(self, start: Any, variables: Mapping[str, Any], scrub: Scrub) -> str:
        return _actual(self._path.find(start), scrub)


class _ExpressionRule:
    def __init__(self, source: str, kind: str) -> None:
        self.kind = kind
        self.name = self._source = " ".join(source.split())
        self._expression = compile_expression(source)
        self.roots = self._expression.roots
        self.mentions = self._expression.mentions
        # Only to explain a failure, so a path that this misses costs nothing.
        dotted = re.findall(r"(?<![\w.'\"])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*\b(?!\())+", source)
        self._paths = [Path(text) for text in dict.fromkeys(dotted) if text.partition(".")[0] in self.roots]

    def check(self, start: Any, variables: Mapping[str, Any], scrub: Scrub) -> Unmet | None:
        try:
            if self._expression.evaluate(variables):
                return None
        except TextError as error:
            raise TextError(f"in `{self._source}`: {error.problem}", fix=error.fix) from None
        values = self.actual(start, variables, scrub)
        return Unmet(self._source, f"expected `{self._source}` to be true, but {values or 'it is false'}")

    def expected(self, scrub: Scrub) -> str:
        return "to be true"

    def actual(self, start: Any, variables: Mapping[str, Any], scrub: Scrub) -> str:
        return ", ".join(f"{path.text} is {_actual(path.find(variables), scrub)}" for path in self._paths)


def _equal(left: Any, right: Any) -> bool:
    """As JSON sees it: 3 is 3.0, but true is not 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_equal(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _actual(found: list[Any], scrub: Scrub) -> str:
    return _show(found[0] if len(found) == 1 else found, scrub) if found else "absent"


def _show(value: Any, scrub: Scrub) -> str:
    # Scrubbed first: a secret that is escaped or cut short would no longer be recognized.
    text = json.dumps(scrub(value), ensure_ascii=False)
    return text if len(text) <= MAX_SHOWN else f"{text[:MAX_SHOWN]}…"
