"""The default aligner."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from maniport._checks import check_new_rows
from maniport._chunks import map_threads, serial_blas
from maniport._errors import InputError
from maniport._progress import announce
from maniport._settings import check_choice, check_number, fresh_generator, generator
from maniport._types import Array, Matrix, Seed
from maniport.align._base import Aligner
from maniport.align._basis import Basis, fit_basis
from maniport.align._comparisons import gather
from maniport.align._inputs import read_datasets, read_metrics
from maniport.align._questions import MOST_QUESTIONS, informative_questions, question_keys
from maniport.align._solve import pose, row_maps, solve
from maniport.align._supervision import read_supervision, read_triplets
from maniport.align._validation import doubts
from maniport.numerics import ordinal

_MOST_COMPONENTS = 100
#: Triplets draw no warning, because suggested ones are chosen for being hard to predict.
_NEAR_CHANCE = 0.6


@dataclass(frozen=True)
class _Session:
    """What `suggest` and a warm start need, and a saved model leaves out."""

    metrics: list[str]
    bases: list[Basis]
    problem: ordinal.Problem
    fit: ordinal.Posterior
    answered: Array


class ManifoldAligner(Aligner):
    """One embedding for several data sets, from a few comparisons, pairs or labels.

    Each data set's coordinates are smooth functions of its features, fitted to the supervision by
    Bayesian logistic regression. So it needs few answers, overrules wrong ones, and places new
    rows. It learns its regularisation from the supervision. Time and memory are linear in the rows.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The embedding's dimension. "auto" takes the fewest that predict held-out supervision best.
    metric : str, or a list or dict with one for each data set, default="auto"
        The distance within a data set: "euclidean", "standardized" (Euclidean on columns of equal
        variance), "cosine", "correlation", "manhattan", "jaccard" or "braycurtis". "auto" is
        Euclidean, on standardised columns if they seem to be in different units.
    warm_start : bool, default=False
        When `fit` gets the same data sets again, keep their bases and start from the last fit.
        That suits asking and refitting in turn; give all the answers so far each time.
    random_state : int, Generator or None, default=0

    Attributes
    ----------
    embeddings_ : list of ndarray of shape (n_rows, n_components_)
        The widest dimension comes first. One that the supervision has no use for is all 0.
    n_components_ : int
    cv_score_ : float
        The share of held-out comparisons that the alignment predicts; 0.5 is chance. For pairs it
        is 1 - FOSCTTM. Wrong answers count against it. It is NaN if there are too few to hold out.
    suspect_triplets_ : ndarray of int
        The rows of `triplets` that are more likely wrong than right, the likeliest first.
    error_probabilities_ : ndarray of shape (n_triplets,)
        For every row of `triplets`, the chance that it is wrong. A dict's rows count in its order.
    dataset_names_, n_features_, feature_names_ : list
        One entry for each data set. Only data frames have feature names.

    Examples
    --------
    >>> from maniport.datasets import make_surfaces, make_triplets
    >>> surfaces, places = make_surfaces(random_state=0)
    >>> answers = make_triplets(places, 400, flip=0.1, random_state=0)
    >>> model = ManifoldAligner().fit(surfaces, triplets=answers)
    >>> model.score(make_triplets(places, 1000, random_state=1)) > 0.88
    True
    >>> model.match(0, 1).indices.shape
    (500, 1)
    """

    _stored = ("layout", "maps")

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        metric: Any = "auto",
        warm_start: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(
        self,
        datasets: Any,
        *,
        triplets: Any = None,
        pairs: Any = None,
        labels: Any = None,
        weights: Any = None,
    ) -> Self:
        """Align `datasets`, from any mix of triplets, pairs and labels.

        Parameters
        ----------
        datasets : list or dict of array-like, sparse matrix or data frame
            They may differ in rows and in columns. A dict gives them names. Of a Dask array only
            a sample is computed, and its embedding is lazy.
        triplets : array-like of shape (n, 3), or dict, optional
            ``(i, j, k)`` says that i is closer to j than to k. An array indexes the stacked rows,
            from 0. A dict has rows local to each data set: ``{("a", "b", "b"): [[3, 17, 40]]}``.
        pairs : array-like of shape (n, 2), or dict, optional
            Rows that correspond, in the same two forms: ``{("a", "b"): [[3, 17]]}``.
        labels : list or dict of array-like, optional
            For each data set a class for each row, with None or NaN for unknown; or None.
        weights : array-like of shape (n,) or (n, 2), or dict, optional
            How many answers each triplet stands for, or its votes for and against.
        """
        sets, layout, column_names = read_datasets(datasets, lazy=True)
        check_number("n_components", self.n_components, 1, _MOST_COMPONENTS, also=("auto",))
        check_choice("warm_start", self.warm_start, (True, False))
        metrics = read_metrics(layout, self.metric)
        known = read_supervision(layout, triplets, pairs, labels, weights)
        rng = generator(self.random_state)
        basis_rngs, comparisons = rng.spawn(len(sets)), gather(known, rng)
        if not comparisons.votes.any():
            raise InputError(
                "There is nothing to learn from. Give triplets, pairs, or labels that put at "
                "least two rows in one class and a row in another."
            )
        with serial_blas():
            announce("Finding the shape of each data set")
            earlier = self._earlier(sets, metrics)
            jobs = list(zip(layout.names, sets, metrics, basis_rngs, strict=True))
            bases = earlier.bases if earlier else map_threads(lambda job: fit_basis(*job), jobs)
            problem = pose(sets, bases, layout, comparisons)
            n_classes, start = known.labels.max() + 1, earlier.fit if earlier else None
            fit, held_out, n_components = solve(
                problem, comparisons, self.n_components, n_classes, rng, start
            )
            self._maps = row_maps(problem, bases, fit, n_components)
        announce("Placing every row")
        self._keep(layout, [place(X) for place, X in zip(self._maps, sets, strict=True)])
        self.feature_names_, self.n_features_ = column_names, [X.shape[1] for X in sets]
        answered = comparisons.triplets[: comparisons.n_answered]
        self._session = _Session(metrics, bases, problem, fit, answered)
        self.n_components_, self.cv_score_ = n_components, held_out.accuracy(n_components)
        self.error_probabilities_ = doubts(problem, fit, comparisons, held_out, n_components)
        order = np.argsort(-self.error_probabilities_, kind="stable")
        self.suspect_triplets_ = order[self.error_probabilities_[order] > 0.5]
        if comparisons.implied_share > 0.5 and self.cv_score_ < _NEAR_CHANCE:
            warnings.warn(
                f"The alignment predicts only {self.cv_score_:.0%} of held-out pairs or labels, "
                "where chance is 50%. Check them and the metric before you rely on it.",
                stacklevel=2,
            )
        return self

    def transform(self, X: Any, dataset: Hashable | None = None) -> Array:
        """Place new rows in the embedding. A fitted row lands where it is in ``embeddings_``.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_rows, n_features)
            Or an array of Dask, PyTorch or CuPy, which gives one of its own kind.
        dataset : int or name
            The data set whose features these are. It may be left out if there is only one.
        """
        check_is_fitted(self, "embeddings_")
        if dataset is None and len(self._maps) > 1:
            raise InputError(
                f"Say which data set the rows are from: dataset= one of {self._layout.names}."
            )
        s = 0 if dataset is None else self._layout.index(dataset)
        owner = f"the data set {self._layout.names[s]!r}"
        rows = check_new_rows(X, self.feature_names_[s], self.n_features_[s], owner, anywhere=True)
        return self._maps[s](rows)

    def suggest(self, n: int = 1, *, exclude: Any = None) -> Array:
        """Unanswered questions, chosen for what their answers would teach.

        A batch is varied, avoids likely near-ties, and includes some random questions, which
        expose a wrong fold. Before any answer exists, use `maniport.first_questions`.

        Parameters
        ----------
        n : int, default=1
            Fewer come back only if there are not that many left. Refit after every 10 to 25.
        exclude : array-like of shape (n_excluded, 3), optional
            Further questions to leave out, such as those that nobody could answer.

        Returns
        -------
        ndarray of shape (n, 3)
            An anchor and two candidates in random order, as indices into the stacked rows.
        """
        check_is_fitted(self, "embeddings_")
        check_number("n", n, 1, MOST_QUESTIONS)
        if (session := getattr(self, "_session", None)) is None:
            raise InputError(
                "A saved model does not keep its answers. Fit it on them, then suggest."
            )
        done = np.concatenate([session.answered, read_triplets(self._layout, exclude)])
        rng = fresh_generator(self.random_state, len(done))
        with serial_blas():
            known = session.problem, session.fit, session.bases, self._layout
            return informative_questions(*known, n, set(question_keys(done)), rng)

    def _earlier(self, sets: list[Matrix], metrics: list[str]) -> _Session | None:
        """The last fit, if this one may start from it."""
        session = getattr(self, "_session", None) if self.warm_start else None
        if session is None or session.metrics != metrics:
            return None
        return session if all(map(Basis.suits, session.bases, sets)) else None
