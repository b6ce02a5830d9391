"""Data sets that correspond in many dimensions, as two models' embeddings do."""

import array_api_strict as strict
import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import orthogonal_procrustes, subspace_angles
from scipy.spatial.distance import cdist
from sklearn.cross_decomposition import CCA

import maniport as mp
from benchmarks.alignment_tasks import first_rows, retrieval
from benchmarks.correspondence import top_1
from maniport import ManifoldAligner
from maniport.datasets import make_triplets
from maniport.numerics.canonical import Link, Recipe, shared_maps


def found(model, new):
    return top_1(model.transform(new[0], 0), model.transform(new[1], 1))


@pytest.fixture(scope="module")
def model(models):
    return ManifoldAligner().fit(models.sets, pairs=first_rows(200))


def test_the_family_holds_procrustes_and_cca(rng):
    A = rng.normal(size=(200, 4)) * [3, 2, 1, 0.5]
    B = A @ rng.normal(size=(4, 4)) + rng.normal(size=(200, 4)) + 7
    links, flat = {(0, 1): Link.of(A, B)}, [np.ones(4)] * 2
    (W, shift), (V, other) = shared_maps(links, flat, Recipe(None, 0))
    turn = W @ np.linalg.inv(V)
    expected = orthogonal_procrustes(A - A.mean(axis=0), B - B.mean(axis=0))[0]
    assert_allclose(turn / np.linalg.norm(turn, 2), expected, atol=1e-6)
    assert_allclose((A @ W + shift).mean(axis=0), (B @ V + other).mean(axis=0), atol=1e-5)
    W = shared_maps(links, flat, Recipe(1e-9, 0))[0][0]
    theirs = CCA(2, tol=1e-12, max_iter=5000).fit(A, B).transform(A)
    assert subspace_angles((A - A.mean(axis=0)) @ W[:, :2], theirs).max() < 1e-4


def test_many_pairs_find_exact_partners(model, models):
    assert model.regime_ == "linear"
    assert 30 <= model.n_components_ <= 50
    assert found(model, models.new) > 0.99
    assert model.cv_scores_["partners_found"] > 0.97
    assert (np.diff(model.correlations_) <= 0).all()
    assert_array_equal(model.match().indices[:, 0], np.arange(600))
    assert_allclose(model.transform(models.sets[1][5:6], 1), model.embeddings_[1][5:6], atol=1e-9)


@pytest.mark.parametrize("rows", [np.arange(600)[::-1], np.arange(300, 600)])
def test_a_few_pairs_are_grown(rows, models):
    """Procrustes cannot place 40 dimensions from 15 pairs."""
    sets = [models.sets[0], models.sets[1][np.r_[:15, rows[rows >= 15]]]]
    for order in slice(None), slice(None, None, -1):
        model = ManifoldAligner().fit(sets[order], pairs=first_rows(15))
        assert found(model, models.new[order]) > 0.99


def test_wrong_pairs_cannot_confirm_themselves(models):
    sets = [models.sets[0], models.sets[1][::-1]]
    with pytest.warns(UserWarning, match="held-out pairs"):
        model = ManifoldAligner().fit(sets, pairs=first_rows(40))
    assert model.cv_scores_["partners_found"] < 0.1


def test_whole_rows_are_translated(model, models):
    (A, B), (new, truth) = models.sets, models.new
    assert top_1(model.transfer(B, 1, 0), B) > 0.99
    translated = model.transfer(B, 1, 0, rows=new)
    assert top_1(translated, truth) > 0.99
    assert np.square(translated - truth).mean() < 0.2 * truth.var(axis=0).mean()
    assert_allclose(model.transfer(B, 1, 0, rows=new[3:4]), translated[3:4], atol=1e-9)
    assert model.transfer(A[:, 0]).shape == (600,)


def test_what_is_not_linear_is_averaged(model, models):
    shares = model.transfer(np.eye(12)[models.classes])
    assert shares.min() >= 0
    assert np.mean(shares.argmax(axis=1) == models.classes) > 0.9


def test_dimensions_are_kept_even_if_a_few_would_find_every_partner(rng):
    X = rng.normal(size=(400, 40)) / np.arange(2, 42)
    turned = X @ np.linalg.qr(rng.normal(size=(40, 40)))[0]
    model = ManifoldAligner().fit([X[:300], turned[:300]], pairs=first_rows(300))
    translated = model.transfer(turned[:300], 1, 0, rows=X[300:])
    assert np.square(translated - turned[300:]).sum() < 0.05 * np.square(turned[300:]).sum()


def test_a_given_dimension_is_kept(models):
    for n_components in (20, 200):
        model = ManifoldAligner(n_components).fit(models.sets, pairs=first_rows(200))
        assert model.embeddings_[1].shape == (600, n_components)
        assert found(model, models.new) > 0.97


def test_three_models_in_a_chain(models, rng):
    third = models.hidden[:600] @ np.linalg.qr(rng.normal(size=(40, 40)))[0]
    later = np.arange(300, 500)[:, None].repeat(2, axis=1)
    pairs = first_rows(20) | {(2, 1): later}
    first, _, last = ManifoldAligner().fit([*models.sets, third], pairs=pairs).embeddings_
    assert top_1(first, last) > 0.98


def test_pairs_do_not_overrule_many_answers(models):
    """The answers are about one faint dimension, which the linear regime would drown."""
    faint = [models.hidden[:600, 15:16]] * 2
    answers, test = (make_triplets(faint, 3000, random_state=seed) for seed in (0, 1))
    model = ManifoldAligner().fit(models.sets, pairs=first_rows(100), triplets=answers)
    assert model.score(test) > 0.7
    assert model.regime_ != "linear"


@pytest.mark.parametrize(
    ("metric", "convert"),
    [
        ("auto", sp.csr_array),
        ("auto", lambda X: (1e6 * X).astype(np.float32)),
        ("auto", lambda X: np.where(np.arange(len(X))[:, None] == 7, 1e12, X)),
        ("correlation", sp.csr_array),
        ("cosine", np.asarray),
        ("manhattan", np.asarray),
    ],
)
def test_other_inputs(metric, convert, models):
    sets = [convert(models.sets[0]), models.sets[1]]
    model = ManifoldAligner(metric=metric).fit(sets, pairs=first_rows(200))
    assert found(model, [convert(models.new[0]), models.new[1]]) > 0.95


def test_a_blend_is_saved_and_runs_anywhere(rng, tmp_path):
    hidden = rng.normal(size=(500, 12))
    sets = [hidden + 0.3 * rng.normal(size=hidden.shape) for _ in range(2)]
    labels = [(hidden[:, 0] > 0).astype(int)] * 2
    model = ManifoldAligner().fit(sets, pairs=first_rows(250), labels=labels)
    assert model.regime_ == "blend"
    assert len(model.correlations_) == model.n_components_ == model.embeddings_[0].shape[1]
    mp.save(model, tmp_path / "model")
    loaded, new = mp.load(tmp_path / "model"), np.where(sets[0] > 2, np.nan, sets[0])
    placed = model.transform(new, 0)
    assert np.isfinite(placed).all()
    assert_array_equal(loaded.transform(new, 0), placed)
    assert_array_equal(loaded.transfer(sets[0]), model.transfer(sets[0]))
    assert loaded.cv_scores_ == model.cv_scores_
    assert_allclose(loaded.transform(da.from_array(new, 100), 0).compute(), placed, atol=1e-7)
    assert_allclose(np.asarray(loaded.transform(strict.asarray(new), 0)), placed, atol=1e-7)
    assert model.suggest(3).shape == (3, 3)


@pytest.mark.parametrize("Aligner", [ManifoldAligner, mp.SDMA, mp.LaplacianAligner])
def test_precomputed_distances_equal_the_metric(Aligner, sheets):
    told = (
        {"pairs": sheets.pairs} if Aligner is mp.LaplacianAligner else {"triplets": sheets.triplets}
    )
    plain = Aligner(metric="euclidean").fit(sheets.sets, **told)
    given = Aligner(metric="precomputed").fit([1e4 * cdist(X, X) for X in sheets.sets], **told)
    distances = [cdist(*model.embeddings_) for model in (plain, given)]
    assert_allclose(*distances, atol=0.03 * distances[0].max())


def test_precomputed_distances_place_new_rows(models, tmp_path):
    (A, B), (new, other) = models.sets, models.new
    model = ManifoldAligner(metric={0: "precomputed"}).fit([cdist(A, A), B], pairs=first_rows(200))
    mp.save(model, tmp_path / "model")
    assert found(mp.load(tmp_path / "model"), [cdist(new, A), other]) > 0.99
    with pytest.raises(mp.InputError, match="expecting 600 features"):
        model.transform(cdist(new, new), 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda D: D[:, :50], "square"),
        (lambda D: np.exp(-D), "0 on the diagonal"),
        (lambda D: -D, "negative"),
        (np.triu, "symmetric"),
        (sp.csr_array, "dense"),
        (lambda D: np.where(D > 1, np.nan, D), "blanks"),
    ],
)
def test_what_is_no_distance_is_refused(spoil, message, sheets):
    A, B = (cdist(X, X) for X in sheets.sets)
    with pytest.raises(mp.InputError, match=rf"datasets\[1\] must .*{message}"):
        ManifoldAligner(metric="precomputed").fit([A, spoil(B)], pairs=sheets.pairs)


@pytest.mark.parametrize(("n_pairs", "bar"), [(20, 0.95), (2000, 0.995)])
def test_two_sentence_models(n_pairs, bar, real_data):
    sets, new = retrieval("news", n_pairs, same_rows=False)
    assert found(ManifoldAligner().fit(sets, pairs=first_rows(n_pairs)), new) >= bar
