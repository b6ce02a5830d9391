"""The default aligner."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from maniport._arrays import to_host
from maniport._checks import check_width
from maniport._chunks import map_threads, serial_blas
from maniport._errors import InputError
from maniport._progress import announce
from maniport._settings import check_choice, check_number, fresh_generator, generator
from maniport._types import Array, Matrix, Seed
from maniport.align._base import Aligner
from maniport.align._basis import Basis, fit_basis
from maniport.align._comparisons import gather
from maniport.align._dataset import Dataset, prepare_all
from maniport.align._exam import Exam
from maniport.align._inputs import read_metrics, read_tables
from maniport.align._placement import ByLandmarks, Placement
from maniport.align._questions import MOST_QUESTIONS, informative_questions, question_keys
from maniport.align._regimes import MOST_COMPONENTS, Regime, choose, grade
from maniport.align._scores import scores_by_kind, warn_near_chance, weakest
from maniport.align._solve import Named, fold_points, pose, row_maps, solve
from maniport.align._supervision import UNSUPERVISED, read_supervision, read_triplets
from maniport.align._transfer import carry
from maniport.align._validation import doubts
from maniport.columns.frames import Columns
from maniport.model.steps import Chain
from maniport.numerics import ordinal


@dataclass(frozen=True)
class _Session:
    """What `suggest` and a warm start need, and a saved model leaves out."""

    metrics: list[str]
    bases: list[Basis]
    problem: ordinal.Problem
    fit: ordinal.Posterior
    answered: Array


class ManifoldAligner(Aligner):
    """One embedding for several data sets, from comparisons, pairs or labels.

    It has two regimes, between which held-out supervision decides. In the *smooth* one, each data
    set's coordinates are smooth functions of its features, fitted by Bayesian logistic regression,
    which needs few answers and overrules wrong ones. In the *linear* one, data sets are turned onto
    one another in up to hundreds of dimensions, which finds exact partners between embedding
    models. Both place new rows, and time and memory are linear in the rows.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The embedding's dimension. "auto" takes as many as held-out supervision supports.
    metric : str, or a list or dict with one for each data set, default="auto"
        The distance within a data set: "euclidean", "standardized" (Euclidean on columns of equal
        variance), "cosine", "correlation", "manhattan", "jaccard" or "braycurtis". "auto" is
        Euclidean, on standardised columns if they seem to be in different units. With
        "precomputed", a data set is the square matrix of its distances, and a new row is its
        distances to the fitted rows.
    warm_start : bool, default=False
        When `fit` gets the same data sets again, keep their bases and start from the last fit.
        That suits asking and refitting in turn; give all the answers so far each time.
    random_state : int, Generator or None, default=0

    Attributes
    ----------
    embeddings_ : list of ndarray of shape (n_rows, n_components_)
        The weightiest dimension comes first. One that the supervision has no use for is all 0.
    n_components_ : int
    regime_ : {"smooth", "linear", "blend"}
        A blend has the smooth dimensions, and then the linear ones.
    correlations_ : ndarray of shape (n_components_,), or None
        How well held-out partners agree in each dimension, unless the regime is smooth.
    cv_scores_ : dict
        For each of "triplets", "pairs" and "labels" that was given, the share of held-out
        comparisons that the alignment predicts. Chance is 0.5, wrong answers count against it, and
        for pairs it is 1 - FOSCTTM. Pairs also give "partners_found": the share of held-out rows
        that are nearer to their partner than to any of up to 1,500 other rows of its data set. A
        score is NaN if there is too little to hold out.
    cv_score_ : float
        The score of the kind with the most facts, unless another kind's is surely lower.
    suspect_triplets_ : ndarray of int
        The answers that are more likely wrong than right, the likeliest first.
    error_probabilities_ : ndarray of shape (n_answers,)
        For every row of `triplets` and then of `odd_one_out`, the chance that it is wrong. A dict's
        rows count in its order.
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
        odd_one_out: Any = None,
        spot_checks: Any = None,
    ) -> Self:
        """Align `datasets`, from any mix of triplets, pairs and labels.

        Parameters
        ----------
        datasets : list or dict of array-like, sparse matrix or data frame
            They may differ in rows and in columns, and hold blanks and, in frames, categories. A
            dict gives them names. Of a Dask array only a sample is computed, and its embedding is
            lazy.
        triplets : array-like of shape (n, 3), or dict, optional
            ``(i, j, k)`` says that i is closer to j than to k. An array indexes the stacked rows,
            from 0. A dict has rows local to each data set: ``{("a", "b", "b"): [[3, 17, 40]]}``.
        pairs : array-like of shape (n, 2), or dict, optional
            Rows that correspond, in the same two forms: ``{("a", "b"): [[3, 17]]}``.
        labels : list or dict of array-like, optional
            For each data set a class for each row, with None or NaN for unknown; or None.
        weights : array-like of shape (n,) or (n, 2), or dict, optional
            How many answers each triplet stands for, or its votes for and against.
        odd_one_out : array-like of shape (n, 3), or dict, optional
            ``(i, j, k)`` says that k is the odd one of the three, in the forms of `triplets`.
        spot_checks : array-like of bool or int, optional
            Which of `triplets` were asked at random, as a mask or as positions. All are learnt
            from, but only these are scored, because suggested questions are hard on purpose.
        """
        tables, layout, columns = read_tables(datasets)
        check_number("n_components", self.n_components, 1, MOST_COMPONENTS, also=("auto",))
        check_choice("warm_start", self.warm_start, (True, False))
        metrics = read_metrics(layout, self.metric)
        known = read_supervision(layout, triplets, pairs, labels, weights, odd_one_out, spot_checks)
        rng = generator(self.random_state)
        sample_rngs, comparisons = rng.spawn(len(tables)), gather(known, rng)
        if not comparisons.votes.any():
            raise InputError(
                "There is nothing to learn from. Give triplets, pairs, or labels that put at "
                f"least two rows in one class and a row in another. {UNSUPERVISED}"
            )
        wanted = None if self.n_components == "auto" else int(self.n_components)
        with serial_blas():
            announce("Finding the shape of each data set")
            sets = prepare_all(tables, layout, columns, metrics, sample_rngs)
            earlier = self._earlier(sets, metrics)
            bases = earlier.bases if earlier else map_threads(fit_basis, sets)
            named = Named.of(sets, layout, comparisons)
            problem = pose(named, bases, comparisons)
            n_classes, start = known.labels.max() + 1, earlier.fit if earlier else None
            fit, held_out, rank = solve(problem, comparisons, wanted, n_classes, rng, start)
            exam = Exam(comparisons, named, bases, layout)
            points = fold_points(problem, bases, held_out, rank)
            maps = row_maps(problem, bases, fit, wanted or rank)
            smooth = Regime(
                "smooth", [*map(ByLandmarks, maps)], wanted or rank, grade(exam, points)
            )
            regime = choose(smooth, points, exam, sets, bases, named, wanted)

        announce("Placing every row")
        chains = [Chain([data.prepare, own]) for data, own in zip(sets, regime.steps, strict=True)]
        self._maps = [
            Placement(own.levels, steps) for own, steps in zip(columns, chains, strict=True)
        ]
        self._keep(layout, [steps.run(X) for steps, X in zip(chains, tables, strict=True)])
        self.feature_names_ = [own.names for own in columns]
        self.n_features_ = [X.shape[1] for X in tables]
        answered = comparisons.triplets[: comparisons.n_answered]
        self._session = _Session(metrics, bases, problem, fit, answered)
        self.regime_, self.correlations_ = regime.name, regime.correlations
        self.n_components_ = regime.n_components
        self.cv_scores_ = scores_by_kind(comparisons, regime.grades)
        self.cv_score_ = weakest(comparisons, self.cv_scores_)
        self.error_probabilities_ = doubts(problem, fit, comparisons, held_out, rank, known.n_odd)
        order = np.argsort(-self.error_probabilities_, kind="stable")
        self.suspect_triplets_ = order[self.error_probabilities_[order] > 0.5]
        warn_near_chance(self.cv_scores_, spot_checked=spot_checks is not None)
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
        placement = Placement.of(self._maps[s])
        columns = Columns(self.n_features_[s], self.feature_names_[s], placement.levels)
        rows = columns.encode("X", X, lazy=True, device=True)
        check_width(rows, columns.n_features, f"the data set {self._layout.names[s]!r}")
        return placement.steps.run(rows)

    def transfer(
        self,
        values: Any,
        source: Hashable = 0,
        target: Hashable = 1,
        n_neighbors: int = 5,
        *,
        rows: Any = None,
    ) -> Matrix:
        """Carry values that belong to the rows of `source` over to the rows of `target`.

        Each target row takes them from its nearest source rows, the nearer counting for more. A
        vote allows for classes whose shares differ between the two. Unless the regime is smooth,
        floats that a linear function of the embedding predicts about as well are translated by
        that function instead, as another model's vectors are.

        Parameters
        ----------
        values : array-like or sparse matrix of shape (n_rows,) or (n_rows, n_columns)
            A single column of text, integers or booleans holds labels, and is put to a vote.
            Floats, and wider tables, are numbers. Rows that hold None or NaN are passed over.
        source, target : int or name of a data set
        n_neighbors : int, default=5
        rows : array-like, sparse matrix or data frame, optional
            New rows with the features of `target`, to carry the values to in place of its own.

        Returns
        -------
        ndarray or sparse matrix, with a row for each row of `target`, or of `rows`
        """
        givers, takers = self._embedding(source), self._embedding(target)
        check_number("n_neighbors", n_neighbors, 1)
        new = takers if rows is None else to_host(self.transform(rows, target))
        if not hasattr(self, "regime_"):  # a model of format version 1 gives what it gave
            return carry(values, givers, new, n_neighbors)
        if self._layout.index(source) != self._layout.index(target):
            return carry(values, givers, new, n_neighbors, takers, self.correlations_)
        exact = None if self.correlations_ is None else np.ones(self.n_components_)
        return carry(values, givers, new, n_neighbors, None, exact)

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

    def _spacing(self, rows: Array, others: Array, matched: Array) -> Array:
        """Linear dimensions keep a row's noise, so it may be as far as from its own neighbours."""
        spacing = super()._spacing(rows, others, matched)
        if getattr(self, "correlations_", None) is None:
            return spacing
        return np.maximum(spacing, super()._spacing(rows, rows, np.arange(len(rows))))

    def _earlier(self, sets: list[Dataset], metrics: list[str]) -> _Session | None:
        """The last fit, if this one may start from it."""
        session = getattr(self, "_session", None) if self.warm_start else None
        if session is None or session.metrics != metrics:
            return None
        return session if all(map(Basis.suits, session.bases, sets)) else None
