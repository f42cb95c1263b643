"""One short seed on a stack of its own."""

import pytest

from chaos.plan import short_plan
from chaos.storm import SHORT, run_storm


@pytest.mark.timeout(600)
async def test_short_storm_breaks_no_promise(tools, tmp_path):
    result = await run_storm(short_plan(seed=1), tmp_path, SHORT)

    assert result.violations == []
