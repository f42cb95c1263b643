import os
import re

import pytest

from tests.limits.capped import capped
from tests.limits.cases import BOMBS, LIMITS


def tried(cases):
    """`make fuzz` adds the costly ones."""
    return [name for name, case in cases.items() if os.environ.get("FUZZ") or not case.costly]


@pytest.fixture(scope="module")
def run():
    with capped() as run:
        yield run


@pytest.mark.parametrize("name", tried(LIMITS))
def test_it_works_at_the_limit_and_says_why_not_past_it(run, name):
    limit = LIMITS[name]
    assert run(name, limit.value - limit.margin) == {}

    [(how, words)] = run(name, limit.value + (limit.margin or 1)).items()
    assert how in ("refused", "cut"), words
    assert re.search(limit.says, words), words
    assert how == "cut" or "; " in words, f"no fix follows: {words}"


@pytest.mark.parametrize("name", tried(BOMBS))
def test_a_small_input_does_not_run_away(run, name):
    outcome = run(name)
    if says := BOMBS[name].says:
        assert re.search(says, outcome.get("refused", "")), outcome
    else:
        assert outcome == {}
