"""Losing the home cluster, and restoring it with the commands of docs/production.md."""

import asyncio
import os
import re
import shutil
import subprocess
from pathlib import Path

from cls_controller.api.crds import custom_resource_definitions
from clsctl.devstack.install import ensure_tools
from clsctl.devstack.stack import NAMESPACE, Stack

_PAGE = Path(__file__).parents[1] / "docs" / "production.md"


async def back_up(stack: Stack) -> None:
    await _follow(stack, "> backup.yaml")


async def replace_home(stack: Stack) -> None:
    """By an empty cluster at the same address, with what the chart would install."""
    for process in stack.kubernetes.processes:
        process.kill()
    shutil.rmtree(stack.kubernetes.folder / "etcd")
    await asyncio.to_thread(stack.kubernetes.start)
    await stack.kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
    await asyncio.gather(*map(stack.kube.apply, custom_resource_definitions()))


async def restore(stack: Stack) -> None:
    await _follow(stack, "-f backup.yaml")


async def _follow(stack: Stack, marker: str) -> None:
    [commands] = [block for block in re.findall(r"```sh\n(.*?)```", _PAGE.read_text(), re.DOTALL) if marker in block]
    env = stack.sealed_environment | {"HOME": str(stack.folder)}
    env["PATH"] = f"{ensure_tools()}{os.pathsep}{env['PATH']}"
    done = await asyncio.to_thread(
        subprocess.run, ["bash", "-euc", commands], cwd=stack.folder, env=env, capture_output=True, text=True
    )
    if done.returncode:
        raise AssertionError(f"the commands of {_PAGE.name} failed: {done.stderr}")
