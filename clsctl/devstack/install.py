"""Installs the local stack's programs from conda-forge into a cache folder, once."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from cls_controller.api.errors import SetupError

CHANNEL = "conda-forge"
PACKAGES = (
    "temporalio-cli ==1.7.0",
    "kubernetes-server ==1.34.3",
    "kubernetes-client ==1.34.3",
    # The lowest match is taken: 3.4.16 where it was built, and the nearest on younger platforms.
    "etcd >=3.4.16,<4",
)
PROGRAMS = ("temporal", "etcd", "kube-apiserver", "kube-controller-manager", "kubectl")
HELM_VERSION = "4.2.0"
OTHER_PLATFORM_FIX = "use Linux on x86-64, in a virtual machine or WSL if need be"


def cache_folder() -> Path:
    if chosen := os.environ.get("CLSCTL_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "clsctl"


def tools_folder() -> Path:
    """Named for the pins, so checkouts with different ones can share a cache."""
    return cache_folder() / f"tools-{hashlib.sha256(' '.join(PACKAGES).encode()).hexdigest()[:8]}"


def ensure_tools() -> Path:
    """The folder that holds the programs. Only the first call needs the network."""
    return ensure_packages(tools_folder(), PACKAGES, PROGRAMS, "Temporal, etcd and Kubernetes")


def ensure_helm() -> Path:
    """The program. It has a folder to itself, which can go on PATH."""
    prefix, packages = cache_folder() / f"helm-{HELM_VERSION}", [f"kubernetes-helm =={HELM_VERSION}"]
    return ensure_packages(prefix, packages, ["helm"], f"helm {HELM_VERSION}") / "helm"


def ensure_stack() -> Path:
    """All that the local stack runs. Returns the folder of `ensure_tools`."""
    ensure_helm()
    return ensure_tools()


def ensure_packages(prefix: Path, packages: Sequence[str], programs: Sequence[str], title: str) -> Path:
    return ensure_installed(prefix, programs, title, lambda lock: _download(prefix, packages, lock))


def ensure_installed(prefix: Path, programs: Sequence[str], title: str, install: Callable[[int], None]) -> Path:
    """The `bin` folder under `prefix`. `install` hands its lock to any child, so nobody starts over while it writes."""
    if sys.platform == "win32":
        raise SetupError("the local stack does not run on Windows", fix=OTHER_PLATFORM_FIX)
    if not is_complete(prefix, programs):
        try:
            _install_once(prefix, programs, title, install)
        except OSError as error:
            problem = f"cannot write to {prefix.parent} ({error.strerror})"
            raise SetupError(problem, fix="set CLSCTL_CACHE_DIR to a writable folder with 2 GiB free") from error
    return prefix / "bin"


def is_complete(prefix: Path, programs: Sequence[str]) -> bool:
    return (prefix / ".complete").exists() and all((prefix / "bin" / name).exists() for name in programs)


def _install_once(prefix: Path, programs: Sequence[str], title: str, install: Callable[[int], None]) -> None:
    # Imported late: Windows has no fcntl, and gets its one sentence first.
    import fcntl

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / f"{prefix.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another process to install {title}", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        if is_complete(prefix, programs):
            return
        shutil.rmtree(prefix, ignore_errors=True)
        print(f"Installing {title} into {prefix.parent} (once)", file=sys.stderr)
        install(lock.fileno())
        (prefix / ".complete").touch()


def _download(prefix: Path, packages: Sequence[str], lock: int) -> None:
    downloads = prefix.parent / f"{prefix.name}.downloads"
    shutil.rmtree(downloads, ignore_errors=True)
    argv = [sys.executable, "-m", "clsctl.devstack.download", str(prefix), str(downloads), CHANNEL, *packages]
    child = subprocess.run(argv, stdout=subprocess.PIPE, text=True, pass_fds=[lock])
    if child.returncode:
        raise SetupError(child.stdout.strip() or "the installation of the local stack was cut short; retry")
    shutil.rmtree(downloads, ignore_errors=True)


def print_folder(ensure: Callable[[], object]) -> None:
    try:
        print(ensure())
    except SetupError as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    print_folder(ensure_stack)
