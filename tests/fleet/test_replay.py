"""Saved histories replay, so that a change cannot strand the runs that are open during an upgrade."""

import json
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.worker import Replayer
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from worker.main import WORKFLOWS

SAVED = sorted((Path(__file__).parent / "histories").glob("*.json"))


def load(path):
    saved = json.loads(path.read_text())
    return WorkflowHistory.from_json(saved["workflowId"], {"events": saved["events"]})


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
async def test_saved_history_replays(path):
    # Workers run without the sandbox, so this is where a clock or a random number in a workflow is caught.
    shared = SandboxRestrictions.default.with_passthrough_modules("cls_controller", "pydantic", "pydantic_core")
    sandbox = SandboxedWorkflowRunner(restrictions=shared)
    replayer = Replayer(workflows=WORKFLOWS, workflow_runner=sandbox, data_converter=pydantic_data_converter)
    await replayer.replay_workflow(load(path))


def test_every_workflow_has_a_saved_history():
    saved = {load(path).events[0].workflow_execution_started_event_attributes.workflow_type.name for path in SAVED}
    assert saved == {workflow.__name__.removesuffix("Workflow") for workflow in WORKFLOWS}
