import json
import os

import httpx
import pytest
from aiohttp import web

from cls_controller.wire.listening import listening
from clsctl.devstack.install import ensure_helm
from clsctl.devstack.processes import Process, free_port
from tests.helm.charts import Registry, Repository
from tests.support.debian import ensure_program

# Of "robot" and PASSWORD.
_HTPASSWD = "robot:$2a$10$JZB8OXspiNJ7NxISxUB89umFcD7rgWIZGVDwFzVtmpMmIgwoX1t1G\n"


@pytest.fixture(autouse=True)
def helm(monkeypatch):
    program = ensure_helm()
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    return program


@pytest.fixture
async def repository():
    repository = Repository(f"127.0.0.1:{free_port()}")
    application = web.Application()
    application.router.add_get("/{path:.*}", repository.serve)
    async with listening(application, repository.address, "the repository's address"):
        yield repository


@pytest.fixture(scope="session")
def registry(tmp_path_factory):
    """Distribution's, which wants a password."""
    program = ensure_program(
        "docker-registry", ["docker-registry"], "put distribution's `registry` on PATH by that name"
    )
    folder, address = tmp_path_factory.mktemp("registry"), f"127.0.0.1:{free_port()}"
    (folder / "htpasswd").write_text(_HTPASSWD)
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        "http": {"addr": address},
        "auth": {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}},
    }
    (folder / "config.yaml").write_text(json.dumps(settings))

    def answers():
        try:
            return httpx.get(f"http://{address}/v2/", trust_env=False, verify=False).status_code == 401
        except httpx.TransportError:
            return False

    argv = [program, "serve", folder / "config.yaml"]
    with Process("registry", argv, log=folder / "log", inherit_env=False, ready=answers):
        yield Registry(address, folder)
