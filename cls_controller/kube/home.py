"""Finding the home cluster, as kubectl would, or from inside a Pod."""

import os
from pathlib import Path

from kubernetes.aio.client.configuration import Configuration
from kubernetes.aio.config.incluster_config import load_incluster_config
from kubernetes.aio.config.kube_config import load_kube_config

from cls_controller.api.errors import SetupError
from cls_controller.kube.client import KubeClient


async def home_client(kubeconfig: str = "", context: str = "") -> KubeClient:
    paths = kubeconfig or os.environ.get("KUBECONFIG", "")
    in_pod = not paths and "KUBERNETES_SERVICE_HOST" in os.environ
    paths = paths or str(Path.home() / ".kube" / "config")

    async def load(configuration: Configuration) -> None:
        try:
            if in_pod:
                load_incluster_config(configuration)  # type: ignore[no-untyped-call]
            else:
                await load_kube_config(paths, context or None, configuration, persist_config=False)  # type: ignore[no-untyped-call]
        # The loader lets YAML, key and type errors through, and they quote the file.
        except Exception as error:
            source = "the Pod's service account" if in_pod else f"the kubeconfig {paths}"
            fix = "set KUBECONFIG to a file that kubectl accepts, or run `clsctl dev` for a local cluster"
            raise SetupError(f"{source} cannot be used ({type(error).__name__})", fix=fix) from None

    configuration = Configuration()
    await load(configuration)
    try:
        # Loading again on a 401 also reruns an exec plugin, whose token the library does not refresh.
        return KubeClient(configuration, renew=load)
    except OSError:
        raise SetupError(f"the certificates in {paths} cannot be read", fix="check the file with kubectl") from None
