"""Which stages a fit uses. Users get them all; the ablation leaves out one at a time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """`roots` warp counts, `screen_novelty` sets new rows aside, and the last four refine."""

    roots: bool = True
    learners: tuple[str, ...] = ("kernel", "logistic", "discriminant", "forest")
    screen_novelty: bool = True
    rotate: bool = True
    geodesic: bool = True
    self_train: bool = True
    smooth: bool = True
