import pytest

pytest.register_assert_rewrite("tests.teardown.kit")


@pytest.fixture
async def cluster(world, node):
    return await world.backend.create_cluster("alpha", {"infraID": "one"})
