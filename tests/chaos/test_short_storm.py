"""One short seed on a stack of its own."""

import pytest

from chaos.plan import MIN_CLUSTERS, Fault, make_plan
from chaos.storm import Options, run_storm

# Each of these costs seconds of starting a program or of waiting out a Lease. `make chaos` has them.
SLOW = {
    *(Fault.KILL_WORKER, Fault.KILL_STARTER, Fault.API_RESTART, Fault.TEMPORAL_RESTART),
    *(Fault.KILL_AT_UPDATE, Fault.KILL_AT_DELETE, Fault.KILL_AT_INSTANCE, Fault.KILL_AT_REPORT),
}


@pytest.mark.timeout(600)
async def test_short_storm_breaks_no_promise(tools, tmp_path):
    plan = make_plan(seed=1, clusters=MIN_CLUSTERS, faults=set(Fault) - SLOW)

    result = await run_storm(plan, tmp_path, Options(sweep_seconds=3))

    assert result.violations == []
