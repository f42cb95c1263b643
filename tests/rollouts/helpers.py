"""A config whose edits can be good or bad, and a fleet to roll them out to."""

from cls_controller.api.rollouts import Rollout
from cls_controller.fleet.rollout import introduce, stage, validate, wake_instances
from tests.fleet.helpers import each_of
from tests.support.world import config_map


def release(version):
    """`bad…` versions apply and then fail. `slow…` ones never become ready. A broken cluster fails under all."""
    data = {"version": version, "state": "{{ 'bad' if cluster.spec.infraID == 'broken' else '" + version[:3] + "' }}"}
    return config_map(
        data=data,
        readyWhen=[{"field": "data.state", "operator": "notin", "value": ["bad", "slo"]}],
        failedWhen=[{"field": "data.state", "operator": "eq", "value": "bad"}],
    )


async def create_clusters(world, count):
    """In the order in which steps take them."""
    clusters = await each_of(range(count), lambda number: world.backend.create_cluster(f"c{number}", {"infraID": "a"}))
    return sorted(clusters, key=lambda cluster: world.ref(cluster).stamp)


async def look(engine):
    """One turn of the Rollout workflow, without Temporal. Returns the clusters that it wakes."""
    steps = {"validate": validate, "wake": wake_instances, "introduce": introduce, "stage": stage}
    state, woken = Rollout(config=engine.world.config), []

    async def wake(ref, hint):
        woken.append(engine.world.backend.subjects[ref.subject.id].body)

    while state.next:
        state = await steps[state.next](engine.runtime, state, wake)
    return woken


async def settings_of(world, clusters):
    found = {each["metadata"]["name"]: each for each in await world.kube.list(world.path("configmaps"))}
    return [found[f"{cluster['name']}-settings"] for cluster in clusters]


async def versions(world, clusters):
    return [each["data"]["version"] for each in await settings_of(world, clusters)]
