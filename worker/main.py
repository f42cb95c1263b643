"""The Temporal worker."""

from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.fleet import fleet_activities
from activities.reconcile import pass_activities
from activities.waking import Waker
from cls_controller.steps.runtime import Runtime
from workflows.reconcile import Reconcile
from workflows.rollout import RolloutWorkflow
from workflows.sweep import SweepWorkflow

WORKFLOWS = [Reconcile, RolloutWorkflow, SweepWorkflow]
MAX_CACHED_RUNS = 300
"""A waiting run holds about 100 KiB, and its history is short enough to replay."""


def workflow_runner() -> SandboxedWorkflowRunner:
    """Our modules keep no state, and importing them again for every run would cost memory and time."""
    shared = ("cls_controller", "workflows", "pydantic", "pydantic_core")
    return SandboxedWorkflowRunner(restrictions=SandboxRestrictions.default.with_passthrough_modules(*shared))


def build_worker(client: Client, runtime: Runtime) -> Worker:
    return Worker(
        client,
        task_queue=runtime.settings.task_queue,
        workflows=WORKFLOWS,
        activities=[*pass_activities(runtime), *fleet_activities(runtime, Waker(client, runtime.settings))],
        workflow_runner=workflow_runner(),
        # Few slots leave a backlog on the server, where it is ordered fairly and other workers can take it.
        max_concurrent_workflow_tasks=16,
        max_concurrent_activities=100,
        max_cached_workflows=MAX_CACHED_RUNS,
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
        graceful_shutdown_timeout=timedelta(seconds=15),
    )
