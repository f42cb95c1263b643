import pytest

from tests.objects.conftest import cluster
from tests.operators.conftest import book, trigger, world
from tests.remote.conftest import far

pytest.register_assert_rewrite("tests.data.helpers")
__all__ = ["book", "cluster", "far", "trigger", "world"]
