"""Tell a target that draws other rows of the same population from one whose features shifted."""

import numpy as np
from scipy.special import softmax

from maniport._types import Array
from maniport.adapt._trial import Trial
from maniport.numerics.calibration import fit_temperature
from maniport.numerics.discrepancy import class_weights, mean_discrepancy, shares
from maniport.numerics.neighbors import smallest
from maniport.numerics.scaling import softening

#: The gain in resemblance at which predicted proportions begin to count, and count in full.
_EVIDENCE = (0.1, 0.28)
#: The loss of resemblance at which changed counts cease to count, and at which they count in full.
_VETO = (-0.6, -0.2)
#: Rival proportions put at least this share of the rows in other classes.
_FAR = 0.25
#: Predictions are herded, and a source is skewed, if they fill under this share of the classes.
_HERDED, _SKEWED = 0.4, 0.7
#: Where the three signs of `coverage` begin to count, and count in full, as ratios of squared
#: distances.
_MOVED, _OUTSIDE, _NO_NEARER = (0.05, 0.1), (1.1, 1.2), (0.9, 0.96)


def expected_proportions(trial: Trial) -> tuple[Array, float]:
    """Move from the source's class proportions to the predicted ones, as far as is credible.

    A shift of the features can fake any class counts, so one of three witnesses must speak.
    """
    y, prior, n_classes = trial.task.y, trial.task.prior, len(trial.task.prior)
    predicted = shares(trial.target_scores.argmax(axis=1), n_classes)
    weightings = [class_weights(y, proportions) for proportions in (prior, predicted)]
    temperature = fit_temperature(trial.held_out, y)
    error = 1 - float(softmax(trial.target_scores / temperature, axis=1).max(axis=1).mean())

    # 1. The predicted proportions explain all the difference between the domains.
    (before, _), (after, noise) = (mean_discrepancy(trial.kernel, w) for w in weightings)
    explained = float(after <= min(3 * noise, 0.3 * before))
    # 2. The counts changed by more than errors, or the shift that remains, could change them.
    change = max(float(np.abs(predicted - prior).sum()) / 2, 1e-9)
    remainder = mean_discrepancy(trial.products, weightings[1])[0]
    remainder /= max(float(trial.products.diagonal()[: len(y)].mean()), 1e-9)
    excessive = 1 - ((1.3 * error) ** 2 + (1.5 * remainder) ** 2) / change**2
    # 3. They make the source's covariance more like the target's than errors alone would.
    before, after = _resemblances(trial.products, weightings)
    evidence = (after - before) / ((n_classes - 1) * (error + 0.03) ** 2)
    # A drift towards one class fools the second witness, so the third may overrule it.
    excessive *= float(np.interp(evidence, _VETO, (0, 1)))
    moved = max(explained, excessive, float(np.interp(evidence, _EVIDENCE, (0, 1))))

    # Errors blur the counts towards the prior, so the real change is larger than the one seen.
    sharpening = 1 / max(1 - error * n_classes / (n_classes - 1), 0.5)
    proportions = np.maximum(prior + moved * sharpening * (predicted - prior), 0)
    return proportions / proportions.sum(), moved


def rival_proportions(trial: Trial, expected: Array) -> Array | None:
    """The predicted proportions, if they are far from the `expected` ones and deserve a trial.

    They do not if a shift has herded the rows into a few classes. Nor do they if the source is
    skewed, for then its rare classes are seldom predicted even where they abound.
    """
    prior = trial.task.prior
    predicted = shares(trial.target_scores.argmax(axis=1), len(prior))
    n_filled, n_in_source = 1 / (predicted @ predicted), 1 / (prior @ prior)
    if n_filled < max(2, _HERDED * n_in_source) or n_in_source < _SKEWED * len(prior):
        return None
    return predicted if np.abs(predicted - expected).sum() / 2 >= _FAR else None


def coverage(trial: Trial) -> float:
    """From 0 to 1: how clearly the target is just a part of the source, such as one age group.

    Its mean has then moved by more than the spacing of the rows could hide, yet its rows have
    source rows as near as the source's own do, and taking the move away brings them no nearer.
    """
    n = len(trial.task.y)
    products, lengths = trial.products[:, :n], trial.products.diagonal()
    along = trial.products[n:, n:].mean(axis=1)  # products with the move, as the source's mean is 0
    move = float(along.mean())

    def spacings(own_lengths: Array, own_products: Array, skipped: int = 0) -> Array:
        nearest = smallest(lengths[:n] - 2 * own_products, 3 + skipped)[0][:, skipped:]
        return np.maximum(own_lengths + nearest.mean(axis=1), 1e-6)

    within, raw = spacings(lengths[:n], products[:n], 1).mean(), spacings(lengths[n:], products[n:])
    centred = lengths[n:] - 2 * along + move, products[n:] - products[n:].mean(axis=0)
    moved = np.interp(move / within, _MOVED, (0, 1))
    inside = np.interp((raw.mean() - 2 * raw.std() / len(raw) ** 0.5) / within, _OUTSIDE, (1, 0))
    no_nearer = np.interp(spacings(*centred).mean() / raw.mean(), _NO_NEARER, (0, 1))
    return float(moved * inside * no_nearer)


def _resemblances(products: Array, weightings: list[Array]) -> list[float]:
    """The cosine between the covariances of the target and of each weighting of the source."""
    n = len(weightings[0])
    even = np.full(len(products) - n, 1 / (len(products) - n), np.float32)
    source, target = slice(n), slice(n, None)

    def softened(rows: slice, weights: Array) -> Array:
        means = products[rows, rows] @ weights
        squares = np.maximum(products.diagonal()[rows] - 2 * means + means @ weights, 0)
        return weights * softening(squares) ** 2

    def inner(rows: slice, u: Array, columns: slice, v: Array) -> float:
        block = (products[rows, columns] - u @ products[rows, columns]).astype(np.float64)
        block -= (block @ v)[:, None]
        block *= block
        if rows == columns:  # a row's product with itself is no evidence of shape
            np.fill_diagonal(block, 0)
        total = softened(rows, u) @ block @ softened(columns, v)
        return float(total) / max(1 - (rows == columns) * float(u @ u), 1e-9)

    own = inner(target, even, target, even)
    return [
        inner(source, w, target, even) / max(np.sqrt(own * inner(source, w, source, w)), 1e-12)
        for w in weightings
    ]
