"""Adding and removing our finalizers without losing anybody else's."""

from collections.abc import Sequence

from cls_controller.api.base import Json
from cls_controller.kube.client import MERGE, KubeClient


async def set_finalizers(client: KubeClient, path: str, metadata: Json, ours: Sequence[str], *, held: bool) -> Json:
    """Returns the object's new metadata. The server answers 409 if the object has changed since `metadata` was read."""
    found = metadata.get("finalizers", [])
    added = [each for each in ours if each not in found]
    wanted = [*found, *added] if held else [each for each in found if each not in ours]
    if wanted == found:
        return metadata
    patch = {"metadata": {"finalizers": wanted, "resourceVersion": metadata["resourceVersion"]}}
    return dict((await client.request("PATCH", path, patch, content_type=MERGE))["metadata"])
