"""What a resource with `runAt: deletion` cannot do."""

from collections.abc import Iterator, Sequence

from cls_controller.api.errors import ConfigProblem
from cls_controller.configs.program import ResourceProgram


def teardown_problems(resources: Sequence[ResourceProgram]) -> Iterator[ConfigProblem]:
    """`resources` are in the order in which they are written."""
    late = {each.name for each in resources if each.spec.run_at}
    for index, resource in enumerate(resources):
        at = ("spec", "resources", index)
        if resource.name not in late:
            for name in sorted(late.intersection(resource.spec.depends_on)):
                yield ConfigProblem((*at, "dependsOn"), f"{name!r} runs only at deletion", "remove it from the list")
            continue
        for field, rules in (("readyWhen", resource.ready_when), ("failedWhen", resource.failed_when)):
            if others := sorted({root for rule in rules for root in rule.roots} - {"self"}):
                problem = f"is evaluated at deletion, when {others[0]} cannot be read"
                yield ConfigProblem((*at, field), problem, "read only the object itself, as `self`")
