"""docs/limits.md gives the figures that the code has."""

import re
from datetime import timedelta
from pathlib import Path

from activities import guard as activity_guard
from activities import spacing
from cls_controller.api import config, errors, inventory, json_text
from cls_controller.api.settings import Settings
from cls_controller.api.written import parse_duration
from cls_controller.configs import compiling
from cls_controller.kube import client as kubernetes
from cls_controller.lookups.http import lookup
from cls_controller.lookups.sources import archives, tarballs
from cls_controller.lookups.sources import download as artifacts
from cls_controller.lookups.sources.archives import MIB
from cls_controller.lookups.ytt import program as ytt
from cls_controller.outcomes import phases
from cls_controller.preview import differences
from cls_controller.reconcile import conditions, context, placement, versions
from cls_controller.rules import paths
from cls_controller.store import requests
from cls_controller.subjects.backend import client as backend
from cls_controller.targets import guard
from cls_controller.targets.kubernetes import queries
from cls_controller.targets.maestro import client as maestro
from cls_controller.targets.maestro import encoding
from cls_controller.templates import limits
from cls_controller.templates.jinja import shapes
from clsctl import files
from starter import events, floor, pubsub, routing, schedule, ticks
from tests.limits.attempts import DEFAULTS
from tests.limits.attempts import config as compiled
from tests.limits.cases import LIMITS
from worker import main as worker
from workflows import pacing, reconcile, sweep

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "limits.md").read_text()
UNITS = {"": 1, "KiB": 1024, "MiB": MIB, "s": 1, "min": 60}


def tried(*names):
    """For a limit with no constant: the value at which it is tried, and so proved."""
    [value] = {LIMITS[name].value for name in names}
    return value


# By the start of a row's first cell.
FIGURES = {
    "Resources": [config.MAX_RESOURCES],
    "Fragments": [config.MAX_FRAGMENTS],
    "Lookups, status": [tried("lookups", "conditions", "rollout steps")],
    "Versions kept": [tried("kept versions")],
    "A name": [tried("name")],
    "A duration": [tried("duration")],
    "A rule's path": [paths.MAX_LENGTH],
    "One template": [limits.MAX_TOKENS],
    "All templates": [compiling.MAX_TOKENS],
    "Blocks": [limits.MAX_SYNTAX_DEPTH],
    "Problems": [errors.MAX_PROBLEMS],
    "A template, its output": [limits.MAX_TEXT],
    "Work.": [limits.MAX_STEPS, limits.CHARACTERS_PER_STEP],
    "Macros": [limits.MAX_CALL_DEPTH],
    "Nesting of a value": [limits.MAX_VALUE_DEPTH],
    "A YAML text": [limits.MAX_YAML_NODES, limits.MAX_YAML_TEXT],
    "`%TAG`": [limits.MAX_YAML_DIRECTIVES],
    "An integer": [limits.MAX_INTEGER_BITS],
    "Characters to strip": [limits.MAX_SEPARATOR],
    "A pattern": [shapes.MAX_PATTERN],
    "Objects of": [inventory.MAX_OBJECTS],
    "`statusFields`": [conditions.MAX_FIELDS],
    "One resource's raw": [conditions.MAX_STATUS],
    "A message": [phases.MAX_MESSAGE],
    "A condition's reason": [conditions.MAX_REASON],
    "A summary": [phases.MAX_SUMMARY],
    "The reason given": [requests.MAX_REASON],
    "Warnings": [context.MAX_WARNINGS],
    "Statuses kept": [versions.MAX_REMAINS],
    "A stored preview": [differences.MAX_LINES, differences.MAX_LINE],
    "A file given": [files.MAX_BYTES],
    "An event |": [events.MAX_BYTES],
    "An organization's": [tried("organization")],
    "An answer of the backend": [backend.MAX_ANSWER, backend.REQUEST_SECONDS],
    "Nesting of an answer": [json_text.MAX_DEPTH],
    "An HTTP lookup's answer": [DEFAULTS.lookup_max_bytes],
    "An HTTP lookup, with": [DEFAULTS.lookup_timeout],
    "An HTTP lookup's redirects": [lookup.MAX_REDIRECTS],
    "An HTTP lookup's header": [lookup.MAX_HEADER],
    "A Kubernetes lookup's": [queries.MAX_BYTES],
    "One request": [DEFAULTS.target_timeout, guard.OBJECTS_PER_TIMEOUT],
    "Operations at once": [DEFAULTS.target_concurrency],
    "A client with": [DEFAULTS.target_idle],
    "Watches": [DEFAULTS.max_watches],
    "A resource's manifests": [encoding.MAX_MANIFEST_BYTES],
    "Its whole bundle": [maestro.MAX_REQUEST_BYTES],
    "A bundle that": [DEFAULTS.maestro_agent_timeout],
    "An archive": [DEFAULTS.ytt_max_source_mib * MIB],
    "Its files": [DEFAULTS.ytt_max_files],
    "A path in it": [archives.MAX_DEPTH, archives.MAX_PATH, archives.MAX_NAME],
    "Extended attributes": [tarballs.MAX_RECORDS],
    "Its download": [artifacts.DOWNLOAD_SECONDS],
    "Processor time": [DEFAULTS.ytt_cpu_time],
    "A run by the clock": [ytt.PATIENCE],
    "Resident memory": [DEFAULTS.ytt_max_memory_mib * MIB],
    "Output of a run": [DEFAULTS.ytt_max_output_mib * MIB],
    "Runs at once": [DEFAULTS.ytt_concurrency],
    "An instance that stays": [parse_duration(compiled().spec.timeout)],
    "A request to the home": [kubernetes.REQUEST_SECONDS],
    "A step of a pass": [reconcile.LOCAL_LIMIT, reconcile.REGULAR_LIMIT],
    "An `apply` that runs": [placement.MAX_QUICK_OBJECTS, activity_guard.STALL_SECONDS, activity_guard.QUICK_SECONDS],
    "Retries of applying": [spacing.BURST, spacing.INTERVAL_SECONDS, spacing.LONGEST_SECONDS],
    "Checks of periodic": [ticks.CONCURRENCY, ticks.TURN_SECONDS],
    "One such check": [ticks.PROOF_SECONDS, ticks.REST_SECONDS],
    "Waiting runs": [worker.MAX_CACHED_RUNS],
    "One step of a sweep": [sweep.STEP_LIMIT],
    "A whole sweep": [schedule.TIME_LIMIT],
    "Wakes of one instance": [floor.BURST, floor.INTERVAL_SECONDS],
    "Wakes that one worker": [DEFAULTS.wake_rate],
    "Wakes that one starter": [floor.MAX_IN_FLIGHT],
    "Events held": [pubsub.MAX_OUTSTANDING],
    "Ids of accepted": [pubsub.MAX_REMEMBERED],
    "Events of one organization": [routing.LANE],
    "An event that cannot": [routing.HOLD_SECONDS],
    "A run's history": [pacing.MAX_HISTORY],
}


def figures_in(text):
    found = re.findall(r"\b(\d[\d,]*)(?: (KiB|MiB|s|min)\b)?", text)
    return [int(number.replace(",", "")) * UNITS[unit] for number, unit in found]


def test_each_row_has_the_figures_of_the_code():
    rows = re.findall(r"^\| (?!What \|)(.*)", PAGE, re.MULTILINE)
    stated = {next((start for start in FIGURES if row.startswith(start)), row): figures_in(row) for row in rows}
    assert len(stated) == len(rows)
    assert stated == {
        start: [each.total_seconds() if isinstance(each, timedelta) else each for each in figures]
        for start, figures in FIGURES.items()
    }


def test_each_setting_on_the_page_exists():
    named = set(re.findall(r"`([A-Z_]+)` \|$", PAGE, re.MULTILINE))
    assert named
    assert named <= {name.upper() for name in Settings.model_fields}
