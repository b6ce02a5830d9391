"""What every learner is given, and what it gives back."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from maniport._types import Array, Matrix
from maniport.model.steps import Chain, Linear, Softmax, Step
from maniport.numerics.calibration import fit_calibration

#: Learners are calibrated and weighed on this many rows: a few of a class that is one in 100.
HELD_OUT_ROWS = 1000


@dataclass(frozen=True)
class Training:
    """Standardised source rows, any first few of which are a fair sample, with class indices."""

    X: Matrix
    y: Array
    sample_weight: Array
    n_classes: int

    @property
    def n_held_out(self) -> int:
        return min(len(self.y), max(HELD_OUT_ROWS, 3 * self.n_classes))

    def first(self, n_rows: int) -> "Training":
        if n_rows >= len(self.y):
            return self
        rows = slice(n_rows)
        return replace(self, X=self.X[rows], y=self.y[rows], sample_weight=self.sample_weight[rows])

    def indicators(self, rows: slice = slice(None)) -> Array:
        return (self.y[rows, None] == np.arange(self.n_classes)).astype(np.float32)

    def folds(self, n_folds: int) -> Array:
        """Each row's fold, with every class spread evenly over them."""
        folds = np.empty(len(self.y), np.intp)
        folds[np.argsort(self.y, kind="stable")] = np.arange(len(self.y)) % n_folds
        return folds


@dataclass(frozen=True)
class Learner:
    """A step to class probabilities, and those of the first rows when each was held out."""

    step: Step
    held_out: Array


def calibrated(scores: Step, held_out: Array, training: Training) -> Learner:
    """The learner whose `scores` gave the first rows of `training` these `held_out` ones."""
    held_out = held_out[: training.n_held_out]
    logits = Linear(*fit_calibration(held_out, training.y[: len(held_out)]))
    return Learner(Chain([scores, logits, Softmax()]), softmax(logits(held_out), axis=1))
