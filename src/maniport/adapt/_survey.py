"""A first look with an unadapted model: which scaling, which classes, and how much shift."""

from dataclasses import dataclass, field, replace

import numpy as np

from maniport._chunks import map_threads
from maniport._types import Array, Matrix
from maniport.adapt._domains import Domains
from maniport.adapt._emphasis import telling_features
from maniport.adapt._proportions import coverage, expected_proportions, rival_proportions
from maniport.adapt._trial import Task, Trial, is_near, try_scaling
from maniport.adapt._units import converted, find_units
from maniport.numerics.discrepancy import domain_gap, shares
from maniport.numerics.scaling import suits_roots

#: Rows of each domain on which the scaling is chosen, and on which the domains are compared.
_CHOICE_ROWS, _COMPARED_ROWS = 350, 800
#: A trial's matrices are rows by rows.
_MOST_ROWS = 2000
#: Warps, each with the kernel sharpnesses to try; those that survive a shift best come first.
_CANDIDATES = {"shares": (1.0,), "root": (1.0,), "none": (1.0, 4.0)}
#: Under a full shift, an earlier candidate is kept unless it is this many standard errors worse.
_PATIENCE = 3.0
#: Adaptation is at full strength once the domain gap is this large.
_FULL_GAP = 0.25


@dataclass(frozen=True)
class Survey:
    """What the unadapted model shows.

    Attributes
    ----------
    warp, emphasis, sharpness
        The scaling, the features' weights and the kernel width that suit the source.
    proportions : dict
        Each target's expected class proportions.
    label_shift : float
        From 0 to 1: how far those moved from the source's to the predicted ones.
    strength : float
        From 0 to 1: how much adapting the shift calls for, once the proportions are allowed for.
        A target that is just a part of the source calls for none.
    gap : float
        The distance between the domains as they were given, in distances between classes.
    units : dict
        Factors and offsets for the domains that are in other units. All else is found after them.
    rival : Survey or None
        The same with the predicted proportions, if those were rejected but may yet be right.
    """

    warp: str
    emphasis: Array | float
    sharpness: float
    proportions: dict[int, Array]
    label_shift: float
    strength: float
    gap: float
    units: dict[int, Array] = field(default_factory=dict)
    rival: "Survey | None" = None

    @property
    def mean_proportions(self) -> Array:
        """The class proportions of the targets together."""
        return np.mean(list(self.proportions.values()), axis=0)


def survey(sample: Domains, rng: np.random.Generator) -> Survey:
    """Compare the source with each target. The target that has moved most sets the scaling."""
    labels, size = sample.source_labels(), survey_size(sample)
    order, prior = rng.permutation(len(labels)), shares(labels, len(sample.classes))
    given, units = sample.targets, find_units(sample)
    sample = converted(sample, units)
    source, y = sample.source_rows()[order], labels[order]
    found = []
    for d, X in (sample.targets or {0: source}).items():
        rows = rng.permutation(X.shape[0])
        raw = given[d][rows[:size]] if d < 0 and d in units else None
        found.append(_compare(Task(source, y, X[rows], prior), size, d, raw))
    if not sample.targets:
        scaling = found[0].warp, found[0].emphasis, found[0].sharpness
        return Survey(*scaling, {}, 0.0, 0.0, 0.0, units)
    rivals = _pool([one.rival or one for one in found], units)
    return replace(_pool(found, units), rival=rivals if any(one.rival for one in found) else None)


def survey_size(sample: Domains) -> int:
    """Enough rows to compare domains on: several hundred, or a few for each class."""
    return min(max(_COMPARED_ROWS, 4 * len(sample.classes)), _MOST_ROWS)


def _pool(found: list[Survey], units: dict[int, Array]) -> Survey:
    worst = max(found, key=lambda one: one.strength)
    proportions = {d: p for one in found for d, p in one.proportions.items()}
    label_shift, gap = np.mean([(one.label_shift, one.gap) for one in found], axis=0).tolist()
    return replace(worst, proportions=proportions, label_shift=label_shift, gap=gap, units=units)


def _compare(task: Task, size: int, domain: int, raw: Matrix | None) -> Survey:
    """Choose the scaling on a few rows, and then measure on `size` of them.

    If the target's units were converted, `raw` holds its rows from before.
    """
    few = min(max(_CHOICE_ROWS, 4 * len(task.prior)), size)
    choice = _choose_scaling(task.first(few))
    n_rows = max(len(task.y), task.target.shape[0])

    def measure(count: int) -> Trial:
        return try_scaling(task.first(count), choice.warp, [choice.sharpness])[0]

    trial = measure(size) if n_rows > few else choice
    # The weights play no part in what follows: drift shows best where classes do not differ.
    emphasis = telling_features(task, trial)
    proportions, moved = expected_proportions(trial)
    if 0 < moved < 1 and size < min(n_rows, _MOST_ROWS):  # in doubt, look at more
        trial = measure(_MOST_ROWS)
        proportions, moved = expected_proportions(trial)
    as_given = trial
    if raw is not None:  # shares would hide a gain
        (as_given,) = try_scaling(replace(trial.task, target=raw), "none", [trial.sharpness])

    def verdict(proportions: Array, moved: float) -> Survey:
        strength = _strength(trial, proportions)
        strength *= 1 - coverage(trial) if strength else 0
        gap = domain_gap(as_given.kernel, trial.task.y, proportions)
        scaling = trial.warp, emphasis, trial.sharpness
        return Survey(*scaling, {domain: proportions}, moved, strength, gap)

    rival = rival_proportions(trial, proportions)
    return replace(verdict(proportions, moved), rival=None if rival is None else verdict(rival, 1))


def _choose_scaling(task: Task) -> Trial:
    """The best candidate or, under a shift, the sturdiest that is nearly as good."""
    warps = list(_CANDIDATES) if suits_roots(task.source, task.target) else ["none"]
    groups = map_threads(lambda warp: try_scaling(task, warp, _CANDIDATES[warp]), warps)
    trials = [trial for group in groups for trial in group]
    best = min(trials, key=lambda trial: trial.errors.mean())
    if best is trials[0]:
        return best
    patience = _PATIENCE * _strength(best, expected_proportions(best)[0])
    return next(trial for trial in trials if is_near(trial.errors, best.errors, patience))


def _strength(trial: Trial, proportions: Array) -> float:
    gap = domain_gap(trial.kernel, trial.task.y, proportions, n_errors=3)
    return min(1.0, (gap / _FULL_GAP) ** 2)
