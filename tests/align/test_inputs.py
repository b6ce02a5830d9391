"""What users bring, for every aligner."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import procrustes
from sklearn.base import clone

from maniport import SDMA, LaplacianAligner, ManifoldAligner
from maniport.datasets import make_triplets
from maniport.metrics import foscttm
from maniport.numerics.spaces import METRICS

every = pytest.mark.parametrize("Aligner", [ManifoldAligner, SDMA, LaplacianAligner])
by_triplets = pytest.mark.parametrize("Aligner", [ManifoldAligner, SDMA])


def fit(Aligner, sheets, sets=None, **settings):
    told = {"pairs": sheets.pairs} if Aligner is LaplacianAligner else {"triplets": sheets.triplets}
    return Aligner(**settings).fit(sheets.sets if sets is None else sets, **told)


def assert_same_shape(first, second):
    assert procrustes(np.vstack(first.embeddings_), np.vstack(second.embeddings_))[2] < 1e-3


@every
@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: X.astype(np.float32),
        lambda X: X * 1e6,
        lambda X: X * 1e-9,
        lambda X: X + 1e6,
        lambda X: sp.csc_matrix(X + 1e6),
        lambda X: np.c_[X, np.full(len(X), 7.7)],
        pd.DataFrame,
        pl.DataFrame,
    ],
)
def test_the_same_data_gives_the_same_alignment(Aligner, convert, sheets):
    assert_same_shape(
        fit(Aligner, sheets, [sheets.sets[0], convert(sheets.sets[1])]), fit(Aligner, sheets)
    )


@every
@pytest.mark.parametrize("fault", ["units", "outliers", "zero rows", "copies", "pieces"])
def test_awkward_values(Aligner, fault, sheets):
    X = sheets.sets[0].copy()
    if fault == "units":
        X *= [1e-4, 1e4, 1]
    elif fault == "outliers":
        X[-3:, 0] = [1e9, -1e12, 1e6]
    elif fault == "zero rows":
        X[-3:] = 0
    elif fault == "pieces":
        X[sheets.places[:, 0] > 0.5] += 50
    sets = [X, sheets.sets[1]]
    if fault == "copies":
        sets[1] = np.vstack([sets[1], np.tile(sets[1][0], (120, 1))])
    model = fit(
        Aligner, sheets, sets, **({"n_components": 3} if Aligner is LaplacianAligner else {})
    )
    assert np.isfinite(np.vstack(model.embeddings_)).all()
    assert model.score(sheets.test) > (0.88 if Aligner is ManifoldAligner else 0.6)


@every
@pytest.mark.filterwarnings("ignore::maniport.CollapseWarning")
def test_fewer_rows_than_neighbours(Aligner):
    model = Aligner().fit(
        [[[0], [1], [3]], [[5, 0], [6, 1], [9, 1]]], pairs={(0, 1): [[0, 0], [2, 2]]}
    )
    assert model.match().indices[[0, 2], 0].tolist() == [0, 2]


@every
@pytest.mark.parametrize("metric", METRICS)
def test_metrics_agree_on_dense_and_sparse_rows(Aligner, metric, sheets, rng):
    gaps = np.linalg.norm(sheets.places[:, None] - rng.random((200, 2)), axis=2)
    X = np.maximum(0.4 - gaps, 0)
    dense, sparse = (
        fit(Aligner, sheets, [sheets.sets[0], f(X)], metric={1: metric})
        for f in (np.array, sp.csr_array)
    )
    assert_same_shape(dense, sparse)
    assert dense.score(sheets.test) > 0.8


@by_triplets
def test_local_and_stacked_forms_agree(Aligner, sheets):
    first = sheets.triplets[:, 0] < 120
    local = {
        ("a", "b", "b"): sheets.triplets[first] - [0, 120, 120],
        (1, 0, "a"): (sheets.triplets[~first] - [120, 0, 0]).tolist(),
    }
    stacked = np.vstack([sheets.triplets[first], sheets.triplets[~first]]).astype(np.uint32)
    named = Aligner().fit(
        dict(zip("ab", sheets.sets, strict=True)), triplets=local, pairs={("b", "a"): [[3, 3]]}
    )
    plain = Aligner().fit(sheets.sets, triplets=stacked, pairs=[[123, 3]])
    assert_allclose(named.embeddings_, plain.embeddings_, atol=1e-9)
    assert named.score(local) == plain.score(stacked)


@every
def test_three_sets_in_a_chain(Aligner, sheets):
    sets = {"a": sheets.sets[0], "b": sheets.sets[1], "c": sheets.places @ [[1, 2], [-2, 1]]}
    told = {"pairs": dict.fromkeys([("a", "b"), ("b", "c")], sheets.pairs[0, 1])}
    if Aligner is SDMA:
        told = {"triplets": np.vstack([sheets.triplets, sheets.triplets + 120])}
    a, _, c = Aligner().fit(sets, **told).embeddings_
    assert foscttm(a, c) < 0.05


@every
def test_partial_labels_align(Aligner, rng):
    y = np.arange(150) % 3
    sets = [4 * np.eye(width)[y] + 0.5 * rng.normal(size=(150, width)) for width in (4, 7)]
    names = np.array(["cat", "dog", "eel"], object)[y]
    labels = [[*names[:30], *[None] * 120], pd.Series([*names[:30], *[np.nan] * 120])]
    model = Aligner().fit(sets, labels=labels)
    assert np.mean(model.transfer(labels[0]) == names) > 0.97


@every
def test_a_loose_data_set_is_named(Aligner, sheets):
    sets = {"a": sheets.sets[0], "b": sheets.sets[1], "stray": sheets.places}
    with pytest.raises(ValueError, match="ties the data set 'stray'"):
        Aligner().fit(sets, pairs=sheets.pairs)
    with pytest.raises(ValueError, match="indexes the stacked rows"):
        Aligner().fit(sheets.sets, pairs=[[3, 17]])


@by_triplets
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([0, -1, 130], "row 1: -1 is not a whole number"),
        ([0, 1.5, 130], "row 1: 1.5 is not"),
        ([0, np.nan, 130], "row 1: nan is not"),
        ([1, 500, 130], "row 1: 500 is not a whole number from 0 to 239.$"),
        ([1, 240, 130], "counting from 1"),
        ([0, 130, 130], "row 1: .* names one row twice"),
    ],
)
def test_bad_indices_are_refused_with_their_row(Aligner, bad, message, sheets):
    with pytest.raises(ValueError, match=message):
        Aligner().fit(sheets.sets, triplets=[[1, 121, 122], bad])


@every
def test_bad_data_and_settings_are_refused(Aligner, sheets):
    holed = sheets.sets[1].copy()
    holed[4, 2] = np.inf if Aligner is ManifoldAligner else np.nan
    for X, message in [
        (holed, r"datasets\[1\] holds .*infinity at row 4, column 2"),
        (np.ones((120, 2)), "are the same"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(Aligner, sheets, [sheets.sets[0], X])
    for name in Aligner().get_params():
        for value in (-1, "many"):
            with pytest.raises(ValueError, match=name):
                fit(Aligner, sheets, **{name: value})


@every
def test_clones_and_pickles_agree(Aligner, sheets):
    model = fit(Aligner, sheets)
    again = fit(Aligner, sheets, **clone(model).get_params())
    for twin in (again, pickle.loads(pickle.dumps(model))):
        assert_array_equal(twin.embeddings_, model.embeddings_)


@by_triplets
def test_one_data_set(Aligner, sheets):
    triplets, test = (make_triplets([sheets.places], 600, random_state=seed) for seed in (0, 1))
    assert Aligner().fit(sheets.sets[1], triplets=triplets).score(test) > 0.88


@pytest.mark.parametrize("Aligner", [SDMA, LaplacianAligner])
def test_too_many_rows_are_refused_at_once(Aligner):
    with pytest.raises(ValueError, match=r"at most 100,000 rows.*ManifoldAligner"):
        Aligner().fit([np.zeros((60_000, 1))] * 2, pairs=[[0, 60_000]])
