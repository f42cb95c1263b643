"""One value as Go's `fmt` prints it."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from cls_controller.templates import limits
from cls_controller.templates.absence import Absent
from cls_controller.templates.functions import is_number, to_bytes
from cls_controller.templates.limits import Budget

_TYPE_NAMES = {
    bool: "bool",
    int: "int",
    float: "float64",
    str: "string",
    list: "[]interface {}",
    dict: "map[string]interface {}",
}
_QUOTED = {c: "\\" + letter for c, letter in zip("\a\b\f\n\r\t\v\\", "abfnrtv\\", strict=True)}
_BASE_PREFIXES = {"b": "0b", "o": "0", "x": "0x", "X": "0X"}
_LARGEST_PRINTED_WHOLE = 1e21


@dataclass(frozen=True, slots=True)
class Spec:
    verb: str = "v"
    flags: str = ""
    width: int = 0
    precision: int | None = None


PLAIN = Spec()


def type_name(value: Any) -> str:
    return next((name for kind, name in _TYPE_NAMES.items() if isinstance(value, kind)), "<nil>")


def is_whole(value: Any) -> bool:
    if isinstance(value, float):
        return value.is_integer() and abs(value) < _LARGEST_PRINTED_WHOLE
    return is_number(value, int)


def formatted(budget: Budget, value: Any, spec: Spec = PLAIN, depth: int = 0) -> str:
    budget.spend_on_text(spec.width + (spec.precision or 0) + (len(value) if isinstance(value, str) else 0))
    budget.spend(1)
    if spec.verb == "T":
        return _padded(type_name(value)[: spec.precision], spec)
    if value is None or isinstance(value, Absent):
        if depth:
            return "<nil>"
        return _padded("<nil>", spec) if spec.verb == "v" else f"%!{spec.verb}(<nil>)"
    if isinstance(value, list | dict):
        limits.check_value_depth(depth)
        if isinstance(value, list):
            return "[" + " ".join([formatted(budget, item, spec, depth + 1) for item in value]) + "]"
        pairs = (":".join([formatted(budget, x, spec, depth + 1) for x in pair]) for pair in sorted(value.items()))
        return "map[" + " ".join(pairs) + "]"
    if isinstance(value, bool):
        text = _padded(str(value).lower(), spec) if spec.verb in "tv" else None
    elif isinstance(value, str):
        text = _string(budget, value, spec)
    elif is_whole(value) and spec.verb not in "eEfFgG" and (isinstance(value, int) or spec.precision is None):
        text = _integer(int(value), spec)
    else:
        text = _float(float(value), spec)
    if text is None:
        return f"%!{spec.verb}({type_name(value)}={formatted(budget, value, replace(spec, verb='v'))})"
    return text


def _padded(text: str, spec: Spec, *, zeros: bool = True) -> str:
    if "-" in spec.flags:
        return text.ljust(spec.width)
    return text.rjust(spec.width, "0" if zeros and "0" in spec.flags else " ")


def _string(budget: Budget, text: str, spec: Spec) -> str | None:
    if spec.verb in "xX":
        data = to_bytes(text)[: spec.precision]
        prefix = "0x" if "#" in spec.flags and data else ""
        digits = prefix + (data.hex(" ").replace(" ", " " + prefix) if " " in spec.flags else data.hex())
        return _padded(digits.upper() if spec.verb == "X" else digits, spec)
    text = text[: spec.precision]
    if spec.verb == "q" and "#" in spec.flags and "`" not in text and text.replace("\t", "").isprintable():
        return _padded(f"`{text}`", spec)
    if spec.verb == "q" or (spec.verb == "v" and "#" in spec.flags):
        budget.spend(len(text) / 16)
        return _padded(_quoted(text, '"', ascii_only=spec.verb == "q" and "+" in spec.flags), spec)
    return _padded(text, spec) if spec.verb in "sv" else None


def _quoted(text: str, quote: str, *, ascii_only: bool) -> str:
    def escaped(character: str) -> str:
        code = ord(character)
        if character == quote or character in _QUOTED:
            return _QUOTED.get(character, "\\" + quote)
        if character.isprintable() and (code < 0x80 or not ascii_only):
            return character
        if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
            return f"\\x{code & 0xFF:02x}"
        return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"

    return quote + text.translate({ord(character): escaped(character) for character in set(text)}) + quote


def _integer(number: int, spec: Spec) -> str | None:
    verb = spec.verb
    if verb in "cq":
        character = chr(number) if 0 <= number <= 0x10FFFF and not 0xD800 <= number < 0xE000 else "\ufffd"
        return _padded(character if verb == "c" else _quoted(character, "'", ascii_only="+" in spec.flags), spec)
    if verb == "U":
        return _padded("U+" + f"{number % 2**64:X}".zfill(max(4, spec.precision or 0)), spec, zeros=False)
    if verb not in "vdboOxX":
        return None
    if number == 0 and spec.precision == 0:
        return " " * spec.width
    sign = _sign(number < 0, spec)
    digits = format(abs(number), "d" if verb == "v" else "o" if verb == "O" else verb)
    if spec.precision is not None:
        digits = digits.zfill(spec.precision)
    elif "0" in spec.flags and "-" not in spec.flags:
        digits = digits.zfill(spec.width - len(sign))
    prefix = "0o" if verb == "O" else _BASE_PREFIXES.get(verb, "") if "#" in spec.flags else ""
    return _padded(sign + ("" if prefix == digits[0] else prefix) + digits, spec, zeros=False)


def _float(number: float, spec: Spec) -> str | None:
    if spec.verb not in "veEfFgG":
        return None
    verb = "g" if spec.verb == "v" else spec.verb
    if verb in "gG" and spec.precision is None:
        shortest = Decimal(repr(abs(number))).normalize()
        if -4 <= shortest.adjusted() < 6:
            digits = f"{shortest:f}"
        else:
            # Rounding the number again to as many digits could give its neighbour.
            digits = f"{shortest.scaleb(-shortest.adjusted()):f}{'e' if verb == 'g' else 'E'}{shortest.adjusted():+03}"
    else:
        digits = format(abs(number), f".{6 if spec.precision is None else spec.precision}{verb}")
    sign = _sign(number < 0, spec)
    if "0" in spec.flags and "-" not in spec.flags:
        digits = digits.zfill(spec.width - len(sign))
    return _padded(sign + digits, spec, zeros=False)


def _sign(is_negative: bool, spec: Spec) -> str:
    if is_negative:
        return "-"
    return "+" if "+" in spec.flags and spec.verb != "v" else " " if " " in spec.flags else ""
