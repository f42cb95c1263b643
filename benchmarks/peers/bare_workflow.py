"""The limit's workflow: our five steps as local activities, until the Gate is ready."""

from datetime import timedelta
from typing import Any

from temporalio import workflow

STEPS = ("evaluate", "render", "apply", "observe", "report")


@workflow.defn
class Bare:
    def __init__(self) -> None:
        self._woken = False

    @workflow.run
    async def run(self, state: dict[str, Any]) -> None:
        while not state.get("ready"):
            await workflow.wait_condition(lambda: self._woken)
            self._woken = False
            for step in STEPS:
                state = await workflow.execute_local_activity(step, state, start_to_close_timeout=timedelta(seconds=30))

    @workflow.signal
    def reconcile(self) -> None:
        self._woken = True
