import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import eigh, subspace_angles
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA

from benchmarks.alignment_tasks import comparisons, material, pairs
from maniport import LaplacianAligner, ManifoldAligner, find_pairs
from maniport.datasets import make_surfaces, make_triplets
from maniport.metrics import foscttm, triplet_margins


@pytest.fixture(scope="module")
def model(sheets):
    frame = pd.DataFrame(sheets.sets[1], columns=list("vwxyz"))
    return ManifoldAligner().fit({"a": sheets.sets[0], "b": frame}, triplets=sheets.triplets)


def test_transform_returns_the_embedding_of_fitted_rows(model, sheets):
    assert_allclose(model.transform(sheets.sets[0], "a"), model.embeddings_[0], atol=1e-9)
    assert_allclose(
        model.transform(sp.csr_array(sheets.sets[0][7:8]), 0), model.embeddings_[0][7:8], atol=1e-7
    )
    shuffled = pd.DataFrame(sheets.sets[1], columns=list("vwxyz"))[list("zyxwv")]
    assert_allclose(model.transform(shuffled, dataset="b"), model.embeddings_[1], atol=1e-9)
    for dataset, message in [
        (None, "which data set"),
        ("c", "no data set 'c'"),
        ("b", "has 3 features"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.transform(sheets.sets[0], dataset)


def test_new_rows_are_placed_as_well_as_old_ones(surfaces):
    model = ManifoldAligner().fit(
        surfaces.sets, triplets=make_triplets(surfaces.places, 400, random_state=0)
    )
    sets, places = make_surfaces(random_state=1)
    placed = np.vstack([model.transform(X, s) for s, X in enumerate(sets)])
    held = np.mean(triplet_margins(placed, make_triplets(places, 3000, random_state=2)) > 0)
    assert held > model.score(surfaces.test) - 0.02 > 0.91


@pytest.mark.parametrize("dimension", [2, 3, 5])
def test_it_finds_the_dimension(dimension, rng):
    places = rng.random((300, dimension))
    sets = [places @ rng.normal(size=(dimension, width)) for width in (8, 12)]
    model = ManifoldAligner().fit(sets, triplets=make_triplets([places] * 2, 3000, random_state=0))
    assert model.n_components_ == model.embeddings_[1].shape[1] == dimension


def test_it_knows_its_quality_and_its_wrong_answers(surfaces):
    triplets = make_triplets(surfaces.places, 800, flip=0.1, random_state=0)
    wrong = triplet_margins(np.vstack(surfaces.places), triplets) < 0
    model = ManifoldAligner().fit(surfaces.sets, triplets=triplets)
    fresh = make_triplets(surfaces.places, 5000, flip=0.1, random_state=1)
    assert model.cv_score_ == pytest.approx(model.score(fresh), abs=0.04)
    assert wrong[model.suspect_triplets_].mean() > 0.8
    assert wrong[model.suspect_triplets_].sum() > 0.65 * wrong.sum()
    clean = np.where(wrong[:, None], triplets[:, [0, 2, 1]], triplets)
    assert len(ManifoldAligner().fit(surfaces.sets, triplets=clean).suspect_triplets_) < 8


def test_cross_validation_is_not_fooled(sheets, rng):
    guesses = make_triplets([sheets.places] * 2, 400, flip=0.5, random_state=0)
    assert ManifoldAligner().fit(sheets.sets, triplets=np.tile(guesses, (5, 1))).cv_score_ < 0.6
    pairs = {(0, 1): np.column_stack([rng.permutation(120), np.arange(120)])}
    for nonsense in {"pairs": pairs}, {"labels": list(rng.integers(3, size=(2, 120)))}:
        with pytest.warns(UserWarning, match="chance is 50%"):
            assert ManifoldAligner().fit(sheets.sets, **nonsense).cv_score_ < 0.6
    assert np.isnan(ManifoldAligner().fit(sheets.sets, triplets=[[0, 120, 121]]).cv_score_)


def test_votes_equal_repeats_and_the_majority_wins(sheets):
    right = sheets.triplets[:300]
    wrong = right[:, [0, 2, 1]]
    repeated = ManifoldAligner().fit(sheets.sets, triplets=np.vstack([right, wrong, right, right]))
    voted = ManifoldAligner().fit(sheets.sets, triplets=wrong, weights=np.tile([1, 3], (300, 1)))
    weighted = ManifoldAligner().fit(
        sheets.sets, triplets=np.vstack([right, wrong]), weights=np.repeat([3, 1], 300)
    )
    for other in (voted, weighted):
        assert_allclose(other.embeddings_, repeated.embeddings_, atol=1e-9)
    assert repeated.score(sheets.test) > 0.9
    with pytest.raises(ValueError, match="weights, row 0"):
        ManifoldAligner().fit(sheets.sets, triplets=right, weights=-np.ones(300))


def test_small_weights_are_not_taken_for_no_evidence(sheets):
    model = ManifoldAligner().fit(
        sheets.sets, triplets=sheets.triplets, weights=np.full(1200, 1 / 1200)
    )
    assert model.score(sheets.test) > 0.95


def test_match(model):
    found = model.match("b", "a", n_neighbors=3)
    distances = cdist(model.embeddings_[1], model.embeddings_[0])
    assert_array_equal(found.indices, distances.argsort()[:, :3])
    assert_allclose(found.distances, np.sort(distances)[:, :3])
    assert not found.unmatched.any()
    assert (model.match("a", "a").indices[:, 0] != np.arange(120)).all()


@pytest.mark.parametrize("supervision", ["triplets", "pairs"])
def test_rows_with_no_counterpart_are_flagged(supervision, sheets, rng):
    places = rng.random((600, 2))
    kept = places[:, 0] < 0.5
    sets = [np.c_[places, places.prod(axis=1)], np.sin(places[kept] @ rng.normal(size=(2, 4)))]
    told = {
        "triplets": make_triplets([places, places[kept]], 600, random_state=0),
        "pairs": {(0, 1): np.column_stack([np.flatnonzero(kept), np.arange(kept.sum())])[:60]},
    }
    unmatched = ManifoldAligner().fit(sets, **{supervision: told[supervision]}).match().unmatched
    assert unmatched[kept].mean() < 0.05
    assert unmatched[places[:, 0] > 0.8].mean() > 0.8


def test_transfer(model, sheets):
    u = sheets.places[:, 0]
    assert np.abs(model.transfer(u) - u).mean() < 0.04
    assert np.abs(model.transfer(np.where(np.arange(120) % 4, u, np.nan)) - u).mean() < 0.05
    rows = model.transfer(sheets.sets[1], "b", "a")
    assert np.abs(rows - sheets.sets[1]).mean() < 0.05
    assert_allclose(model.transfer(sp.csr_array(sheets.sets[1]), "b", "a").toarray(), rows)
    side = (u > 0.5).astype(int)
    for classes in (np.array([10, -1]), np.array(["x", "007"]), np.array([True, False])):
        for convert in (np.asarray, np.ndarray.tolist, pd.Categorical):
            carried = model.transfer(convert(classes[side]))
            assert carried.dtype.kind == classes.dtype.kind
            assert np.mean(carried == classes[side]) > 0.9


def test_few_pairs_among_many_rows():
    sets, places = make_surfaces(30_000, random_state=0)
    sets[0], places[0] = sets[0][:5000], places[0][:5000]
    known = np.column_stack([np.arange(100), cdist(places[0][:100], places[1]).argmin(axis=1)])
    model = ManifoldAligner().fit(sets, pairs={(0, 1): known})
    assert np.linalg.norm(places[1][model.match().indices[:, 0]] - places[0], axis=1).mean() < 0.04


def test_shared_features_align_with_no_answers(sheets, rng):
    shared = sheets.places @ rng.normal(size=(2, 3))
    a = pd.DataFrame(np.c_[shared, sheets.sets[0]], columns=list("pqrabc"))
    b = pd.DataFrame(np.c_[sheets.sets[1], 3 * shared[:, ::-1] + 5], columns=list("vwxyzrqp"))
    found = find_pairs({"a": a, "b": b[::-1]})
    assert_array_equal(found["a", "b"], np.column_stack([np.arange(120), np.arange(120)[::-1]]))
    assert_array_equal(find_pairs([sp.csr_array(shared), 2 * shared[::-1]])[0, 1], found["a", "b"])
    first, second = ManifoldAligner().fit({"a": a, "b": b[::-1]}, pairs=found).embeddings_
    assert foscttm(first, second[::-1]) < 0.01
    with pytest.raises(ValueError, match="share no features"):
        find_pairs(sheets.sets)
    with pytest.raises(ValueError, match="'nope'"):
        find_pairs([a, b], ["p", "nope"])


def test_laplacian_alignment_is_the_generalised_eigenproblem(sheets, monkeypatch):
    from maniport.align.paper import _laplacian

    seen = []
    solve = _laplacian.smoothest
    monkeypatch.setattr(_laplacian, "smoothest", lambda *args: seen.extend(args) or solve(*args))
    monkeypatch.setattr("maniport.numerics.graphs._DENSE_ROWS", 0)
    model = LaplacianAligner(3).fit(sheets.sets, pairs=sheets.pairs)
    values, vectors = eigh(seen[0].toarray(), np.diag(seen[1]))
    assert_allclose(model.eigenvalues_, values[1:4], atol=1e-8)
    assert subspace_angles(np.vstack(model.embeddings_), vectors[:, 1:4]).max() < 1e-3
    with pytest.raises(ValueError, match="cannot use triplets"):
        LaplacianAligner().fit(sheets.sets, triplets=sheets.triplets)


@pytest.mark.parametrize(
    ("task", "flip", "bar"),
    [
        ("coil", 0, 0.90),
        ("coil", 0.1, 0.82),
        ("heads", 0, 0.88),
        ("heads", 0.1, 0.81),
        ("surfaces", 0, 0.93),
        ("surfaces", 0.1, 0.90),
    ],
)
def test_comparison_tasks(task, flip, bar, real_data):
    draws = (comparisons(task, seed, flip=flip) for seed in range(5))
    assert (
        np.mean([ManifoldAligner(2).fit(X, triplets=train).score(test) for X, train, test in draws])
        >= bar
    )


@pytest.mark.parametrize(("n_triplets", "bar"), [(300, 0.80), (1000, 0.83), (22_801, 0.87)])
def test_peoples_answers(n_triplets, bar, real_data):
    draws = (material(seed, n_triplets) for seed in range(3))
    assert (
        np.mean([ManifoldAligner(4).fit(X, triplets=train).score(test) for X, train, test in draws])
        >= bar
    )


@pytest.mark.parametrize(
    ("task", "n_pairs", "bar"), [("snareseq", 20, 0.150), ("pbmc", 100, 0.095)]
)
def test_pair_tasks(task, n_pairs, bar, real_data):
    scores = []
    for sets, known, hidden in (pairs(task, seed, n_pairs) for seed in range(5)):
        first, second = ManifoldAligner().fit(sets, pairs={(0, 1): known}).embeddings_
        scores.append(foscttm(first[hidden[:, 0]], second[hidden[:, 1]]))
    assert np.mean(scores) <= bar


@pytest.mark.parametrize(
    ("shares", "units"),
    [([0.8, 0.05, 0.05, 0.05, 0.05], 30), ([0.5, 0.5, 0, 0, 0], 1), (np.eye(5)[0], 1)],
)
def test_pairs_are_found_whatever_the_composition(shares, units, rng):
    centres, a, b = 1.5 * rng.normal(size=(5, 20)), np.arange(600) % 5, rng.choice(5, 400, p=shares)
    A, B = (centres[y] + rng.normal(size=(len(y), 20)) for y in (a, b))
    first, second = find_pairs([A, units * B])[0, 1].T
    assert np.mean(a[first] == b[second]) > 0.9


def test_auto_standardises_mixed_units_but_not_principal_components(rng):
    def same(X, metric):
        fits = [ManifoldAligner(2, metric=m).fit(X, labels=y) for m in ("auto", metric)]
        return np.allclose(*(model.embeddings_[0] for model in fits))

    X, y = load_wine(return_X_y=True)
    assert same(X[:, :6], "standardized")
    assert same(PCA(8).fit_transform(X[:, :12]), "euclidean")
    noise = rng.normal(size=(len(y), 8))
    for order in slice(None), slice(None, None, -1):
        assert same(np.c_[10 * y, noise][:, order], "euclidean")
        assert same(np.c_[1000 * y, noise][:, order], "standardized")


def test_likely_mistakes_are_pointed_out(sheets):
    A, B = sheets.sets
    with pytest.raises(ValueError, match="both are of one data set"):
        ManifoldAligner().fit([A[:50], B], pairs=[[1, 70], [2, 9], [3, 100]])
    sides = (sheets.places[:, 0] > np.median(sheets.places[:, 0])).astype(int)
    with pytest.warns(UserWarning, match="-1 counts as a class"):
        ManifoldAligner().fit([A, B], labels=[sides, np.where(np.arange(120) < 20, sides, -1)])
    with pytest.raises(ValueError, match="as text and as a number"):
        ManifoldAligner().fit([A, B], labels=[sides, sides.astype(str)])


def test_one_column_of_labels_is_voted_on(model):
    labels = np.arange(120) % 3
    assert_array_equal(model.transfer(pd.DataFrame(labels))[:, 0], model.transfer(labels))
