"""A step is limited by stalling, and not by its length."""

import asyncio
from dataclasses import replace
from datetime import timedelta

from temporalio.testing import ActivityEnvironment

from activities.guard import IDLE_LIMIT, guarded
from cls_controller.api.errors import ControllerError
from cls_controller.wire.calls import announce
from tests.limits.waits import on_a_jumping_clock
from workflows.reconcile import REGULAR_LIMIT


@on_a_jumping_clock
async def ending_of(calls, apart):
    async def step():
        async with guarded(IDLE_LIMIT):
            for _ in range(calls):
                announce("PATCH")
                await asyncio.sleep(apart.total_seconds())

    worker = ActivityEnvironment()
    worker.info = replace(worker.info, start_to_close_timeout=REGULAR_LIMIT)
    try:
        await worker.run(step)
    except ControllerError as error:
        return error.reason
    return "done"


def test_step_goes_on_while_it_makes_calls():
    assert ending_of(30, timedelta(minutes=1)) == "done"
    assert ending_of(1, timedelta(minutes=3)) == ending_of(70, timedelta(minutes=1)) == "StepTimeout"
