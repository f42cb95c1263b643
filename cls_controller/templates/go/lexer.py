"""Splits a Go template into text and the tokens of its actions."""

import re
from typing import NamedTuple

from cls_controller.api.errors import TextError
from cls_controller.templates import limits

_SPACE = " \t\r\n"
_OPEN = re.compile(r"\{\{(-[ \t\r\n])?")
_CLOSE = re.compile(r"([ \t\r\n]-)?\}\}")
_TOKEN = re.compile(
    r"""
      (?P<close>     (?:[ \t\r\n]++-)?\}\} )
    | (?P<space>     [ \t\r\n]+ )
    | (?P<string>    "(?:[^"\\\n]|\\.)*+" | `[^`]*+` )
    | (?P<character> '(?:[^'\\\n]|\\.)*+' )
    | (?P<number>    (?:[-+]\.?|\.)?[0-9](?:[eEpP][-+]|[\w.])* )
    | (?P<field>     \.\w+ )
    | (?P<dot>       \. )
    | (?P<variable>  \$\w* )
    | (?P<word>      \w+ )
    | (?P<symbol>    := | [=|(),] )
    """,
    re.VERBOSE,
)
_NAMES = ("field", "dot", "variable", "word")
_AFTER_NAME = re.compile(r"[ \t\r\n.,|:()]|\}\}|\Z")
# The keys of these maps are the names of resources and lookups, which may hold hyphens.
_HYPHENATED_PARENTS = (".resources", ".objects", ".lookups")
_HYPHENATED = re.compile(r"(?P<field>\.\w*-[\w-]*)")


class Token(NamedTuple):
    kind: str
    text: str
    line: int
    after_space: bool = False


def tokenize(source: str) -> list[Token]:
    """Kinds are `text`, `open`, `eof`, a symbol itself, or the name of a group of `_TOKEN`."""
    return _Lexer(source).run()


class _Lexer:
    def __init__(self, source: str) -> None:
        self._source = source
        self._at = 0
        self._line = 1
        self._tokens: list[Token] = []

    def run(self) -> list[Token]:
        trim_start = False
        while opening := _OPEN.search(self._source, self._at):
            self._text(opening.start(), trim_start, trim_end=bool(opening[1]))
            limits.check_tokens(len(self._tokens))
            line = self._line
            self._advance(opening.end())
            trim_start = self._comment() if self._source.startswith("/*", self._at) else self._action(line)
        self._text(len(self._source), trim_start, trim_end=False)
        return [*self._tokens, Token("eof", "the end of the template", self._line)]

    def _advance(self, to: int) -> None:
        self._line += self._source.count("\n", self._at, to)
        self._at = to

    def _text(self, end: int, trim_start: bool, trim_end: bool) -> None:
        text = self._source[self._at : end]
        if trim_start:
            text = text.lstrip(_SPACE)
            self._advance(end - len(text))
        if text := text.rstrip(_SPACE) if trim_end else text:
            self._tokens.append(Token("text", text, self._line))
        self._advance(end)

    def _comment(self) -> bool:
        end = self._source.find("*/", self._at + 2)
        closing = _CLOSE.match(self._source, end + 2) if end >= 0 else None
        if not closing:
            raise TextError("a comment is not closed", line=self._line, fix="end it with */}}")
        self._advance(closing.end())
        return bool(closing[1])

    def _action(self, first_line: int) -> bool:
        """Whether the action ends with a trim marker."""
        self._tokens.append(Token("open", "{{", first_line))
        after_space = False
        while True:
            limits.check_tokens(len(self._tokens))
            may_have_hyphens = not after_space and self._tokens[-1].text in _HYPHENATED_PARENTS
            match = _HYPHENATED.match(self._source, self._at) if may_have_hyphens else None
            match = match or _TOKEN.match(self._source, self._at)
            if not match:
                raise self._unexpected(first_line)
            kind, line = str(match.lastgroup), self._line
            self._advance(match.end())
            if kind in _NAMES and not _AFTER_NAME.match(self._source, self._at):
                raise self._unexpected(first_line)
            if kind == "close":
                self._tokens.append(Token(kind, "}}", line))
                return match[0] != "}}"
            if kind != "space":
                self._tokens.append(Token(match[0] if kind == "symbol" else kind, match[0], line, after_space))
            after_space = kind == "space"

    def _unexpected(self, first_line: int) -> TextError:
        character = self._source[self._at : self._at + 1]
        if not character:
            return TextError("an action is not closed", line=first_line, fix="end it with }}")
        if character in "\"'`":
            return TextError("a quote is not closed, or follows a name directly", line=self._line)
        fix = "use `index` for a position, or for a key with a hyphen" if character in "[-" else ""
        return TextError(f"unexpected {character!r} in an action", line=self._line, fix=fix)
