"""Which steps a row takes: those of its own domain, or of the one that it resembles."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from maniport._arrays import beside, namespace, to_host
from maniport._storable import storable
from maniport._types import Array, Matrix
from maniport.model.steps import Step
from maniport.numerics.rows import squared_norms, stack_rows, take

#: The id that new rows get unless they are given one. Like any unknown id, it means all targets.
POOLED = -(2**62)

#: The steps for each domain id, and for `POOLED`.
ByDomain: TypeAlias = dict[int, Step]


def steps_for(steps: ByDomain, domain: int) -> Step:
    return steps.get(domain, steps[POOLED])


@storable
@dataclass(frozen=True)
class Route(Step):
    """Each row takes the step i for which ``|gates[i](x)|^2 / 2 + costs[i]`` is least."""

    gates: list[Step]
    costs: list[float]
    steps: list[Step]

    @property
    def parts(self) -> list[Step]:
        return self.gates + self.steps

    def choose(self, X: Matrix) -> Array:
        """Which step each row takes."""
        squares = [squared_norms(gate(X)) for gate in self.gates]
        xp = namespace(squares[0])
        totals = xp.stack(squares, axis=1) / 2 + beside(squares[0], np.array(self.costs))
        return to_host(xp.argmin(totals, axis=1))

    def __call__(self, X: Matrix) -> Array:
        chosen = self.choose(X)
        rows = {i: np.flatnonzero(chosen == i) for i in np.unique(chosen)}
        results = stack_rows([self.steps[i](take(X, own)) for i, own in rows.items()])
        return take(results, np.argsort(np.concatenate(list(rows.values()))))
