"""Go templates and YAML texts that are mostly well formed, so that they get past the parsers."""

from hypothesis import strategies as st

from tests.fuzz.kit import form, joined, one_of, spliced

VARIABLES = {
    "s": "aß 😀\n",
    "e": "",
    "i": 42,
    "f": -1.5,
    "b": True,
    "null": None,
    "l": [1, "two", None, [3.25]],
    "m": {"k": "v", "m": {"z": 0}},
}

_ATOMS = one_of(
    *(f"$.{name}" for name in VARIABLES),
    *(".", "$", "$x", ".k", "$.m.m.z", "$.no", "$.no.more", "nil", "true"),
    *("0", "1", "-1", "3", "0x1F", "0o7", "1_0", "2.5", "1e-7", "1e308", "9223372036854775807", "'a'", "'\\n'"),
    *('""', '"k"', '"a b"', '"\\xff"', '"\\u00e9<&"', "`[1, {}]`", '"YQ=="', '"\\n"', '", "'),
)
FORMATS = joined(
    form(
        "%@@@@@",
        joined(one_of(*"+-# 0"), 2),
        one_of("", "", "", "1", "7", "*", "[1]*", "[2]"),
        one_of("", "", "", ".", ".0", ".2", ".*"),
        one_of("", "", "", "", "[1]", "[2]", "[0]", "[9]", "["),
        one_of(*"vvsdqxXfegGtcUoObT%!é", ""),
    ),
    2,
    "|",
    least=1,
)
PRINTF = form('printf "@" @', FORMATS, joined(_ATOMS, 3, " "))
_UNARY = "not len html js urlquery print base64encode base64decode fromJson toJson int lower upper trim"
_BINARY = "and or eq ne lt ge index slice default split join println"
OUR_OWN = ("toYaml", "raw", "sha256sum", "shellQuote", "randomString", "indent 2", "nindent 1")


def _calls(operand):
    return st.one_of(
        form("(@ @)", one_of(*_UNARY.split(), *OUR_OWN), operand),
        form("(@ @ @)", one_of(*_BINARY.split(), "indent"), operand, operand),
        form("(@ @ @ @)", one_of("replace", "substr", "slice", "index"), operand, operand, operand),
        form("(@ | @)", operand, one_of(*_UNARY.split(), *OUR_OWN)),
        form("(@)", PRINTF),
    )


_OPERAND = _ATOMS | _calls(_ATOMS)
_VALUE = _OPERAND | _calls(_OPERAND)
_TEXT = one_of(" ", "\n", "a: ", "- ", "\n  ", "'", '"', "[", "]", ", ", "&a ", "*a", "|\n ", "\n---\n", "{{/* c */}}")
_ACTION = st.one_of(
    form("{{ @ }}", _VALUE),
    form("{{- @ -}}", _OPERAND),
    form("{{ $x @ @ }}", one_of("=", ":="), _OPERAND),
    form('{{ template "t" @ }}', _ATOMS),
)


def _blocks(inner):
    opening = one_of("if", "with", "range", "range $x :=", "range $i, $x :=", "with $x :=")
    middle = one_of("", "{{ else }}", "{{ else if $x }}", "{{ break }}", "{{ continue }}")
    return form("{{ @ @ }}@@@{{ end }}", opening, _OPERAND, joined(inner, 2), middle, inner)


_SIMPLE = _TEXT | _ACTION
GO_TEMPLATES = form(
    '{{ define "t" }}<{{ . }}>{{ end }}{{ $x := 1 }}@',
    joined(_SIMPLE | _blocks(_SIMPLE | _blocks(_SIMPLE)), 3, least=1),
)
DAMAGED_GO_TEMPLATES = spliced(GO_TEMPLATES, one_of("", "{{", "}}", "\ud800", "٣", "²", *"\"'`\\()|$.-_,\n\0x9"))

SCALARS = joined(
    one_of(*"0017 89__..+-eExXoObB:aF~", "0x", "0b", "0o", "inf", "nan", "y", "No", "null", "9" * 19, "e308", "٣"), 5
).map(str.strip)
_PROPERTIES = one_of(*[""] * 8, "&a ", "&b ", "!!str ", "!!int ", "!!float ", "!!binary ", "!!map ", "! ", "!x ")
_LEAF = form("@@", _PROPERTIES, SCALARS | one_of("'a''b'", '"\\x41\\n"', "a", "b")) | one_of("*a ", "*b ")
_KEY = one_of("a", "b", "<<", "kind", "items") | _LEAF


def _flow(inner):
    pairs = joined(form("@: @", _KEY, inner), 3, ", ")
    return inner | form("@[@]", _PROPERTIES, joined(inner, 3, ", ")) | form("@{@}", _PROPERTIES, pairs)


_NODE = _flow(_flow(_LEAF))
_ENTRY = st.one_of(
    form("@: @\n", _KEY, _NODE),
    form("@:\n- @\n- @: @\n", _KEY, _NODE, _KEY, _LEAF),
    form("@: @\n  a\n\n   b\n", _KEY, one_of("|", ">", "|-", ">+", "|1")),
    form("? @\n: @\n", _NODE, _LEAF),
)
YAML_TEXTS = form("x: [&a {a: 1}, &b 2]\n@", joined(_ENTRY, 3, least=1))
DAMAGED_YAML_TEXTS = spliced(
    YAML_TEXTS, one_of("", "---\n", "...\n", "%YAML 1.1\n", "%ff", "\\U", *"\t\r\n\x85\u2028\ufeff\0\"'#[]{}:,?&*! ")
)
