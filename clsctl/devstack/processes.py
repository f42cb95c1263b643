"""Child processes that log to a file and never outlive us, and ports for them to listen on."""

import contextlib
import errno
import functools
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from cls_controller.api.errors import SetupError

LOOPBACK = "127.0.0.1"

# The guard leads the child's process group and reads a pipe that only we hold. However we die, the pipe
# closes and it kills the group. PR_SET_PDEATHSIG would be Linux only, miss grandchildren, and fire when
# the starting thread ends. While the guard is ours, the group's id cannot pass to a stranger either.
_GUARD = ("/bin/sh", "-c", "trap '' TERM INT HUP; read _; kill -s KILL 0")
_BASIC_VARIABLES = ("PATH", "HOME", "TMPDIR", "JAVA_HOME")


class Process:
    """One program. `env` is laid over our environment, or over a bare one with `inherit_env=False`."""

    def __init__(
        self,
        name: str,
        argv: Sequence[str | Path],
        *,
        log: Path,
        env: Mapping[str, str] | None = None,
        inherit_env: bool = True,
        ready: Callable[[], object] | None = None,
    ) -> None:
        self.name = name
        self.argv = [str(argument) for argument in argv]
        self.log = log
        self._env = _environment(env or {}, inherit_env)
        self._ready = ready
        self._child: subprocess.Popen[bytes] | None = None
        self._guard: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        if self._child is None:
            raise RuntimeError(f"{self.name} was never started")
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self) -> Self:
        """Returns once `ready` holds or, without one, once the program has survived a moment."""
        if self.running:
            return self
        self.kill()
        try:
            self._spawn()
            moment_over = time.monotonic() + 0.2
            self.wait_until(self._ready or (lambda: time.monotonic() > moment_over))
        except BaseException:
            self.kill()
            raise
        return self

    def wait_until(self, ready: Callable[[], object], *, timeout: float = 90) -> None:
        """Polls `ready`, giving up with the log's last line if the program dies or time runs out."""
        deadline = time.monotonic() + timeout
        while self.running:
            if ready():
                return
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {timeout:g} s")
            time.sleep(0.05)
        raise self._failure(f"exited with code {self._child and self._child.returncode}")

    def stop(self, *, timeout: float = 10) -> int | None:
        """SIGTERM, then SIGKILL after `timeout`. Returns the exit code, or None if it never started."""
        try:
            if self._child is not None and self.running:
                self._signal_group(signal.SIGTERM)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._child.wait(timeout)
        finally:
            code = self.kill()
        return code

    def kill(self) -> int | None:
        """SIGKILL for the program and whatever it started."""
        if self._guard is not None:
            self._signal_group(signal.SIGKILL)
            self._guard.communicate()
            self._guard = None
        if self._child is None:
            return None
        self._child.kill()  # In case it left the group.
        return self._child.wait()

    def _spawn(self) -> None:
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            with self.log.open("ab") as log:
                self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, stdout=log, stderr=log, process_group=0)
                self._child = subprocess.Popen(
                    self.argv,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=self._env,
                    process_group=self._guard.pid,
                )
        except OSError as error:
            problem = f"cannot start {self.name} ({error.strerror})"
            raise SetupError(problem, fix=f"check {error.filename or self.argv[0]}") from error

    def _signal_group(self, number: signal.Signals) -> None:
        if self._guard is not None:
            # macOS refuses to signal a group in which all have exited.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, number)

    def _failure(self, what: str) -> SetupError:
        lines = self.log.read_text(errors="replace").strip().splitlines()
        last = lines[-1].strip()[:300] if lines else "no output"
        return SetupError(f"{self.name} {what} ({last})", fix=f"see {self.log}")


def _environment(extra: Mapping[str, str], inherit: bool) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if inherit or name in _BASIC_VARIABLES}
    env.update(extra)
    return env | loopback_exemption(env)


def loopback_exemption(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that keep loopback traffic away from whatever proxy `env` names."""
    exempt = env.get("no_proxy") or env.get("NO_PROXY")
    if exempt != "*":
        exempt = ",".join(filter(None, (exempt, LOOPBACK, "localhost")))
    return {"no_proxy": exempt, "NO_PROXY": exempt}


# Below the range from which kernels number outgoing connections, so that none takes the port of a
# service that is stopped for a while.
_PORTS = range(20000, 32000)
_handed_out: set[int] = set()


def free_port() -> int:
    """A loopback port that no other caller gets, in any process of this user, while this one lives."""
    import fcntl  # Not on Windows, where importing this module must still work.

    for port in random.SystemRandom().sample(_PORTS, 1000):
        if port in _handed_out:
            continue
        _handed_out.add(port)
        try:
            fcntl.lockf(_claims_file(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            with socket.socket() as probe:
                probe.bind((LOOPBACK, port))
        except OSError as error:
            if error.errno not in (errno.EAGAIN, errno.EACCES, errno.EADDRINUSE):
                raise
        else:
            return port
    raise SetupError(f"found no free port from {_PORTS[0]} to {_PORTS[-1]}", fix="stop some local servers")


@functools.cache
def _claims_file() -> int:
    """Byte N of this file is locked by whoever holds port N."""
    path = Path(tempfile.gettempdir()) / f"clsctl-ports-{os.getuid()}.lock"
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
