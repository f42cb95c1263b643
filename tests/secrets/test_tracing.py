"""Secrets through the functions of both engines, without a cluster."""

import base64
import random
import time

import pytest

from cls_controller.api.errors import TextError
from cls_controller.api.templating import Scope
from cls_controller.objects.secrets import MAX_FORMS, REDACTED, Scrubber
from cls_controller.templates import engine
from cls_controller.templates.secret_values import holds_secret, plain, secret

PASSWORD = "p@ss/W0rd+x9 &Zq-71kk"
JINJA_STEPS = [
    *("X | urlencode", "X | base64encode", "X | base64encode | base64decode", "X | upper", "X | lower", "X | title"),
    *("X | sha256sum", "X | shellQuote", "X | toJson", "X | toYaml", "X | toJson | fromJson", "X | reverse", "X | e"),
    *("X | trim", "X | indent(2, true)", "X | nindent(2)", "X | center(40)", "X | string", "X | substr(1, 99)"),
    *('"root:" ~ X', 'X + "@db"', "X * 2", '"<%s>" % X', '"%s!" | format(X)', '"{}?".format(X)', "X[1:]", "X[::-1]"),
    *('X | replace("s", "5")', '"a-b" | replace("-", X)', 'X | split("s") | join("_")', 'X | list | join(".")'),
    *("X.upper()", 'X.partition("0") | join', '"-".join(["a", X])', "X.zfill(50)", 'X | map("upper") | join'),
    *('{"k": X} | toJson', '{"k": X} | urlencode', "[X] | first", '{"k": X}.get("k")', "none | default(X, true)"),
    *("wrap(X)", "wrap(X) | upper", "spelt(X)", "spelt(wrap(X))", "namespace(v=X).v", "{X: 1} | list | last"),
    *('X | batch(3) | map("join") | join("|")', '[{"k": X}] | map(attribute="k") | max', "X | raw | base64encode"),
    *('X | regex_replace("s", "5")', '"a-b" | regex_replace("-", X | base64encode)', 'X | regex_findall("..") | join'),
    *('X | regex_search("(?s).+")', "X | regex_escape", '({"k": 1} | combine({"k": X})).k', "X | toJson | fromYaml"),
]
MACROS = (
    "{% macro wrap(v) %}w{{ v }}w{% endmacro %}{% macro spelt(v) %}{% for c in v %}{{ c }}_{% endfor %}{% endmacro %}"
)
GO_STEPS = [
    *("urlquery X", "base64encode X", "base64encode X | base64decode", "upper X", "lower X", "sha256sum X", "js X"),
    *("html X", "shellQuote X", "toJson X", "toYaml X", "toJson X | fromJson", "trim X", "indent 2 X", "slice X 1"),
    *('printf "root:%s" X', 'printf "%x" X', 'printf "%q" X', 'printf "%40s" X', 'print "a" X', "substr 1 99 X"),
    *('replace "s" "5" X', 'replace "-" X "a-b"', 'join (split X "s") "_"', 'default "d" X', 'or "" X'),
    *('print (split X "0")', "raw X | base64encode"),
    *(
        "quote X",
        "squote X",
        "quote X | upper",
        "toString X",
        'cat "a" X',
        "trunc -19 X",
        'trimPrefix "p" X',
        "title X",
    ),
    *("nospace X", "repeat 2 X", "b64enc X", "b64enc X | b64dec", "sha1sum X", "sha512sum X", "toPrettyJson (list X)"),
    *("toJson X | fromYaml", 'regexReplaceAll "s" X "5"', 'regexReplaceAllLiteral "-" "a-b" X', "regexQuoteMeta X"),
    *('join (regexFindAll ".." X -1) ""', 'join (splitList "s" X | reverse) "_"', 'required "m" X', 'coalesce "" X'),
    *('dict "k" X | merge (dict) | values | first', "dict X 1 | keys | last", 'dig "k" "" (dict "k" X)'),
    *("list (list X) | toStrings | sortAlpha | first", "list X | uniq | concat (list) | toString"),
]


def render(language, source, **variables):
    """The documents, with the scrubber that saw them made. They are checked to be those of a plain rendering."""
    scrub, template = Scrubber(), engine(language).compile(source, {})
    variables = {"pw": PASSWORD, **variables}
    marked = {
        name: secret(value, scrub.looked_up(name, base64.b64encode(value.encode()).decode()))
        for name, value in variables.items()
    }
    public = {"host": "db.example.com", "user": "postgres"}
    (document,) = template.documents(Scope(marked | {"it": public}, secrets=scrub)).value
    assert repr([plain(document)]) == repr(template.documents(Scope(variables | {"it": public})).value)
    return document, scrub


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("language", ["jinja2", "go"])
def test_any_chain_of_functions_gives_a_known_secret_and_the_same_manifest(language, seed):
    draw, steps = random.Random(seed), JINJA_STEPS if language == "jinja2" else GO_STEPS
    starts = ["pw", "randomString(20)"] if language == "jinja2" else [".pw", "randomString 20"]
    for last in steps:
        chain = draw.choice(starts)
        for step in [*draw.choices(steps, k=draw.randrange(4)), last]:
            chain = step.replace("X", f"({chain})")
        start = MACROS if language == "jinja2" else ""
        host = "it.host | upper" if language == "jinja2" else ".it.host | upper"
        document, scrub = render(language, f'{start}\nmade: |-\n  .{{{{ {chain} }}}}\nhost: "{{{{ {host} }}}}"')

        assert holds_secret(document["made"]), chain
        assert not holds_secret(document["host"]), chain
        made = plain(document["made"]).removeprefix(".")
        told = scrub(f"refused {made} at DB.EXAMPLE.COM")
        assert made.strip() not in told and PASSWORD not in told, chain
        assert told.endswith(" at DB.EXAMPLE.COM"), chain


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("jinja2", '{{ {"a": pw, "b": it.host} | toYaml }}'),
        ("jinja2", '{{ {"a": pw, "b": it.host} | toJson }}'),
        ("jinja2", "{% set x %}a: {{ pw }}\nb: {{ it.host }}{% endset %}{{ x | trim | indent(0) }}"),
        ("jinja2", "a: {{ pin | int + 1 }}\nb: {{ it.host }}"),
        ("jinja2", "a: {{ -(pin | float) }}\nb: {{ [pw, it.host] | last }}"),
        ("jinja2", "a: {{ pw[0] }}\nb: {{ [{'k': it.host, 'p': pw}] | map(attribute='k') | join }}"),
        ("jinja2", "a: !!int {{ pin }}\nb: {{ it.host if pw else '' }}"),
        ("jinja2", "a: {{ (creds | fromJson).n }}\nb: {{ {'a': pw} | length }}"),
        ("jinja2", "a: {{ creds | raw }}\nb: {{ it.host }}"),
        ("jinja2", "a: { {{ pw }}: 1 }\nb: {{ pw | public }}"),
        ("jinja2", "a: {{ pw }}\nb: {{ public({'k': [pw | upper]}) | toJson }}"),
        ("jinja2", "a: |\n  {{ {'k': pw} | toYaml }}\nb:\n  {{ {'k': pw} | toYaml | public }}"),
        ("jinja2", "{{ {'a': pw} | combine({'b': it.host}, recursive=true) | toYaml }}"),
        ("jinja2", "a: {{ '10.0.0.0/8' | nthhost(pin) }}\nb: {{ '10.0.0.0/8' | nthhost(1) }}"),
        ("go", '{{ dict "a" .pw "b" .it.host | toYaml }}'),
        ("go", "a: {{ quote .pw }}\nb: {{ list .pw .it.host | last | quote }}"),
        ("go", "a: {{ atoi .pin | add 1 }}\nb: {{ ternary .pw .it.host false }}"),
        ("go", 'a: {{ (semver .pin).Major }}\nb: {{ get (dict "a" .pw "b" .it.host) "b" }}'),
        ("go", "a: {{ .pin }}\nb: {{ .it.host }}"),
        ("go", '{{ printf "a: %s\\nb: %s" .pw .it.host }}'),
        ("go", '{{ define "x" }}{{ . }}{{ end }}a: {{ template "x" .pw }}\nb: {{ template "x" .it.host }}'),
        ("go", 'a: {{ printf "%d" (fromJson .creds).n }}\nb: {{ index . "it" "host" }}'),
        ("go", 'a: {{ printf "%q" .pw }}\nb: {{ .pw | upper | public }}'),
        ("go", 'a: {{ split .pw "/" }}\nb: {{ .missing | public | default "x" }}'),
    ],
)
def test_only_the_value_that_derives_is_secret(language, source):
    document, _ = render(language, source, pin="482913", creds='{"n": 77123}')

    assert holds_secret(document["a"])
    assert not holds_secret(document["b"])


def test_rendering_that_fails_has_still_told_what_it_made():
    scrub = Scrubber()
    variables = {"pw": secret(PASSWORD, scrub.looked_up("password", PASSWORD))}
    with pytest.raises(TextError):
        engine("jinja2").compile("{{ pw | upper }}{{ nothing }}", {}).documents(Scope(variables, secrets=scrub))

    assert scrub(f"bad {PASSWORD.upper()}") == f"bad {REDACTED}"


def test_prose_hides_even_a_secret_too_short_to_recognize():
    scrub = Scrubber()
    variables = {"pw": secret("ab", scrub.looked_up("password", "YWI="))}
    template = engine("jinja2").compile("about {{ pw }}, {{ pw | public }}", {})

    assert template.text(Scope(variables, secrets=scrub)).value == f"about {REDACTED}, ab"


def test_short_secret_is_found_as_a_word_and_not_inside_one():
    scrub = Scrubber()
    scrub.looked_up("pin", "NDgyMQ==")
    scrub.looked_up("password", "c3dvcmRmaXNo")

    assert scrub("pin 4821, port 48211, a%3Aswordfish") == f"pin {REDACTED}, port 48211, a%3A{REDACTED}"


def test_many_secrets_cost_no_more_for_each_text_and_too_many_leave_the_pass_blind():
    scrub, began = Scrubber(), time.process_time()
    source = "{% for _ in range(5000) %}- {{ randomString(16) | upper }}\n{% endfor %}"
    (drawn,) = engine("jinja2").compile(source, {}).documents(Scope({}, secrets=scrub)).value

    assert {scrub(f"bad {each}") for each in plain(drawn)} == {f"bad {REDACTED}"}
    assert time.process_time() - began < 5 and not scrub.blind
    for number in range(MAX_FORMS):
        scrub.drawn(f"draw-{number}")
    assert scrub.blind
