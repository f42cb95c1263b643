"""Which engine a template was written for."""

import re

_OPENING = re.compile(r"\{\{|\{%|\{#")
_RAW = re.compile(r"[-+]?\s*raw\s*[-+]?%\}")
_END_RAW = re.compile(r"\{%[-+]?\s*endraw\s*[-+]?%\}")
_GO_COMMENT = re.compile(r"(?:-\s)?\s*/\*")
_END = re.compile(r"-?\s*end\s*-?\}\}")
# An unclosed string runs to the end. Trying again from each later quote would take quadratic time.
_STRING = r"""  "(?:[^"\\]|\\.)*+"? | '(?:[^'\\]|\\.)*+'? | `[^`]*+`?  """
_IN_STATEMENT = re.compile(rf"{_STRING} | (?P<close>%\}})", re.VERBOSE | re.DOTALL)
# After a name, a bracket or a string, a dot is Jinja2's attribute access; before a digit, it is a number.
_IN_ACTION = re.compile(
    rf"""{_STRING} | (?P<close>\}}\}}) | (?P<go> \$ | (?<![\w)\]}}"'.])\.(?!\d) )""", re.VERBOSE | re.DOTALL
)
_GO_WORDS = re.compile(r"-?\s*(?:if|else\s+if|with|range|template|not|index|len)\s")


def looks_like_go(source: str) -> bool:
    """Whether any action has a leading-dot field, a `$variable` or `end`."""
    at = 0
    unclosed: set[str] = set()
    while opening := _OPENING.search(source, at):
        at, kind = opening.end(), opening[0]
        if kind in unclosed:
            continue
        if kind != "{{":
            end = _end_of_comment(source, at) if kind == "{#" else _end_of_statement(source, at)
        elif _END.match(source, at):
            return True
        elif _GO_COMMENT.match(source, at):
            end = source.find("*/", at)
        else:
            end = -1
            for token in _IN_ACTION.finditer(source, at):
                if token["go"] and not _continues_chain(source, at, token.start()):
                    return True
                if token["close"]:
                    end = token.end()
                    break
        # To Go, an unclosed `{#` or `{%` is only text, as in a shell's `${#list}`.
        if end < 0:
            unclosed.add(kind)
        at = max(at, end)
    return False


def _continues_chain(source: str, start: int, dot: int) -> bool:
    """Whether this is Jinja2's `cluster.name` broken over lines, as in `cluster.name⏎  .upper()`."""
    before = source[start:dot]
    operand = before.rstrip()
    if source[dot] != "." or "\n" not in before[len(operand) :] or _GO_WORDS.match(before):
        return False
    return re.fullmatch(r"-?\s*\w+[.\[(]\S*", operand) is not None


def _end_of_comment(source: str, at: int) -> int:
    return source.find("#}", at)


def _end_of_statement(source: str, at: int) -> int:
    if _RAW.match(source, at):
        closing = _END_RAW.search(source, at)
        return closing.end() if closing else -1
    return next((token.end() for token in _IN_STATEMENT.finditer(source, at) if token["close"]), -1)
