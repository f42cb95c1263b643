"""`validate` and `render`."""

import io
import json
import sys
from pathlib import Path

import pytest

from cls_controller.templates import read_yaml

CONFIG = """\
apiVersion: cls.redhat.com/v1alpha1
kind: ControllerConfig
metadata:
  name: dns
spec:
  name: dns
  preconditions:
    - field: spec.infraID
      operator: exists
  resources:
    - name: settings
      template: |
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: {{ cluster.name }}
        data:
          infra: {{ cluster.spec.infraID }}
"""
CLUSTER = {"id": "6f1c2a9e-3b7d-4e58-9a10-c4d2e8f7b601", "name": "alpha", "generation": 1, "spec": {"infraID": "café"}}
RENDERED = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "alpha"}, "data": {"infra": "café"}}]
RENDER = ("render", "c.yaml", "--cluster", "cluster.json", "-o", "json")


def save(config=CONFIG, encoding="utf-8", newline="\n"):
    Path("c.yaml").write_text(config, encoding, newline=newline)
    Path("cluster.json").write_text(json.dumps(CLUSTER, indent=1, ensure_ascii=False), encoding, newline=newline)


def test_valid_config_is_named_with_its_engine_and_trigger(clsctl):
    save()
    assert clsctl("validate", "c.yaml") == (0, "c.yaml: dns is valid (jinja2, for each cluster)\n", "")


@pytest.mark.parametrize(
    ("right", "wrong", "start", "fix"),
    [
        ("preconditions", "precondition", "7: spec.precondition: there is no such", "did you mean preconditions?"),
        ("exists", "equals", "9: spec.preconditions[0].operator: cannot be 'equals'", "use 'eq', 'ne'"),
        ("exists", "eq", "8: spec.preconditions[0]: has nothing to compare", "add a value"),
        ("field: spec.", "field: spec..", "8: spec.preconditions[0].field:", "write it like"),
        ("infraID }}", "infraID }", "18: spec.resources[0].template:", "Jinja2 syntax"),
        ("infraID }}", "infraID | lowr }}", "18: spec.resources[0].template:", "lower"),
        ("{{ cluster.", "{{ if .cluster.", "18: spec.resources[0].template:", "add {{ end }}"),
        (
            "      template",
            "      dependsOn: [setting]\n      template",
            "12: spec.resources[0].dependsOn:",
            "settings?",
        ),
        ("  name: dns\n  pre", "  name: dns\n  timeout: 5\n  pre", "7: spec.timeout:", "such as 90s"),
        ("  name: dns\n  pre", "  name: dns\n  rollout: {bake: 5}\n  pre", "7: spec.rollout.bake: is not a", "90s"),
        ("  name: dns\n  pre", "\tname: dns\n  pre", "6:", "spaces"),
        ("apiVersion: cls", "```yaml\napiVersion: cls", "1:", "Markdown fence"),
        ("apiVersion: cls", "apiVersion:\xa0cls", "2:", "no-break space"),
        ("v1alpha1", "v1", "1: apiVersion:", "must be cls.redhat.com/v1alpha1"),
    ],
)
def test_problem_is_told_with_file_line_field_and_fix(clsctl, right, wrong, start, fix):
    save(CONFIG.replace(right, wrong))
    code, out, err = clsctl("validate", "c.yaml")
    assert (code, out) == (1, "")
    assert err.startswith(f"c.yaml:{start}"), err
    assert fix in err.removeprefix(f"c.yaml:{start}")


def test_template_in_json_is_placed_by_the_line_of_the_file_and_by_its_own(clsctl):
    text = json.dumps(read_yaml(CONFIG.replace("infraID }}", "infraID }"))[0], indent=1)
    save(text)
    line = text[: text.index('"template"')].count("\n") + 1
    assert clsctl("validate", "c.yaml")[2].startswith(f"c.yaml:{line}: spec.resources[0].template, line 6: ")


def test_every_file_is_checked_although_one_is_missing(clsctl):
    save("kind: Service\n---\n" + CONFIG)
    code, out, err = clsctl("validate", "nowhere.yaml", "c.yaml")
    assert (code, err) == (1, "nowhere.yaml: no such file or directory; check the path\n")
    assert "dns is valid" in out


def test_alias_bomb_stops_at_a_stated_limit(clsctl):
    save("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)))
    code, _, err = clsctl("validate", "c.yaml")
    assert code == 1
    assert "limit of 150,000" in err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_render_alike_however_they_were_saved(clsctl, encoding, newline):
    save(encoding=encoding, newline=newline)
    code, out, err = clsctl(*RENDER)
    assert (code, json.loads(out), err) == (0, RENDERED, "")


def test_yaml_is_printed_as_utf8_in_any_locale(clsctl):
    save()
    stream = io.TextIOWrapper(io.BytesIO(), "ascii")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        assert clsctl("render", "c.yaml", "--cluster", "cluster.json")[0] == 0
    assert read_yaml(stream.buffer.getvalue().decode()) == RENDERED


def test_legacy_encoding_is_refused_and_not_guessed(clsctl):
    save(encoding="cp1252")
    assert clsctl(*RENDER) == (
        1,
        "",
        "clsctl: cluster.json:6: the text is neither UTF-8 nor UTF-16; save it as UTF-8\n",
    )


def test_render_places_a_missing_key_in_the_file(clsctl):
    save(CONFIG.replace("infraID }}", "infraId }}"))
    code, out, err = clsctl(*RENDER)
    assert (code, out) == (1, "")
    assert err.startswith("clsctl: c.yaml:18: spec.resources[0].template: ")
    assert "cluster.spec.infraId" in err


def test_render_needs_only_the_templates(clsctl):
    save(CONFIG + "      target: hub\n  mode: watch\n  targets: {hub: {secretRef: {name: hub}}}\n")
    assert clsctl("validate", "c.yaml")[0] == 1
    assert json.loads(clsctl(*RENDER)[1]) == RENDERED


def test_render_names_the_file_that_is_not_a_backend_answer(clsctl):
    save()
    code, _, err = clsctl(*RENDER, "--statuses", "cluster.json")
    assert code == 1
    assert err.startswith("clsctl: cluster.json: ")
    assert "GET /clusters/{id}/status" in err


def test_production_config_renders_its_expected_objects(clsctl, shared, monkeypatch):
    monkeypatch.chdir(shared / "vectors" / "nodepool")
    command = "render controllerconfig.yaml --cluster cluster.json --nodepool nodepool.json -o json"
    assert clsctl(*command.split(), "--statuses", "statuses.json") == (0, Path("expected.json").read_text(), "")

    code, _, err = clsctl(*command.split())
    assert code == 1
    assert "--statuses" in err
