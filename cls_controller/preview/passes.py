"""Running the step that a pass is at."""

from collections.abc import Awaitable, Callable

from cls_controller.api.errors import ControllerError
from cls_controller.api.instance import Phase
from cls_controller.api.passes import Pass, StepName
from cls_controller.outcomes.phases import outcome_of
from cls_controller.preview.observe_mode import preview
from cls_controller.reconcile.apply import apply
from cls_controller.reconcile.cancel import cancel
from cls_controller.reconcile.cleanup import cleanup
from cls_controller.reconcile.evaluate import evaluate
from cls_controller.reconcile.observe import observe
from cls_controller.reconcile.render import render
from cls_controller.reconcile.report import report
from cls_controller.reconcile.runtime import Runtime

STEPS: dict[StepName, Callable[[Runtime, Pass], Awaitable[Pass]]] = {
    "evaluate": evaluate,
    "render": render,
    "apply": apply,
    "observe": observe,
    "report": report,
    "cleanup": cleanup,
    "preview": preview,
    "cancel": cancel,
}


async def run_step(runtime: Runtime, step: StepName, state: Pass) -> Pass:
    try:
        return await STEPS[step](runtime, state)
    except ControllerError as error:
        return interrupted(state, error)


def interrupted(state: Pass, error: ControllerError) -> Pass:
    """The step could not even record its failure, so whatever that was, the run must go on."""
    return state.then(None, outcome=outcome_of(error).model_copy(update={"phase": Phase.RETRYING}))
