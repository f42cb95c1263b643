"""A storm's plan."""

import pytest

from chaos.plan import MIN_CLUSTERS, Act, Fault, Strike, make_plan, short_plan


def test_plan_depends_on_the_seed_alone():
    assert make_plan(7, 50) == make_plan(7, 50) != make_plan(8, 50)


def test_short_plan_needs_no_second_cluster():
    plan = short_plan(1)

    assert not plan.after_restore and not any(isinstance(step, Act) for step in plan.steps)


@pytest.mark.parametrize("clusters", [MIN_CLUSTERS, 200])
def test_every_plan_has_every_fault_and_changes_only_what_exists(clusters):
    for seed in range(1, 21):
        plan = make_plan(seed, clusters)
        struck = {step.fault for step in plan.steps if isinstance(step, Strike | Act) and step.fault}
        struck |= {Fault.HOME_RESTORED} if plan.after_restore else set()
        assert struck | {change.fate for change in plan.changes if change.fate} == set(Fault)

        living = set()
        for change in plan.changes:
            assert (change.id in living) == (change.verb != "create")
            assert not change.cluster_id or change.cluster_id in living
            living.add(change.id)
            if change.verb == "delete" and change.fate is not Fault.EVENT_UNCOMMITTED:
                living.remove(change.id)
