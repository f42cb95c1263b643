"""Finds promtool for the tests of the alert rules, or unpacks Debian's without root. conda-forge's package lacks it."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from cls_controller.api.errors import SetupError
from clsctl.devstack.install import cache_folder, ensure_installed

_FIX = "put the one from a Prometheus release on PATH"


def ensure_promtool() -> Path:
    if found := shutil.which("promtool"):
        return Path(found)
    if not shutil.which("apt-get"):
        raise SetupError("promtool is not installed", fix=_FIX)
    prefix = cache_folder() / "promtool"
    return ensure_installed(prefix, ["promtool"], "promtool", lambda _: _unpack(prefix)) / "promtool"


def _unpack(prefix: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(*argv: str) -> bool:
            return subprocess.run(argv, cwd=folder, capture_output=True).returncode == 0

        # Lists of our own: the system's may be empty or old, and only root can renew them.
        (folder / "lists/partial").mkdir(parents=True)
        apt = ("apt-get", "-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}")
        run(*apt, "update")
        # Newer releases give it a package of its own.
        if run(*apt, "download", "promtool") or run(*apt, "download", "prometheus"):
            run("dpkg-deb", "--extract", str(next(folder.glob("*.deb"))), "tree")
        if not (program := folder / "tree/usr/bin/promtool").exists():
            raise SetupError("apt-get could not download promtool", fix=_FIX)
        (prefix / "bin").mkdir(parents=True)
        shutil.move(program, prefix / "bin")
