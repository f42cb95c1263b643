"""Telling whether a cluster with a provisional identity is one that other instances know under another.

UIDs decide. Where they cannot be seen, the clusters count as one, which can only keep a Namespace from deletion.
"""

from collections.abc import Sequence

from cls_controller.api.errors import ControllerError
from cls_controller.api.instance import Instance
from cls_controller.api.inventory import ObjectKey, Tracked, is_provisional
from cls_controller.api.reasons import Reason
from cls_controller.api.targets import Query, Target
from cls_controller.objects.inventory import Inventory
from cls_controller.objects.neighbours import containers_of


async def aliases_of_tenants(target: Target, others: Sequence[Instance], container: ObjectKey) -> set[str]:
    """The provisional identities under which others have recorded objects in this container."""
    found: set[str] = set()
    for entry, tracked in (each for other in others for each in Inventory(other.status).objects):
        cluster = entry.receipt.cluster
        is_candidate = is_provisional(cluster) and cluster not in found and container in containers_of(tracked)
        if is_candidate and await _may_be_here(target, tracked):
            found.add(cluster)
    return found


async def aliases_of_holders(target: Target, others: Sequence[Instance], container: ObjectKey) -> set[str]:
    """The identities under which others have recorded this very container."""
    return {
        entry.receipt.cluster
        for other in others
        for entry, tracked in Inventory(other.status).objects
        if tracked.key == container and await _may_be_here(target, tracked)
    }


async def _may_be_here(target: Target, tracked: Tracked) -> bool:
    if not tracked.uid:
        return True
    try:
        query = Query(tracked.api_version, tracked.kind, tracked.namespace, tracked.name, fresh=True)
        answer = await target.look_up(query)
    except ControllerError as error:
        # LookupFailed is from Maestro, which cannot be asked.
        if error.reason not in (Reason.FORBIDDEN, Reason.KIND_MISSING, Reason.LOOKUP_FAILED):
            raise
        return error.reason != Reason.KIND_MISSING
    return any(body["metadata"]["uid"] == tracked.uid for body in answer.objects)
