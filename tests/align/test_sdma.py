import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh, null_space
from sklearn.exceptions import ConvergenceWarning
from sklearn.manifold import _locally_linear

from benchmarks.alignment_tasks import comparisons
from maniport import SDMA, CollapseWarning
from maniport.datasets import make_triplets
from maniport.metrics import triplet_margins
from maniport.numerics import sdp
from tests.sdp_oracle import program


def scale(model, triplets):
    F = model.factor_
    return (
        np.vdot(F, model.regularizer_ @ F)
        + model.alpha_ * np.abs(triplet_margins(F, triplets)).sum()
    )


@pytest.mark.filterwarnings("ignore::maniport.CollapseWarning", "ignore:Solution may be inaccurate")
@pytest.mark.parametrize("regularizer", ["laplacian", "lle"])
@pytest.mark.parametrize(("sizes", "alpha"), [([24], 0.01), ([14, 18], 0.003), ([10, 12, 9], 0.3)])
def test_the_optimum_matches_cvxpy(sizes, alpha, regularizer, rng):
    places = [rng.random((n, 2)) for n in sizes]
    sets = [np.tanh(own @ rng.normal(size=(2, 4))) for own in places]
    across = make_triplets(places, 60, random_state=rng)
    triplets = np.vstack([across, make_triplets([np.vstack(places)], 30, random_state=rng)])
    model = SDMA(alpha=alpha, regularizer=regularizer, mu=0.1, tol=1e-6)
    model.fit(sets, triplets=triplets, pairs=[[0, sum(sizes) - 1]])
    optimum = program(model.regularizer_, triplets, sizes, alpha)[0].solve("CLARABEL")
    slack = 1e-3 * scale(model, triplets)
    assert model.objective_ == pytest.approx(optimum, abs=slack)
    assert model.lower_bound_ <= optimum + slack


def test_the_defaults_keep_their_promises(sheets):
    model = SDMA().fit(sheets.sets, triplets=sheets.triplets)
    F, margins = model.factor_, triplet_margins(model.factor_, sheets.triplets)
    for block in np.split(F, 2):
        assert_allclose(block.sum(axis=0), 0, atol=1e-10)
        assert np.sum(block**2) == pytest.approx(1)
    assert margins.min() >= -1e-3 * np.mean(np.sum(F**2, axis=1))
    assert model.objective_ == pytest.approx(
        np.vdot(F, model.regularizer_ @ F) - model.alpha_ * margins.sum()
    )
    assert model.objective_ - model.lower_bound_ <= 1e-3 * scale(model, sheets.triplets)
    assert_allclose(np.linalg.norm(np.vstack(model.embeddings_), axis=0), np.linalg.svd(F)[1][:2])


def test_lanczos_and_the_dense_certificate_agree(sheets, monkeypatch):
    exact = SDMA(alpha=0.002, tol=1e-5).fit(sheets.sets, triplets=sheets.triplets)
    monkeypatch.setattr(sdp, "_DENSE_ROWS", 0)
    model = SDMA(alpha=0.002).fit(sheets.sets, triplets=sheets.triplets)
    assert model.converged_
    assert model.lower_bound_ <= exact.objective_


def test_without_triplets_it_is_an_eigenproblem_and_says_that_it_collapsed(sheets):
    with pytest.warns(CollapseWarning, match="1 of the 2 dimensions"):
        model = SDMA(tol=1e-6).fit(sheets.sets[1])
    centred = null_space(np.ones((1, 120)))
    assert model.objective_ == pytest.approx(
        eigh(centred.T @ model.regularizer_ @ centred)[0][0], rel=1e-5
    )


def test_the_regularizers(sheets):
    X = sheets.sets[1]
    plain, paired = (
        SDMA(regularizer="lle", n_neighbors=7, mu=3)
        .fit([X, X], triplets=sheets.triplets, pairs=p)
        .regularizer_
        for p in (None, [[2, 122]])
    )
    residual = np.eye(120) - _locally_linear.barycenter_kneighbors_graph(X, 7).toarray()
    assert_allclose(plain[:120, :120].toarray(), residual.T @ residual, atol=1e-4)
    step = np.eye(240)[2] - np.eye(240)[122]
    assert_allclose((paired - plain).toarray(), 3 * np.outer(step, step), atol=1e-12)


def test_a_pinned_rank_solves_the_qcqp(sheets):
    free, pinned = (
        SDMA(alpha=0.002, rank=r).fit(sheets.sets, triplets=sheets.triplets) for r in (None, 2)
    )
    assert pinned.factor_.shape[1] == 2
    assert pinned.violation_ <= 1e-3
    assert pinned.objective_ >= free.lower_bound_
    assert pinned.score(sheets.test) > 0.88


def test_wrong_answers_are_refused(sheets):
    contradicted = np.vstack([sheets.triplets[:200], sheets.triplets[:200, [0, 2, 1]]])
    guessed = make_triplets([sheets.places] * 2, 400, flip=0.5, random_state=0)
    for triplets, alpha in [(contradicted, "auto"), (contradicted, 0.01), (guessed, "auto")]:
        with pytest.raises(ValueError, match=r"collapsed.*ManifoldAligner"):
            SDMA(alpha=alpha).fit(sheets.sets, triplets=triplets)


def test_infeasible_triplets_are_refused(rng):
    # Two rows with trace 1 lie farther apart than ten can all lie from each other.
    triplets = [[0, 1, k] for k in range(2, 12)] + [[1, 0, k] for k in range(2, 12)]
    with pytest.raises(ValueError, match="infeasible"):
        SDMA(alpha=0.01).fit([rng.random((2, 2)), rng.random((10, 2))], triplets=triplets)


def test_it_says_when_it_stops_early(sheets):
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        assert not SDMA(max_iter=5).fit(sheets.sets, triplets=sheets.triplets).converged_


@pytest.mark.parametrize(
    ("task", "options", "bar"), [("coil", {}, 0.85), ("surfaces", {"n_rows": 250}, 0.88)]
)
def test_accuracy(task, options, bar, real_data):
    draws = (comparisons(task, seed, 2000, **options) for seed in range(5))
    assert (
        np.mean([SDMA().fit(sets, triplets=train).score(test) for sets, train, test in draws])
        >= bar
    )
