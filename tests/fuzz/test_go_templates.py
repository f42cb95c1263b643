import json
from contextlib import suppress

import pytest
from hypothesis import strategies as st

from cls_controller.api.errors import NotYet, TextError
from cls_controller.api.templating import Scope
from cls_controller.templates import engine, looks_like_go
from tests.fuzz.grammars import DAMAGED_GO_TEMPLATES, GO_TEMPLATES, PRINTF, VARIABLES
from tests.fuzz.kit import form, fuzzed, joined, one_of


def compiled(source):
    return engine("go").compile(source, {})


@fuzzed(200, source=GO_TEMPLATES | DAMAGED_GO_TEMPLATES, missing_keys=one_of("allow", "error"))
def test_a_template_gives_repeatable_json_or_a_text_error(source, missing_keys):
    looks_like_go(source)
    scope = Scope(VARIABLES, missing_keys=missing_keys, awaited=[("no", "more")])
    with suppress(TextError, NotYet):
        template = compiled(source)
        text = template.text(scope).value
        assert text.encode() == template.text(scope).value.encode()
        json.dumps(template.documents(scope).value, allow_nan=False, ensure_ascii=False).encode()


@fuzzed(150, call=PRINTF.filter(lambda call: "*" not in call))
def test_printf_describes_a_wrong_format_and_never_fails(call):
    template = compiled("{{ $x := 1 }}{{ " + call + " }}")
    assert isinstance(template.text(Scope(VARIABLES, missing_keys="allow")).value, str)


@fuzzed(60, text=st.text(), number=st.integers(-(2**63), 2**63 - 1), real=st.floats(-1e300, 1e300))
def test_what_printf_writes_reads_back_as_a_literal(text, number, real):
    variables = {"t": text, "n": number, "r": real}
    written = compiled('{{ printf "(eq .t %q %+q) (eq .n %#x) (eq .r %g)" .t .t .n .r }}').text(Scope(variables)).value
    assert compiled("{{ and " + written + " }}").text(Scope(variables)).value == "true"


@pytest.mark.parametrize(
    ("call", "as_in_go"), [("0x1p-24", "5.960464477539063e-08"), ('printf "%.2T" 1', "in"), ('js "\\xff"', "\ufffd")]
)
def test_rare_values_print_as_in_go(call, as_in_go):
    assert compiled("{{ " + call + " }}").text(Scope({})).value == as_in_go


STAGES = one_of(
    *("trim", "lower", "print", "html", "js", "shellQuote", "toJson", "toYaml", 'default "d"', 'replace "a" "b"'),
    *('printf "%s"', 'printf "x%v"', 'printf "%q"', 'printf "%3s"', "substr 0 9", "base64encode | base64decode"),
)
PLACES = one_of("@", "'@'", '"@"', "x@", "|\n  @", ">\n  @")
TENANTS = joined(one_of(*"\n\r'\"\\#,[]{}|&*!a \x85", ": ", "- ", "\n---\n", "\nlast: 0", "<<"), 6)


@fuzzed(120, action=form("{{ @ }}", joined(STAGES, 3, " | ", least=1).map(".v | ".__add__)), place=PLACES, v=TENANTS)
def test_data_stays_one_scalar_through_any_pipeline(action, place, v):
    template = compiled(f"first: 1\nvalue: {place.replace('@', action)}\nlast: 2\n")
    [document] = template.documents(Scope({"v": v})).value
    assert not isinstance(document.pop("value"), dict | list)
    assert document == {"first": 1, "last": 2}


@pytest.mark.parametrize(("name", "action"), [("go", "{{ .v }}"), ("jinja2", "{{ v }}")])
@pytest.mark.parametrize(
    "source",
    [
        "name: &n @\nowner: us\n*n : them",
        "owner: us\n<<: { @: them}",
        "theirs: &t { @: them}\nours: {owner: us, <<: *t}",
        "theirs: &t { @: them}\nours: {<<: [*t, {owner: us}]}",
    ],
)
def test_a_printed_key_cannot_replace_another_through_an_alias_or_a_merge(name, action, source):
    template = engine(name).compile(source.replace("@", action), {})
    assert "them" in json.dumps(template.documents(Scope({"v": "other"})).value)
    with pytest.raises(TextError, match="a printed key equals another key"):
        template.documents(Scope({"v": "owner"}))
