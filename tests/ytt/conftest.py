import tempfile

import pytest
from aiohttp import web
from prometheus_client import REGISTRY

from cls_controller.templates import read_yaml
from cls_controller.wire.listening import listening
from clsctl.devstack.processes import free_port
from tests.ytt.sources import Flux


@pytest.fixture(scope="session")
def flux_crds(shared):
    found = [read_yaml(file.read_text())[0] for file in (shared / "crds").glob("*.fluxcd.io.yaml")]
    return {each["spec"]["names"]["kind"]: each for each in found}


@pytest.fixture
async def flux(world, flux_crds):
    flux = Flux(world, flux_crds)
    flux.address = f"127.0.0.1:{free_port()}"
    application = web.Application()
    application.router.add_get("/{path:.*}", flux.serve)
    async with listening(application, flux.address, "the stand-in's address"):
        yield flux


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where this process makes its temporary files."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def runs():
    """Tells how often ytt has run during this test."""
    before = REGISTRY.get_sample_value("cls_ytt_runs_total")
    return lambda: REGISTRY.get_sample_value("cls_ytt_runs_total") - before
