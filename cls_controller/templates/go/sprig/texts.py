"""Sprig's functions on text, with its encodings and regular expressions."""

import hashlib
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any

from cls_controller.api.errors import TextError
from cls_controller.api.json_text import well_formed
from cls_controller.templates import functions, limits, marked, patterns
from cls_controller.templates.absence import Absent
from cls_controller.templates.functions import from_bytes, to_bytes
from cls_controller.templates.go.builtins import text, whole
from cls_controller.templates.go.calling import Function, anything, as_json
from cls_controller.templates.go.formatting import Spec, formatted
from cls_controller.templates.go.printing import printed
from cls_controller.templates.limits import Budget
from cls_controller.templates.patterns import Pattern

_REFERENCE = re.compile(r"\$(?:\{(\w++)\}|(\w++)|\$)")
_WORD_START = re.compile(r"(?<!\w)\w")


def _quoting(quote: Callable[[Budget, str], str]) -> Function:
    """As a whole scalar the result is the string itself. Within other text, such as a script, it has the quotes."""

    def run(budget: Budget, *values: Any) -> str:
        texts = [marked.unmarked(printed(budget, value)) for value in values if not isinstance(value, Absent)]
        budget.spend_on_text(sum(map(len, texts)))
        quoted = " ".join([quote(budget, each) for each in texts])
        return marked.typed(quoted, well_formed(texts[0])) if len(texts) == 1 else quoted

    return Function(run, (), variadic=True, takes_budget=True)


def _cat(budget: Budget, *values: Any) -> str:
    texts = [printed(budget, value) for value in values if not isinstance(value, Absent)]
    return marked.concat(budget, [part for each in texts for part in (marked.source(" "), each)][1:])


def _editing(change: Callable[..., str], *parameters: Callable[[Any], Any]) -> Function:
    """Unchanged text keeps its structure, as in `toYaml . | trimSuffix "\\n"`."""

    def run(*arguments: Any) -> Any:
        result = change(*arguments[:-1], marked.unmarked(arguments[-1]))
        return arguments[-1] if result == arguments[-1] else result

    return Function(run, (*parameters, text), edits=True)


def _trunc(length: int, value: str) -> str:
    return from_bytes(to_bytes(value)[:length] if length >= 0 else to_bytes(value)[length:])


def _trim_all(characters: str, value: str) -> str:
    if len(characters) > limits.MAX_SEPARATOR:
        raise TextError(f"an argument exceeds the limit of {limits.MAX_SEPARATOR} characters", fix="shorten it")
    return value.strip(characters)


def _title(budget: Budget, value: str) -> str:
    budget.spend(len(value) / 8)
    return _WORD_START.sub(lambda letter: new if len(new := letter[0].title()) == 1 else letter[0], value)


def _nospace(budget: Budget, value: str) -> str:
    budget.spend(len(value) / 32)
    return "".join(value.split())


def _repeat(count: int, value: str) -> str:
    if count < 0:
        raise TextError("needs a count of 0 or more")
    limits.check_text_size(count * len(value))
    return value * count


def split(budget: Budget, value: str, separator: str) -> list[str]:
    parts = functions.split(budget, value, separator)
    return [marked.source(part) for part in parts] if marked.is_source(value) else parts


def _base(path: str) -> str:
    return posixpath.basename(path.rstrip("/")) or ("/" if path else ".")


def _dir(budget: Budget, path: str) -> str:
    budget.spend(path.count("/") / 4)
    return posixpath.normpath(posixpath.dirname(path)).replace("//", "/")


def _digest(name: str) -> Function:
    return Function(lambda value: hashlib.new(name, to_bytes(value), usedforsecurity=False).hexdigest(), (text,))


def _json(**style: Any) -> Function:
    return Function(
        lambda budget, value: functions.to_json(as_json(budget, value), **style), (anything,), takes_budget=True
    )


def _from_yaml(empty: type) -> Function:
    def run(budget: Budget, value: str) -> Any:
        found = functions.from_yaml(budget, value)
        return empty() if found is None else found

    return Function(run, (text,), takes_budget=True)


def _replacement(pattern: Pattern, template: str) -> Iterator[str | int]:
    """As in Go, `$1x` names the group `1x`, and a group that does not exist is empty."""
    at, groups = 0, pattern.names | {str(number): number for number in range(pattern.groups + 1)}
    for reference in _REFERENCE.finditer(template):
        yield template[at : reference.start()]
        name, at = reference[1] or reference[2], reference.end()
        yield groups.get(name, "") if name else "$"
    yield template[at:]


def _replace_all(budget: Budget, expression: str, value: str, template: str) -> str:
    pattern = Pattern(budget, expression, captures=True)
    return pattern.replace(value, pattern.replacement(_replacement(pattern, template)))


def _find_all(budget: Budget, expression: str, value: str, most: int) -> list[str]:
    pattern = Pattern(budget, expression)
    return [pattern.group(match) for match in pattern.matches(value, most)]


def _regex_split(budget: Budget, expression: str, value: str, most: int) -> list[str]:
    if most == 0 or not value:
        return [""] if most and expression else []
    data, parts, at, end = to_bytes(value), list[bytes](), 0, 0
    for match in Pattern(budget, expression).matches(value, most):
        if len(parts) == most - 1:
            break
        end = match.start()
        if match.end():
            parts.append(data[at:end])
        at = match.end()
    return [from_bytes(part) for part in (parts if end == len(data) else [*parts, data[at:]])]


def _on_texts(run: Callable[..., Any], count: int, *others: Callable[[Any], Any]) -> Function:
    return Function(run, (*[text] * count, *others), takes_budget=True)


FUNCTIONS: dict[str, Function] = {
    "quote": _quoting(lambda budget, value: formatted(budget, value, Spec("q"))),
    "squote": _quoting(lambda budget, value: f"'{value}'"),
    "toString": Function(printed, (anything,), takes_budget=True),
    "cat": Function(_cat, (), variadic=True, takes_budget=True),
    "trunc": _editing(_trunc, whole),
    "trimAll": _editing(_trim_all, text),
    "trimPrefix": _editing(lambda prefix, value: value.removeprefix(prefix), text),
    "trimSuffix": _editing(lambda suffix, value: value.removesuffix(suffix), text),
    "title": Function(_title, (text,), takes_budget=True, edits=True),
    "nospace": Function(_nospace, (text,), takes_budget=True, edits=True),
    "repeat": Function(_repeat, (whole, text), keeps_source=True),
    "contains": Function(lambda part, value: part in value, (text, text)),
    "hasPrefix": Function(lambda prefix, value: value.startswith(prefix), (text, text)),
    "hasSuffix": Function(lambda suffix, value: value.endswith(suffix), (text, text)),
    "splitList": _on_texts(lambda budget, separator, value: split(budget, value, separator), 2),
    "base": Function(_base, (text,)),
    "dir": _on_texts(_dir, 1),
    "b64enc": Function(functions.base64encode, (text,)),
    "b64dec": Function(functions.base64decode, (text,)),
    "sha1sum": _digest("sha1"),
    "sha512sum": _digest("sha512"),
    "toPrettyJson": _json(indent=2),
    "toRawJson": _json(escapes_html=False),
    "fromJsonArray": _on_texts(functions.from_json, 1),
    "fromYaml": _from_yaml(dict),
    "fromYamlArray": _from_yaml(list),
    "regexMatch": _on_texts(lambda budget, pattern, value: Pattern(budget, pattern).first(value) is not None, 2),
    "regexFind": _on_texts(lambda budget, pattern, value: "".join(_find_all(budget, pattern, value, 1)), 2),
    "regexFindAll": _on_texts(_find_all, 2, whole),
    "regexSplit": _on_texts(_regex_split, 2, whole),
    "regexReplaceAll": _on_texts(_replace_all, 3),
    "regexReplaceAllLiteral": _on_texts(lambda budget, old, value, new: Pattern(budget, old).replace(value, [new]), 3),
    "regexQuoteMeta": Function(patterns.escape, (text,)),
}
