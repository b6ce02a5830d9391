"""Choose between the smooth and the linear regime, or blend them, by held-out supervision."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from maniport._chunks import map_threads
from maniport._progress import announce
from maniport._types import Array
from maniport.align import _linear
from maniport.align._basis import Basis
from maniport.align._dataset import Dataset
from maniport.align._exam import Exam, Grades
from maniport.align._linear import RECIPES, LinearFit, Linker, Links
from maniport.align._placement import padded
from maniport.align._solve import Named
from maniport.align._views import fit_view
from maniport.model.steps import Chain, Join, Standardise, Step
from maniport.numerics.canonical import Recipe

MOST_COMPONENTS = 768
#: A first, cheap look at the linear regime takes this many principal components of the landmarks.
_FIRST_AXES = 64
#: Beyond that, a component needs this many rows, or one pair.
_ROWS_PER_AXIS = 3
#: All data sets share one eigenproblem, which is of no more than this size.
_MOST_JOINT_AXES = 2 * MOST_COMPONENTS
#: A candidate is given up if it ranks partners worse than one at hand by this many nats.
_HOPELESS = 0.3
#: No fewer held-out pairs can judge a candidate. Self-learning is first tried on just so many.
_FIRST_PAIRS = 4
#: A candidate replaces a simpler one only if it is better by this many standard errors.
_SURE = 2.0
#: A change in this share of the triplets' and labels' votes counts as one standard error.
_SLIGHT = 0.005
#: Once this share of partners is found, their ranks can no longer tell candidates apart.
_SATURATED = 0.9
#: The linear regime's shares of the variance in the blends that are tried.
_BLENDS = (0.85, 0.5)

Points = dict[int, Array]


@dataclass(frozen=True)
class Regime:
    """An alignment: its name, each data set's steps from prepared rows, and its held-out grades.

    `correlations` are those of held-out partners in each dimension.
    """

    name: str
    steps: list[Step]
    n_components: int
    grades: Grades
    correlations: Array | None = None


@dataclass(frozen=True)
class _Trial:
    """A linear candidate, or a blend with that `share`."""

    points: Points
    grades: Grades
    linker: Linker
    learnt: bool
    recipe: Recipe
    share: float = 1.0


def grade(exam: Exam, points: Points) -> Grades:
    return Grades.joined(exam.grade(own, fold) for fold, own in points.items())


def choose(
    smooth: Regime,
    points: Points,
    exam: Exam,
    sets: list[Dataset],
    bases: list[Basis],
    named: Named,
    n_components: int | None,
) -> Regime:
    """The `smooth` regime, whose folds gave these `points`, unless another is surely better."""
    if not _can_be_tested(exam, list(points), len(sets)):
        return smooth

    trial = _best_linear(exam, sets, bases, named, list(points), smooth.grades, n_components)
    if trial is None:
        return smooth
    for share in () if n_components else _BLENDS:
        mixed = {fold: _blend(exam, own, trial.points[fold], share) for fold, own in points.items()}
        if _is_better(exam, trial.grades, grades := grade(exam, mixed), 1):
            trial = replace(trial, grades=grades, share=share)
    width = n_components or _linear.supported_dimension(exam, trial.points)
    # Where both find every partner among the landmarks, only more dimensions will among all rows.
    if np.mean(trial.grades.ranks < 1) >= _SATURATED and width > 2 * smooth.n_components:
        chosen = not _is_better(exam, trial.grades, smooth.grades, _SURE)
    else:
        chosen = _is_better(exam, smooth.grades, trial.grades, _SURE)
    return _refitted(exam, trial, smooth, points, width) if chosen else smooth


def _best_linear(
    exam: Exam,
    sets: list[Dataset],
    bases: list[Basis],
    named: Named,
    folds: list[int],
    smooth: Grades,
    n_components: int | None,
) -> _Trial | None:
    """A cheap look first; then, unless that is hopeless, all components and self-learning."""
    most_rows = max(len(data.sampled) for data in sets)
    supported = max(most_rows // _ROWS_PER_AXIS, len(exam.pairs), _FIRST_AXES // 2)
    supported = min(supported, _MOST_JOINT_AXES // len(sets))

    def linker(n_rows: int, n_axes: int) -> Linker:
        jobs = list(zip(sets, bases, named.rows, strict=True))
        n_axes = min(n_axes, supported)
        return Linker(map_threads(lambda job: fit_view(*job, n_rows, n_axes), jobs), exam)

    limit = n_components or MOST_COMPONENTS
    trial = _from_pairs(exam, linker(0, _FIRST_AXES), folds, limit)
    gain, error = _gain(smooth, trial.grades)
    if gain + _SURE * error < -_HOPELESS:
        return None
    fine = trial.linker
    cut = max(len(view.variances) for view in fine.views) == _FIRST_AXES < supported
    if cut or (fine.scarce and most_rows > max(len(basis.rows) for basis in bases)):
        announce("Trying linear maps")
        fine = linker(most_rows, MOST_COMPONENTS)
        trial = _better(_from_pairs(exam, fine, folds, limit), trial, 1)
    if fine.scarce:
        trial = _with_self_learning(exam, fine, trial, limit, smooth)
    return trial


def _refitted(exam: Exam, trial: _Trial, smooth: Regime, points: Points, width: int) -> Regime:
    """The `trial`'s regime, fitted on all pairs."""
    links = (trial.linker.learnt if trial.learnt else trial.linker.given)(None)
    fit = LinearFit.of(trial.linker.views, links, trial.recipe, width)
    steps, agreement = fit.steps(width), padded(_linear.correlations(exam, trial.points), width)
    if trial.share == 1:
        return Regime("linear", steps, width, trial.grades, agreement)
    spreads = np.array([np.mean([*map(exam.spread, points.values())]), exam.spread(fit.points())])
    gains = np.sqrt([1 - trial.share, trial.share] / spreads)
    weigh = np.repeat(gains, [smooth.n_components, width])
    weighed = Standardise(np.zeros_like(weigh), weigh)
    steps = [Chain([Join(list(both)), weighed]) for both in zip(smooth.steps, steps, strict=True)]
    own = padded(_linear.correlations(exam, points), smooth.n_components)
    return Regime("blend", steps, len(weigh), trial.grades, np.r_[own, agreement])


def _can_be_tested(exam: Exam, folds: list[int], n_sets: int) -> bool:
    """Whether pairs tie all data sets together, and every fold leaves some to learn from."""
    across = exam.owners[:, 0] != exam.owners[:, 1]
    joined = np.zeros((n_sets, n_sets), bool)
    joined[tuple(exam.owners.T)] = True
    own = exam.comparisons.pair_folds[across]
    enough = np.isin(own, folds).sum() >= _FIRST_PAIRS and len(np.unique(own)) > 1
    return bool(enough and connected_components(joined, directed=False)[0] == 1)


def _tried(
    exam: Exam, linker: Linker, links: dict[int, Links], learnt: bool, recipe: Recipe, limit: int
) -> _Trial:
    def place(fold: int) -> Array:
        return LinearFit.of(linker.views, links[fold], recipe, limit).points()

    points = dict(zip(links, map_threads(place, list(links)), strict=True))
    return _Trial(points, grade(exam, points), linker, learnt, recipe)


def _best_recipe(
    exam: Exam, linker: Linker, links: dict[int, Links], learnt: bool, limit: int
) -> _Trial:
    """The recipes in turn, for as long as each improves on the last."""
    best = _tried(exam, linker, links, learnt, RECIPES[0], limit)
    for recipe in RECIPES[1:]:
        best = _better(best, _tried(exam, linker, links, learnt, recipe, limit), 1)
        if best.recipe != recipe:
            break
    return best


def _from_pairs(exam: Exam, linker: Linker, folds: list[int], limit: int) -> _Trial:
    return _best_recipe(exam, linker, {fold: linker.given(fold) for fold in folds}, False, limit)


def _with_self_learning(
    exam: Exam, linker: Linker, plain: _Trial, limit: int, smooth: Grades
) -> _Trial:
    """Each fold learns anew: a pair that has steered the matches can no longer test them."""
    announce("Matching the rows that have no pair")
    folds = list(plain.points)
    links: dict[int, Links] = {}
    while sum(len(exam.tested_pairs(fold)) for fold in links) < _FIRST_PAIRS:
        links[folds[len(links)]] = linker.learnt(folds[len(links)])
    first = _tried(exam, linker, links, True, RECIPES[0], limit).grades
    gain, error = min(_gain(rival, first) for rival in (plain.grades, smooth))
    if gain < -min(_HOPELESS, _SURE * error):
        return plain
    links |= {fold: linker.learnt(fold) for fold in folds[len(links) :]}
    return _better(_best_recipe(exam, linker, links, True, limit), plain, 1)


def _gain(incumbent: Grades, rival: Grades) -> tuple[float, float]:
    """By how many nats the `rival` ranks partners better, and the standard error of that.

    The rival may have been graded on just the first folds.
    """
    gains = incumbent.pair_losses[: len(rival.ranks)] - rival.pair_losses
    return float(gains.mean()), float(gains.std(ddof=1) / np.sqrt(len(gains)))


def _better(incumbent: _Trial, rival: _Trial, n_errors: float) -> _Trial:
    """The `rival`, if it ranks partners better by so many standard errors."""
    gain, error = _gain(incumbent.grades, rival.grades)
    return rival if gain > n_errors * error else incumbent


def _is_better(exam: Exam, incumbent: Grades, rival: Grades, n_errors: float) -> bool:
    """The same over all supervision, so that pairs cannot overrule many labels or answers."""
    error = np.hypot(len(exam.pairs) * _gain(incumbent, rival)[1], _SLIGHT * exam.other_votes)
    return bool(exam.loss(rival) < exam.loss(incumbent) - n_errors * error)


def _blend(exam: Exam, smooth: Array, linear: Array, share: float) -> Array:
    parts = (smooth, 1 - share), (linear, share)
    return np.hstack([own * (weight / exam.spread(own)) ** 0.5 for own, weight in parts])
