"""Which steps a row takes: those of its own domain."""

from typing import TypeAlias

from maniport.model.steps import Step

#: The id that new rows get unless they are given one. Like any unknown id, it means all targets.
POOLED = -(2**62)

#: The steps for each domain id, and for `POOLED`.
ByDomain: TypeAlias = dict[int, Step]


def steps_for(steps: ByDomain, domain: int) -> Step:
    return steps.get(domain, steps[POOLED])
