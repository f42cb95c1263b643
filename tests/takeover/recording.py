"""What apahim/cls-controller at 82cd863 wrote for recorded/config.yaml, less what only an API server may set."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent / "recorded"


def recorded():
    return json.loads((FOLDER / "written.json").read_text())


async def original_writes_status(world, name):
    """It does so after every change to the config, and drops the fields that it does not know but for conditions."""
    path = world.path("controllerconfigs", name)
    config = await world.kube.get(path)
    dropped = {field: None for field in config.get("status", {}) if field != "conditions"}
    status = dropped | recorded()["status"] | {"observedGeneration": config["metadata"]["generation"]}
    await world.kube.patch(f"{path}/status", {"status": status})
