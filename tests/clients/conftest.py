from tests.remote.conftest import engine_with, far  # noqa: F401
