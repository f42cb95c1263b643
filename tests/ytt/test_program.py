"""The real ytt, as a subprocess."""

import json
from pathlib import PurePosixPath

import psutil
import pytest

from cls_controller.api.errors import PermanentError, TransientError
from cls_controller.lookups.ytt.program import Ytt
from cls_controller.templates import read_yaml

LOOP = "#@ for i in range(1000000000):\n#@ for j in range(1000000000):\n#@ i + j\n#@ end\n#@ end\n"
ECHO = '#@ load("@ytt:data", "data")\n#@ load("@ytt:json", "json")\n---\ngot: #@ json.encode(data.values)\n'


def render(text, values=None, *, cpu_seconds=20, memory_mib=512):
    return Ytt(cpu_seconds, memory_mib, output_mib=1).render({PurePosixPath("app.yaml"): text.encode()}, values or {})


def test_values_arrive_as_they_are(ytt):
    texts = ["no", "007", "1.10", "", "a: b\n---\nc", "#@ fail('x')", "(@= 1 @)", "é😀\x7f\x85\u2028\t", "x" * 200_000]
    values = {"texts": texts, "others": {"number": 2**53, "fraction": 0.5, "yes": True, "nothing": None}}
    assert json.loads(read_yaml(render(ECHO, values))[0]["got"]) == values


def test_pinned_build_knows_its_version(ytt):
    with pytest.raises(PermanentError) as raised:
        render('#@ load("@ytt:version", "version")\n#@ version.require_at_least("9.0.0")\n')
    assert "0.52.2" in raised.value.detail


def test_error_is_told_without_what_the_template_printed(ytt):
    with pytest.raises(PermanentError) as raised:
        render('#@ for i in range(20000):\n#@ print("chatter")\n#@ end\na: #@ 1 // 0\n')
    assert "app.yaml:4" in raised.value.detail
    assert "chatter" not in raised.value.detail


@pytest.mark.parametrize(
    ("text", "limits", "words"),
    [
        ("#@ def f(n):\n#@ return f(n + 1)\n#@ end\na: #@ f(0)\n", {"memory_mib": 64}, "64 MiB of memory"),
        (LOOP, {"cpu_seconds": 0.3}, "0.3s of processor time"),
        ('a: #@ "x" * 2000000\n', {}, "1 MiB of output"),
    ],
    ids=["recursion", "loop", "output"],
)
def test_limit_ends_the_run_and_leaves_nothing(ytt, scratch, monkeypatch, text, limits, words):
    # However busy the machine, it is the limit under test that is reached.
    monkeypatch.setattr("cls_controller.lookups.sources.sandbox.PATIENCE", 200)
    with pytest.raises(PermanentError, match=words):
        render(text, **limits)
    assert list(scratch.iterdir()) == []
    assert "ytt" not in [child.name() for child in psutil.Process().children()]


def stand_in(folder, monkeypatch, script):
    (folder / "ytt").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "ytt").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


def test_program_gets_no_environment_and_values_only_on_standard_input(tmp_path, monkeypatch):
    stand_in(tmp_path, monkeypatch, 'read -r given; echo "$*|${TOKEN-unset}|$given"')
    monkeypatch.setenv("TOKEN", "ours")
    assert render("", {"a": "b"}) == '-f . --data-values-file -|unset|{"a": "b"}\n'


def test_stalled_run_is_ended_and_may_be_tried_again(tmp_path, monkeypatch):
    stand_in(tmp_path, monkeypatch, "exec /bin/sleep 600")
    with pytest.raises(TransientError, match=r"did not finish within 0\.3s"):
        render("", cpu_seconds=0.1)


def test_missing_program_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(TransientError, match="the program ytt is not on PATH"):
        render("a: 1")
