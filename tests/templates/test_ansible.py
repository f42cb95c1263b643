"""Jinja2's filters under Ansible's names."""

import pytest

from cls_controller.api.errors import TextError
from cls_controller.api.templating import Scope
from cls_controller.templates import compile_expression, engine

VALUES = {"a": {"m": {"x": 1}, "l": [1, 2]}, "b": {"m": {"z": 2}, "l": [2, 3]}, "odd": "a\nb: [c"}


def value_of(expression):
    return engine("jinja2").compile(f"v: {{{{ ({expression}) | toJson }}}}", {}).documents(Scope(VALUES)).value[0]["v"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("a | combine(b)", VALUES["b"]),
        ("[a | combine(b, recursive=true), a]", [{"m": {"x": 1, "z": 2}, "l": [2, 3]}, VALUES["a"]]),
        ("([a, b] | combine(list_merge='append_rp')).l", [1, 2, 3]),
        ("(a | combine(b, list_merge='prepend')).l", [2, 3, 1, 2]),
        (r"'localhost:80' | regex_replace('^(?P<host>.+):(\\d+)$', '\\g<host>, \\2')", "localhost, 80"),
        ("'aAa' | regex_replace('a', 'é', ignorecase=true, count=2)", "ééa"),
        ("odd | regex_replace('^', '#', multiline=true)", "#a\n#b: [c"),
        ("['a1' | regex_search('[0-9]'), 'a' | regex_search('x')]", ["1", None]),
        (r"'db42' | regex_search('([a-z]+)([0-9]+)', '\\2', '\\1')", ["42", "db"]),
        ("'a=1 b=2' | regex_findall('(.)=(.)')", [["a", "1"], ["b", "2"]]),
        ("'a.b' | regex_escape", r"a\.b"),
        ("'a: [1]' | fromYaml", {"a": [1]}),
        ("['4.9', 'v4.16.1', '4.100'] | select('version', '4.16', '>=') | list", ["v4.16.1", "4.100"]),
        ("'1.0.0-rc.1' is version('1.0.0', 'lt', version_type='semver')", True),
        ("'192.168.0.0/16' | ipsubnet(20)", "16"),
        ("'192.168.0.0/16' | ipsubnet(20, 5)", "192.168.80.0/20"),
        ("'192.168.0.0/16' | ipsubnet(20, -1)", "192.168.240.0/20"),
        ("'192.168.144.5' | ipsubnet(20)", "192.168.144.0/20"),
        ("'192.168.144.5' | ipsubnet(18, 5)", "192.168.144.0/23"),
        ("'fd00::/8' | ipsubnet(120, -1)", "fdff:ffff:ffff:ffff:ffff:ffff:ffff:ff00/120"),
        ("'10.0.0.0/8' | nthhost(305)", "10.0.1.49"),
        ("'192.168.1.5' | ipmath(-10)", "192.168.0.251"),
        ("['10.0.0.9/24' | ipaddr('netmask'), '10.0.0.9/24' | ipaddr(1)]", ["255.255.255.0", "10.0.0.1/24"]),
        ("['0.0.0.0' | ipaddr, 'x' | ipaddr]", ["0.0.0.0", False]),
        ("'10.0.0.0/8' | network_in_network('10.1.0.0/16')", True),
    ],
)
def test_result(expression, expected):
    assert value_of(expression) == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("a | combine(odd)", "needs maps, not a string"),
        ("a | combine(c)", "c is missing"),
        (r"'a' | regex_replace('a', '\\1')", "the pattern does not have"),
        (r"'a' | regex_replace('(a)', '\1')", "write a group as"),
        ("odd is version('1', '>')", "a version is malformed"),
        ("'1' is version('1', '=>')", "no such operator"),
        ("'10.0.0.0/16' | ipsubnet(24, 256)", "no subnet of that number"),
        ("'10.0.0.0/16' | ipsubnet(8, 0)", "does not fit"),
        ("odd | nthhost(1)", "no IP address or network"),
    ],
)
def test_a_wrong_call_says_why(expression, message):
    with pytest.raises(TextError, match=message):
        value_of(expression)


def test_a_rule_compares_versions_and_takes_an_absent_one_for_null():
    rule = compile_expression("v is version('4.16', '>=')")
    assert [rule.evaluate(given) for given in ({"v": "4.17.1"}, {"v": "4.9"}, {})] == [True, False, None]
