"""The check behind every figure must fail on any wrong result."""

import copy

import pytest

from benchmarks import job
from benchmarks.checking import BenchmarkError, check

WAITING, READY = job.Subject("one", "4.19.1"), job.Subject("two", "4.19.2")
WANTED = {WAITING: False, READY: True}
TOKENS = {"one": "dG9rZW4tb2Ytb25l", "two": "dG9rZW4tb2YtdHdv"}


@pytest.fixture
def live():
    """By kind and name, with what an API server and a controller would add."""
    found = {}
    for subject in WANTED:
        for body in map(copy.deepcopy, job.objects(subject.name, subject.version)):
            body["metadata"]["labels"]["cluster-id"] = subject.id
            found[body["kind"], subject.name] = body
        del found["Secret", subject.name]["stringData"]
        found["Secret", subject.name]["data"] = {"token": TOKENS[subject.name]}
        found["Service", subject.name]["spec"]["ports"][0]["protocol"] = "TCP"
    return found


@pytest.fixture
def reports():
    return {each.name: {"observed_generation": 1, "conditions": job.conditions(WANTED[each])} for each in WANTED}


def test_a_right_result_passes(live, reports):
    check(WANTED, list(live.values()), reports)


@pytest.mark.parametrize("kind", job.PLURALS)
def test_a_missing_object_fails(live, reports, kind):
    del live[kind, "two"]
    with pytest.raises(BenchmarkError, match=f"the {kind} two is missing"):
        check(WANTED, list(live.values()), reports)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("ConfigMap", {"data": {"cluster": "one", "version": "4.19.2"}}),
        ("Secret", {"data": {"token": TOKENS["two"]}}),
        ("ServiceAccount", {"automountServiceAccountToken": None}),
        ("Service", {"spec": {"clusterIP": "None", "ports": []}}),
        ("Gate", {"spec": None}),
    ],
)
def test_wrong_content_fails(live, reports, kind, change):
    live[kind, "one"] |= change
    with pytest.raises(BenchmarkError, match=f"the {kind} one has other content"):
        check(WANTED, list(live.values()), reports)


def test_an_object_of_no_subject_fails(live, reports):
    with pytest.raises(BenchmarkError, match="the ConfigMap three belongs to no subject"):
        check(WANTED, [*live.values(), job.objects("three", "1")[0]], reports)


@pytest.mark.parametrize(
    ("name", "change", "problem"),
    [
        ("one", None, "one has no report"),
        ("one", {"observed_generation": 0}, "another generation"),
        ("one", {"last_error": {"errorCode": "Timeout"}}, "not reported as Applied"),
        ("one", {"conditions": job.conditions(False)[1:]}, "not reported as Applied"),
        ("one", {"conditions": job.conditions(False)[:1]}, "Available=False"),
        ("one", {"conditions": job.conditions(True)}, "Available=False"),
        ("two", {"conditions": job.conditions(False)}, "Available=True"),
    ],
)
def test_a_wrong_report_fails(live, reports, name, change, problem):
    reports[name] = change and reports[name] | change
    with pytest.raises(BenchmarkError, match=problem):
        check(WANTED, list(live.values()), reports)
