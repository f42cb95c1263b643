"""Everything that steps reach the world through."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cls_controller.api.errors import TransientError
from cls_controller.api.lookups import LookupSource
from cls_controller.api.passes import Hint
from cls_controller.api.reasons import Reason
from cls_controller.api.refs import InstanceRef
from cls_controller.api.settings import Settings
from cls_controller.api.subjects import SubjectKind
from cls_controller.api.targets import Targets
from cls_controller.api.triggers import BACKEND_KINDS
from cls_controller.lookups.registry import LOOKUP_TYPES
from cls_controller.reconcile.memo import Memo

if TYPE_CHECKING:
    from cls_controller.kube.client import KubeClient
    from cls_controller.store.configs import Configs, Revisions
    from cls_controller.store.instances import Instances
    from cls_controller.store.key import KeyStore

Wake = Callable[[InstanceRef, Hint], Awaitable[None]]


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    home: "KubeClient"
    configs: "Configs"
    revisions: "Revisions"
    instances: "Instances"
    keys: "KeyStore"
    subjects: Mapping[str, SubjectKind]
    targets: Targets
    lookups: Mapping[str, LookupSource]
    memo: Memo

    def subject_kind(self, kind: str) -> SubjectKind:
        """Any kind but the backend's is a Kubernetes one."""
        name = kind if kind in BACKEND_KINDS else "kubernetes"
        if name not in self.subjects:
            raise TransientError(f"no {kind} can be read", fix="set API_BASE_URL", reason=Reason.UNKNOWN_SUBJECT_KIND)
        return self.subjects[name]


@asynccontextmanager
async def open_runtime(settings: Settings, kubeconfig: str = "", context: str = "") -> AsyncIterator[Runtime]:
    # Imported here, so that `clsctl test` can run the steps without loading any client.
    from cls_controller.kube.home import home_client
    from cls_controller.store.configs import Configs, Revisions
    from cls_controller.store.instances import Instances
    from cls_controller.store.key import KeyStore
    from cls_controller.subjects.registry import SUBJECT_SOURCES
    from cls_controller.targets.kubernetes.target import KubernetesTarget
    from cls_controller.targets.pool import TargetPool

    async with AsyncExitStack() as stack:
        home = await home_client(kubeconfig, context)
        stack.push_async_callback(home.close)
        subjects = {name: kind for source in SUBJECT_SOURCES for name, kind in source(settings, home, stack).items()}
        lookups = {name: await stack.enter_async_context(each.open(settings)) for name, each in LOOKUP_TYPES.items()}
        targets = TargetPool(KubernetesTarget(home), settings)
        stack.push_async_callback(targets.close)
        namespace = settings.config_namespace
        instances = Instances(home, namespace)
        yield Runtime(
            settings=settings,
            home=home,
            configs=Configs(home, namespace),
            revisions=Revisions(home, namespace),
            instances=instances,
            keys=KeyStore(home, namespace, instances),
            subjects=subjects,
            targets=targets,
            lookups=lookups,
            memo=Memo(settings.memo_size),
        )
