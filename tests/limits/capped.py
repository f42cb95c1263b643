"""Runs each case in a fork of one warm process, under a cap on memory and on processor time.

The caps are guards, several times what a case needs. They end one whose cost has run away.
"""

import json
import os
import resource
import signal
import subprocess
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path

import psutil

from cls_controller.api.errors import ControllerError
from starter.events import BadEvent
from tests.limits.cases import BOMBS, LIMITS

MEMORY = 512 * 2**20
"""Beyond what the warm process has."""
CPU_SECONDS, CPU_SECONDS_IF_COSTLY = 10, 60


@contextmanager
def capped():
    """Gives a function from a case's name and size to its outcome."""
    # One arena, or each thread would reserve 64 MiB of the cap.
    environment = {**os.environ, "MALLOC_ARENA_MAX": "1"}
    command, pipe = [sys.executable, "-m", __name__], subprocess.PIPE
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], env=environment, stdin=pipe, stdout=pipe) as server:

        def run(name, size=None):
            server.stdin.write(json.dumps([name, size]).encode() + b"\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline())

        yield run


def _outcome(name, size):
    case = BOMBS[name] if size is None else LIMITS[name]
    seconds = CPU_SECONDS_IF_COSTLY if case.costly else CPU_SECONDS
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, resource.getrlimit(resource.RLIMIT_CPU)[1]))
    if case.caps_memory:
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + MEMORY,) * 2)
    try:
        cut = case.attempt() if size is None else case.attempt(size)
    except (ControllerError, BadEvent) as error:
        return {"refused": str(error)[-1000:]}
    except BaseException:
        return {"crashed": traceback.format_exc()[-2000:]}
    return {"cut": cut} if cut else {}


def _serve():
    # Whatever a case prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        if not (child := os.fork()):
            print(json.dumps(_outcome(*json.loads(line))), file=answers, flush=True)
            os._exit(0)
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            print(json.dumps({"crashed": signal.strsignal(-code) if code < 0 else code}), file=answers, flush=True)


if __name__ == "__main__":
    _serve()
