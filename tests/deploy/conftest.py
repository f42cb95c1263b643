"""Installing changes CRDs, so these tests have a control plane of their own."""

import pytest

from clsctl.devstack.install import ensure_helm
from clsctl.devstack.kubernetes import Kubernetes
from deploy.tools import ensure_cue
from tests.deploy.helpers import Cluster


@pytest.fixture(scope="session")
def helm():
    return ensure_helm()


@pytest.fixture(scope="session")
def cue():
    return ensure_cue()


@pytest.fixture(scope="module")
def control_plane(tools, tmp_path_factory):
    with Kubernetes(tmp_path_factory.mktemp("control-plane")) as service:
        yield service


@pytest.fixture
def cluster(control_plane, tools, helm):
    """With no CRDs, and a new namespace that enforces the restricted Pod Security level."""
    cluster = Cluster(control_plane, tools, helm)
    yield cluster
    cluster.kubectl("delete", "crds", "--all", "--timeout=60s")
