"""A random forest on the most telling features, which suits mixed tables."""

import warnings
from typing import Any

import numpy as np
from scipy.special import chdtri
from sklearn.tree import DecisionTreeClassifier

from maniport._chunks import map_threads
from maniport._types import Array
from maniport.adapt._training import Learner, Training, calibrated
from maniport.model.steps import Chain, Linear, Trees
from maniport.numerics.rows import column_energies

_N_TREES, _LEAF_ROWS, _DEPTH = 40, 3, 14
#: Trees cost too much time beyond these many features and rows, and memory beyond these classes.
_MOST_FEATURES, _MOST_ROWS, _MOST_CLASSES = 100, 20_000, 32


def fit_forest(training: Training, rng: np.random.Generator) -> Learner | None:
    """The forest, scored out of bag; or None if there are no features or classes that suit it."""
    training = training.first(_MOST_ROWS)
    if training.n_classes > _MOST_CLASSES or not len(chosen := _telling_features(training)):
        return None
    picks = np.zeros((training.X.shape[1], len(chosen)), np.float32)
    picks[chosen, np.arange(len(chosen))] = 1
    select, (n_rows, n), y = Linear.of(picks), (len(training.y), training.n_held_out), training.y
    X = np.ascontiguousarray(select(training.X), np.float32)

    def grow(own: np.random.Generator) -> tuple[Any, Array, Array]:
        draws = np.bincount(own.integers(n_rows, size=n_rows), minlength=n_rows)
        tree = DecisionTreeClassifier(
            max_features="sqrt",
            max_depth=_DEPTH,
            min_samples_leaf=_LEAF_ROWS,
            random_state=own.integers(2**31),
        ).fit(X, y, draws * training.sample_weight, check_input=False)
        unseen = draws[:n, None] == 0
        return tree.tree_, unseen * tree.tree_.predict(X[:n]), unseen

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        trees, votes, unseen = zip(*map_threads(grow, rng.spawn(_N_TREES)), strict=True)
    held_out = np.sum(votes, axis=0) / np.maximum(np.sum(unseen, axis=0), 1)
    return calibrated(Chain([select, tree_table(trees)]), held_out, training)


def tree_table(trees: Any) -> Trees:
    """The step that scikit-learn's fitted ``tree_`` objects amount to."""
    roots = np.cumsum([0] + [tree.node_count for tree in trees])[:-1]
    children = []
    for root, tree in zip(roots, trees, strict=True):
        own = np.c_[tree.children_left, tree.children_right]
        children.append(root + np.where(own < 0, np.arange(len(own))[:, None], own).ravel())
    return Trees(
        roots,
        np.concatenate([np.maximum(tree.feature, 0) for tree in trees]),
        np.concatenate([tree.threshold for tree in trees]),
        np.concatenate(children),
        np.concatenate([tree.value[:, 0] for tree in trees]).astype(np.float32),
        max(tree.max_depth for tree in trees),
    )


def _telling_features(training: Training) -> Array:
    """All features if they are few, or else those whose class means differ beyond all chance.

    Noise is seldom chosen, so choosing does not flatter the out-of-bag scores. If many features
    tell, as pixels do, none is chosen: trees need the signal to lie in a few.
    """
    energies = column_energies(training.X) / len(training.y)
    if len(varying := np.flatnonzero(energies > 1e-12)) <= _MOST_FEATURES:
        return varying
    members = training.indicators()
    members = (members - members.mean(axis=0)) / np.sqrt(members.sum(axis=0))
    sums = (training.X.T @ members)[varying]
    statistics = np.vecdot(sums, sums) / energies[varying]
    telling = varying[statistics > chdtri(training.n_classes - 1, 1 / len(varying))]
    return telling if len(telling) <= _MOST_FEATURES else telling[:0]
