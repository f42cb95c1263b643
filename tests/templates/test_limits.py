import pytest

from cls_controller.api.errors import TextError
from cls_controller.api.templating import Scope
from cls_controller.templates import engine

GROW = "{%% set n = namespace(x=%s) %%}{%% for _ in range(90) %%}{%% set n.x = %s %%}{%% endfor %%}"
GO = [
    "{{ range 99999 }}{{ range 99999 }}{{ end }}{{ end }}",
    '{{ $s := "x" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}',
    '{{ $s := "x" }}{{ range 99 }}{{ $s = base64encode $s }}{{ end }}',
    '{{ printf "%999999999d" 1 }}',
    '{{ printf "%.*f" 999999999 1.5 }}',
    '{{ replace "" .big .big }}',
    '{{ indent 999999999 "x" }}',
    '{{ repeat 999999999 "x" }}',
    "{{ until 999999999999 }}",
    "{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}",
    '{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ printf "%T" $l }}',
    '{{ $m := dict }}{{ range 50 }}{{ $m = dict "a" $m "b" $m }}{{ end }}{{ merge $m $m | len }}',
    '{{ regexReplaceAll "x*y|x" .big "" }}',
    '{{ regexReplaceAll ".+" .big "$0$0$0$0$0" }}',
    '{{ repeat 999999 "- a\\n" | fromYaml }}',
    "{{ randomString 999999999 }}",
    "{{ range 9 }}{{ $.big }}{{ end }}",
    '{{ template "again" }}',
    "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
    "{{ if 1 }}" * 5000,
]
JINJA = [
    "{% set l = range(9999) %}{% for a in l %}{% for b in l if false %}{% endfor %}{% endfor %}",
    "{{ range(10**12) | length }}",
    "{{ 'x' * 10**9 }}",
    "{{ [0] * 10**9 }}",
    "{{ 9 ** (9 ** 9) }}",
    GROW % ("3", "n.x * n.x"),
    GROW % ("'x'", "n.x ~ n.x"),
    GROW % ("[0]", "n.x + n.x"),
    GROW % ("0", "[n.x, n.x]") + "{{ n.x | toJson }}",
    GROW % ("0", "(n.x, n.x)") + "{{ {n.x: 1} | length }}",
    "{{ 'x' | center(10**9) }}",
    "{{ 'x'.zfill(10**9) }}",
    "{{ 'x' | indent(10**9) }}",
    "{{ '%999999999d' | format(1) }}",
    "{{ '{:999999999}'.format(1) }}",
    "{{ big | replace('x', big) }}",
    "{{ big | regex_replace('x*y|x', big) }}",
    GROW % ("{}", "{'a': n.x, 'b': n.x}") + "{{ n.x | combine(n.x, recursive=true) | length }}",
    "{{ range(9999) | join(big) }}",
    "{{ [1] | batch(10**9, 0) }}",
    "{% for _ in range(9) %}{{ big }}{% endfor %}",
    "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}",
    "{% include 'again' %}",
    "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
]
AGAIN = {"go": '{{ template "again" }}', "jinja2": "{% include 'again' %}"}
SCOPE = Scope({"big": "x" * 1_000_000})


@pytest.mark.parametrize(
    ("name", "source"), [("go", s) for s in GO] + [("jinja2", s) for s in JINJA], ids=lambda text: text[-60:]
)
def test_a_runaway_template_stops_at_a_limit(name, source):
    with pytest.raises(TextError, match="limit"):
        engine(name).compile(source, {"again": AGAIN[name]}).documents(SCOPE)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("go", "{{ range $i := 3000 }}- {name: n{{ $i }}}\n{{ end }}{{ range 3 }}- {{ $.big }}\n{{ end }}"),
        ("jinja2", "{% for i in range(3000) %}- {name: n{{ i }}}\n{% endfor %}" + "- {{ big }}\n" * 3),
    ],
)
def test_large_honest_output_fits(name, source):
    (items,) = engine(name).compile(source, {}).documents(SCOPE).value
    assert items == [{"name": f"n{i}"} for i in range(3000)] + [SCOPE.variables["big"]] * 3


def test_a_stopped_rendering_leaves_the_template_usable():
    template = engine("jinja2").compile("{{ 'x' * count }}", {})
    with pytest.raises(TextError):
        template.text(Scope({"count": 10**9}))
    assert template.text(Scope({"count": 2})).value == "xx"
