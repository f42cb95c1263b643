"""What applying a unit would change in its bundle. Maestro has no dry run, so nothing asks the consumer."""

from cls_controller.api.inventory import Receipt
from cls_controller.api.targets import Change, Live, Observed, Previewed, Unit
from cls_controller.targets.maestro import changes, verdicts
from cls_controller.targets.maestro.encoding import Bundle

NOTE = "compared with the bundle stored in Maestro, not with the consumer's cluster"


def previewed(bundle: Bundle, unit: Unit, receipt: Receipt) -> Previewed:
    wanted = changes.applying(bundle, unit, receipt.objects)
    live, found = dict(verdicts.observed(bundle, receipt, unit.owner).live), []
    for key in (tracked.key for tracked in receipt.objects):
        held, manifest = bundle.items.get(key), wanted[key].manifest
        if not (held and held.written):
            found.append(Change("create", key, after=manifest, note=NOTE))
        elif held != wanted[key]:
            found.append(Change("change", key, held.manifest, manifest, note=NOTE))
        # Later templates see the new manifest, with whatever the agent last said of the object.
        known = live.get(key, Live(manifest, expects_status=True))
        metadata = {**known.body["metadata"], **manifest["metadata"]}
        status = {"status": known.body["status"]} if "status" in known.body else {}
        live[key] = Live({**manifest, **status, "metadata": metadata}, known.expects_status)
    return Previewed(Observed(receipt, live), found)
