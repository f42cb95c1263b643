"""Running one seed in a folder of its own, and telling how it went."""

import os
import shutil
import tempfile
import traceback
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import uvloop

from chaos.checker.world import Violation
from chaos.plan import Fault, Plan
from chaos.storm import Options, Result, run_storm

_SHOWN = 5
"""Violations of each claim."""


def run_seed(plan: Plan, options: Options) -> Result:
    """The folder stays only after a failure."""
    folder = Path(tempfile.mkdtemp(prefix=f"chaos-{plan.seed}-"))
    try:
        result = uvloop.run(run_storm(plan, folder, options))
    except KeyboardInterrupt:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    except Exception as error:
        (folder / "traceback.txt").write_text(traceback.format_exc())
        result = Result(Counter(), [Violation("the storm broke off", cause) for cause in _causes(error)], 0, 0)
    lines = [
        f"seed {plan.seed}: {'FAILED' if result.violations else 'passed'}; storm {result.storm_seconds:.0f} s, "
        f"healing {result.healing_seconds:.0f} s, CPU {sum(os.times()[:4]):.0f} s"
    ]
    for claim, count in Counter(violation.claim for violation in result.violations).items():
        lines += [f"  {violation}" for violation in result.violations if violation.claim == claim][:_SHOWN]
        lines += [f"  {claim}: {count - _SHOWN} more"] if count > _SHOWN else []
    if result.violations:
        lines.append(f"  logs and Temporal's database: {folder}")
    for path in list(folder.glob("*/etcd")) if result.violations else [folder]:
        shutil.rmtree(path, ignore_errors=True)
    print("\n".join(lines), flush=True)
    return result


def _causes(error: BaseException) -> list[str]:
    """Such as what it waited for."""
    if isinstance(error, BaseExceptionGroup):
        return [cause for each in error.exceptions for cause in _causes(each)]
    return [f"{type(error).__name__}: {error}"]


def hits_table(results: Sequence[Result]) -> str:
    rows = [f"{'Fault':<42}{'Hits':>7}{'Fewest in a seed':>19}"]
    for fault in Fault:
        hits = [result.hits[fault] for result in results]
        rows.append(f"{fault:<42}{sum(hits):>7}{min(hits):>19}")
    return "\n".join(rows)
