"""Running `helm template` in the sandbox. Every call blocks."""

import json
import re
import time
from pathlib import Path, PurePosixPath

from prometheus_client import Counter

from cls_controller.api.base import Json, dig
from cls_controller.api.charts import field_problem
from cls_controller.api.errors import PermanentError, TextError
from cls_controller.api.inventory import ObjectKey, key_of
from cls_controller.api.json_text import texts_in
from cls_controller.api.reasons import Reason
from cls_controller.lookups.helm.charts import Chart
from cls_controller.lookups.sources.sandbox import Sandbox, Tool
from cls_controller.lookups.sources.secrets import derived_texts, safe_error
from cls_controller.objects.drawn.fields import overlaid
from cls_controller.objects.kinds import apis_defined_by
from cls_controller.objects.manifests import CRD, as_manifests, kind_of
from cls_controller.templates import read_yaml
from cls_controller.templates.secret_values import holds_secret

RUNS = Counter("cls_helm_runs", "Runs of the helm program.")
_FOLDER = PurePosixPath("chart")
_TESTS = {"test", "test-success", "test-failure"}
_CHECKSUM = re.compile(r"[0-9a-f]{40,}")
_ENDLESS = ("a template of the chart calls itself without end", "correct the chart", Reason.HELM_LIMIT_EXCEEDED)
_FAILURES = {
    "values don't meet the specifications of the schema": (
        "the values do not meet the chart's schema",
        "correct `values`",
        Reason.INVALID_VALUES,
    ),
    "rendering template has a nested reference name": _ENDLESS,
    "exceeded maximum template depth": _ENDLESS,
    "goroutine stack exceeds": _ENDLESS,
    "missing in charts/ directory": (
        "the chart lacks its dependencies",
        "run `helm dependency build` before packing it",
        Reason.INVALID_CHART,
    ),
    "chart requires kubeVersion": (
        "the chart is not for the target's version of Kubernetes",
        "choose another version of the chart",
        Reason.HELM_FAILED,
    ),
}


def check_request(request: Json) -> None:
    for path, text in texts_in(request):
        if wrong := field_problem(path, text):
            raise TextError(f"helm.{'.'.join(map(str, path))} {wrong[0]}", fix=wrong[1])


class Helm(Sandbox):
    tool = Tool("helm", "install Helm 4", Reason.HELM_UNAVAILABLE, Reason.HELM_KILLED, Reason.HELM_LIMIT_EXCEEDED)

    def answer(self, chart: Chart, request: Json) -> Json:
        """The `documents`, and by position the `others`: those that a later run may render differently."""
        values = request.get("values") or {}
        has_secrets = holds_secret(values)
        # Their words are no secret, and the chart's files do not have them.
        given = {"values": values, "release": [request["releaseName"], request["namespace"], "Helm"]}
        try:
            with self.unpacked({_FOLDER / name: content for name, content in chart.files.items()}) as folder:
                output, documents, second = self._twice(chart, folder, request)
        except PermanentError as error:
            error.detail = safe_error(error.detail, chart.files, given) if has_secrets else error.detail
            raise
        if [each["kind"] for each in documents] != [each["kind"] for each in second]:
            problem = "the chart renders other objects each time"
            raise PermanentError(problem, fix="give what it chooses at random in `values`", reason=Reason.INVALID_CHART)
        second = overlaid(documents, dict(enumerate(second)))
        dated = _dated(documents) if chart.reads_clock else set()
        return {
            "documents": documents,
            "others": {str(at): each for at, each in enumerate(second) if each != documents[at] or at in dated},
            "warnings": chart.warnings,
            "derived": derived_texts(output, chart.files, given) if has_secrets else [],
        }

    def _twice(self, chart: Chart, folder: Path, request: Json) -> tuple[str, list[Json], list[Json]]:
        apis = set(request.get("apis", ()))
        documents = _documents(output := self._template(folder, request, apis))
        # `helm install` creates crds/ before it asks for the APIs. Without this, a second pass would differ too.
        if chart.reads_apis and (own := apis_defined_by(documents) - apis):
            apis |= own
            documents = _documents(output := self._template(folder, request, apis))
        if request.get("anew"):
            return output, documents, documents
        if chart.reads_clock:
            # Most charts print the time in whole seconds.
            time.sleep(1 - time.time() % 1)
        again = self._template(folder, request, apis)
        return output, documents, documents if again == output else _documents(again)

    def _template(self, folder: Path, request: Json, apis: set[str]) -> str:
        values = request.get("values") or {}
        options = [
            "--include-crds",
            f"--namespace={request['namespace']}",
            *([f"--kube-version={request['kubeVersion']}"] if request.get("kubeVersion") else []),
            *(f"--api-versions={api}" for api in sorted(apis)),
            *(["--values=-"] if values else []),
        ]
        RUNS.inc()
        # Without HOME, helm seeks its plugins and settings in the working folder, where the chart can put nothing.
        return self.run(["template", *options, "--", request["releaseName"], f"./{_FOLDER}"], folder, values)

    def failure(self, stderr: str) -> PermanentError:
        before, mark, after = stderr.partition("Error: ")
        detail = (after if mark else before).replace("Use --debug flag to render out invalid YAML", "").strip()
        usual = ("helm failed", "correct `values` or the chart", Reason.HELM_FAILED)
        problem, fix, reason = next((told for words, told in _FAILURES.items() if words in stderr), usual)
        if reason == Reason.INVALID_VALUES:
            detail = detail.partition("\n")[2]
        return PermanentError(
            problem, fix=fix, reason=reason, detail="" if (problem, fix, reason) == _ENDLESS else detail
        )


def _dated(documents: list[Json]) -> set[int]:
    """Those that may print the day or the minute, which two runs share, and those that may hold a checksum of them."""
    texts = {index: json.dumps(each) for index, each in enumerate(documents) if kind_of(each) != CRD}
    today = re.compile(time.strftime("%Y|%y%m%d", time.gmtime()))
    dated = {index for index, text in texts.items() if today.search(_CHECKSUM.sub("", text))}
    return dated and dated | {index for index, text in texts.items() if _CHECKSUM.search(text)}


def _documents(output: str) -> list[Json]:
    """Without repeats, and without tests: those never run, and a random name in one would be kept and warned of."""
    try:
        manifests = as_manifests(read_yaml(output))
    except TextError as error:
        raise PermanentError(f"in helm's output, {error}", reason=Reason.HELM_FAILED) from None
    kept: list[Json] = []
    first: dict[ObjectKey, Json] = {}
    for each in (each for each in manifests if not _events(each) <= _TESTS):
        twin = first.setdefault(key_of(each), each)
        # Helm passes over a CRD that exists, so charts do repeat them.
        if twin is each or not (kind_of(each) == CRD or twin == each):
            kept.append(each)
    return kept


def _events(manifest: Json) -> set[str]:
    return {each.strip().lower() for each in str(dig(manifest, "metadata", "annotations", "helm.sh/hook")).split(",")}
