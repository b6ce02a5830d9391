"""All of a fit that does not depend on target labels, which a warm start therefore keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import joblib

from maniport._chunks import serial_blas
from maniport._progress import announce
from maniport._settings import generator
from maniport._types import Seed
from maniport.adapt._candidates import Candidates, Teacher
from maniport.adapt._domains import Domains
from maniport.adapt._learners import fit_learners
from maniport.adapt._recipe import Recipe
from maniport.adapt._routing import fit_gates
from maniport.adapt._sampling import SAMPLE_ROWS, draw_rows
from maniport.adapt._source import prepare_source
from maniport.model.routes import Route
from maniport.model.steps import Step


@dataclass(frozen=True)
class Study:
    """The source's learners and each target's candidates, with what they were drawn from.

    Where there is no target, the main source stands in for one.
    """

    teacher: Teacher
    candidates: dict[int, Candidates]
    phase: float
    drawn: Domains
    settings: Any

    def pooled(self, steps: Mapping[int, Step]) -> Step:
        """The step for rows that come without a domain: that of the target they resemble."""
        own = [steps[d] for d in self.candidates]
        return own[0] if len(own) == 1 else replace(self._gates, steps=own)

    @cached_property
    def _gates(self) -> Route:
        return fit_gates([candidates.X for candidates in self.candidates.values()])


def study(
    domains: Domains,
    estimator: Any,
    recipe: Recipe,
    random_state: Seed,
    earlier: Study | None = None,
) -> Study:
    """Fit the learners and the explanations, unless `earlier` did so for the same rows."""
    rng = generator(random_state)
    phase, seed = rng.random(), int(rng.integers(2**31))
    settings = joblib.hash(estimator), random_state if isinstance(random_state, int) else None
    is_warm = earlier is not None and earlier.settings == settings
    drawn = draw_rows(domains, phase := earlier.phase if earlier and is_warm else phase)
    if earlier and is_warm and drawn.equals(earlier.drawn):
        return earlier
    with serial_blas():
        announce("Learning from the source")
        source = prepare_source(drawn, roots=recipe.roots and estimator is None)
        teacher = Teacher(source, fit_learners(source, recipe.learners, rng), recipe, estimator)
        announce("Explaining the shift")
        main = source.sample.main_source
        targets = source.sample.targets or {main: source.sample.sources[main][: SAMPLE_ROWS // 4]}
        candidates = {d: Candidates.fit(teacher, X, seed) for d, X in targets.items()}
    return Study(teacher, candidates, phase, drawn, settings)
