"""A pass's own writes wake no further pass, and hide nobody else's."""

import pytest

from cls_controller.objects.fields import applied_at
from clsctl.devstack.waiting import eventually
from starter import feed
from starter.feed import KindFeed
from starter.places import Places
from tests.support.world import config_map

NAME = ("shop", "settings")


@pytest.fixture
def watched():
    changes = []
    kind = KindFeed("kind", changes.append, lambda kind: None, Places())
    kind.saw(*NAME, "first", "10:00")
    kind.listed()
    changes.clear()
    return kind, changes


async def test_own_write_is_no_news_but_the_next_change_is(watched):
    kind, changes = watched
    kind.saw(*NAME, "ours", "10:05")
    assert (kind.seen(NAME), changes) == (None, [])
    kind.saw(*NAME, "theirs", "10:05")
    assert (kind.seen(NAME), changes) == ("theirs", [("kind", NAME)])


async def test_own_write_is_compared_after_a_gap_in_the_watch(watched):
    kind, changes = watched
    kind.saw(*NAME, "ours, then theirs", "10:05")
    kind.listed()
    assert (kind.seen(NAME), changes) == ("ours, then theirs", [("kind", NAME)])


async def test_own_write_is_compared_in_the_end(watched, monkeypatch):
    monkeypatch.setattr(feed, "OWN_WRITE_SECONDS", 0)
    kind, changes = watched
    kind.saw(*NAME, "ours", "10:05")
    await eventually(lambda: changes)
    assert kind.seen(NAME) == "ours"


async def test_others_writes_leave_the_time_of_our_apply(world, engine):
    await engine.configure(config_map())
    await engine.settle(await world.backend.create_cluster("alpha"))
    body = await world.get("configmaps", "alpha-settings")
    assert applied_at(body)
    body["metadata"]["managedFields"][0]["time"] = "2020-01-01T00:00:00Z"
    path = world.path("configmaps", "alpha-settings")
    await world.kube.patch(path, {"metadata": body["metadata"] | {"annotations": {"a": "b"}}})
    await world.kube.patch(path, {"data": dict.fromkeys(body["data"], "drifted")})
    assert applied_at(await world.get("configmaps", "alpha-settings")) == "2020-01-01T00:00:00Z"
