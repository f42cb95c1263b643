import json
from contextlib import suppress

import pytest
from hypothesis import strategies as st

from cls_controller.api.errors import InvalidConfig, SetupError, TextError
from cls_controller.configs.compiling import compile_config
from cls_controller.rules import Path
from cls_controller.templates import read_yaml, read_yaml_with_lines, write_yaml
from clsctl.files import read_items
from tests.fuzz.grammars import DAMAGED_YAML_TEXTS, SCALARS, VARIABLES, YAML_TEXTS
from tests.fuzz.kit import form, fuzzed, joined, mutated, one_of, spliced


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "input.yaml"


@fuzzed(150, text=YAML_TEXTS | DAMAGED_YAML_TEXTS)
def test_what_is_read_is_json_and_survives_writing(text):
    try:
        documents = read_yaml(text)
    except TextError:
        return
    assert read_yaml(write_yaml(documents)) == documents
    assert read_yaml(json.dumps(documents, allow_nan=False)) == [documents]
    with suppress(TextError):
        assert [document for document, _ in read_yaml_with_lines(text)] == documents


@fuzzed(150, text=SCALARS)
def test_a_string_that_looks_like_another_scalar_stays_a_string(text):
    assert read_yaml(write_yaml([{text: [text]}])) == [{text: [text]}]


ENCODED = st.builds(
    str.encode, form("kind: List\n@", YAML_TEXTS), one_of("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")
)


@fuzzed(50, data=spliced(ENCODED, st.binary(max_size=2)))
def test_a_file_is_read_or_refused_with_its_name(file, data):
    file.write_bytes(data)
    try:
        read_items(str(file))
    except SetupError as error:
        assert str(error).startswith(f"{file}:")


@pytest.mark.parametrize("first", ["[a, b, c]", "{a: b}"])
def test_a_lists_items_may_be_replaced_by_a_merge(file, first):
    file.write_text(f"kind: List\nitems: {first}\n<<: {{items: [z]}}")
    assert [each.body for each in read_items(str(file))] == ["z"]


RULE = {"field": "a[0].b", "operator": "in", "value": [1]}
SPEC = {
    "name": "a",
    "timeout": "1m",
    "trigger": {"type": "kubernetes", "apiVersion": "v1", "kind": "Pod"},
    "fragments": {"f": "{{ . }}"},
    "targets": {"far": {"type": "maestro", "maestroConfig": {"endpoint": "m:1", "consumer": "c"}}},
    "lookups": [{"name": "l", "http": {"url": "https://example.test", "headers": {"a": "b"}, "cacheFor": "1m"}}],
    "preconditions": [RULE],
    "resources": [{"name": "r", "template": "a", "dependsOn": [], "resourceManagement": {"ignoreFields": ["a"]}}],
    "rollout": {"steps": [1, "10%"], "bake": "1s"},
}


def test_the_spec_to_be_damaged_is_valid():
    assert [each.name for each in compile_config(SPEC).resources] == ["r"]


@fuzzed(80, spec=mutated(SPEC))
def test_a_damaged_spec_compiles_or_names_a_field(spec):
    try:
        compile_config(spec)
    except InvalidConfig as error:
        assert error.problems
        assert all(problem.field.startswith("spec") for problem in error.problems)


FILTER = joined(
    one_of(
        *("@", "@.k", "@[0]", "$", "#", "_", "==", "<", "&&", "!", " in ", " contains ", "=~", "(", ")", ",", "*", "|"),
        *(
            "1",
            "1e999",
            "'v'",
            "'\\u'",
            "null",
            "[1]",
            "/(/",
            "length(@)",
            "count(@)",
            "value(@.*)",
            "typeof(@)",
            "1:2:0",
            "~",
        ),
    ),
    5,
    least=1,
)


@fuzzed(120, text=form("@[?@]@", one_of("l", "m", "s"), FILTER, one_of("", ".z", "[-1]", "[*]")))
def test_a_path_finds_values_or_is_refused_when_compiled(text):
    try:
        path = Path(text)
    except TextError:
        return
    json.dumps(path.find(VARIABLES))


@pytest.mark.parametrize(
    ("text", "found"), [("l[?@ contains 3.25]", [[3.25]]), ("m[?@ == 'v', ~]", ["v"]), ("l[?count(@) > 1]", [])]
)
def test_a_filter_passes_over_what_it_cannot_compare_or_place(text, found):
    assert Path(text).find(VARIABLES) == found


def test_a_filter_cannot_ask_for_a_type():
    with pytest.raises(TextError, match="filter cannot be read"):
        Path("l[?typeof(@) == 'string']")
