"""Each stage of the default, alone, against an oracle or an identity."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import special_ortho_group
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

from maniport.adapt import _evidence
from maniport.adapt._domains import from_separate
from maniport.adapt._features import fit_geodesic, fit_rotation
from maniport.adapt._forest import fit_forest, tree_table
from maniport.adapt._kernel_ridge import fit_kernel_ridge
from maniport.adapt._labelled import reweigh
from maniport.adapt._learners import classify_by_kernel, without_negligible
from maniport.adapt._linear import fit_discriminant, fit_logistic
from maniport.adapt._matching import Population
from maniport.adapt._recipe import Recipe
from maniport.adapt._sampling import draw_rows, even_order
from maniport.adapt._self_training import balance, self_train
from maniport.adapt._source import prepare_source
from maniport.adapt._study import study
from maniport.adapt._suggest import informative, representative
from maniport.adapt._training import Training
from maniport.adapt._trust import checked_estimate, estimate, power_for
from maniport.model.steps import Root
from maniport.numerics.calibration import estimate_prior, fit_temperature
from maniport.numerics.moments import two_valued
from maniport.numerics.scaling import softened


def blobs(rng, n_rows=300, n_features=6, spread=2.0, shares=(1 / 3,) * 3):
    centres = spread * np.random.default_rng(1).normal(size=(len(shares), n_features))
    y = rng.choice(len(shares), n_rows, p=shares)
    return centres[y] + rng.normal(size=(n_rows, n_features)), y


def training(X, y):
    return Training(X, y, np.ones(len(y)), y.max() + 1)


def source_of(X, y, target):
    drawn = draw_rows(from_separate(X, y, target, "classes", mixed=True), 0.3)
    return prepare_source(drawn, roots=True)


def candidates_of(X, y, target, **stages):
    domains = from_separate(X, y, target, "classes", mixed=True)
    return study(domains, None, Recipe(**stages), 0).candidates[-1]


@pytest.mark.parametrize("seed", range(5))
def test_any_first_rows_are_a_fair_sample(seed):
    rng = np.random.default_rng(seed)
    keys, y = rng.normal(size=5000), rng.choice(4, 5000, p=[0.7, 0.2, 0.098, 0.002])
    chosen = even_order(keys, y, 1000, rng.random())
    assert len(set(chosen)) == len(chosen) < 1020
    assert set(y[chosen[:4]]) == {0, 1, 2, 3}
    assert np.sum(y[chosen] == 3) == np.sum(y == 3)
    assert_allclose(np.bincount(y[chosen[:200]]) / 200, np.bincount(y) / 5000, atol=0.02)
    shuffle = rng.permutation(5000)
    again = [even_order(keys[rows], y[rows], 1000, 0.5) for rows in (shuffle, slice(None))]
    assert_array_equal(shuffle[again[0]], again[1])


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_two_valued_columns(convert):
    X = np.array([[0, 1, 0, 5, 1, -1], [1, 2, 0, 5, 2, 0], [0, 1, 0, 5, 0, 1.0]])
    assert two_valued(convert(X)).tolist() == [True, True, False, False, False, False]


def test_roots_are_taken_of_counts_only(rng):
    X, y = blobs(rng)
    counts = rng.poisson(np.exp(X / 2)).astype(float)
    assert Root() in (warp := source_of(counts, y, counts).scaling.warp, *warp.parts)
    for source, target in [(X, X), (counts, counts + 50)]:
        assert_array_equal(source_of(source, y, target).scaling.warp(X), X)


@pytest.mark.parametrize("shares", [(1 / 3,) * 3, (0.8, 0.2, 0)])
def test_matching_undoes_a_change_of_units_and_no_more(shares, rng):
    (X, y), (later, _) = blobs(rng, 3000), blobs(rng, 3000, shares=shares)
    flag = rng.random((2, 3000)) < [[0.2], [0.7]]
    factors, offsets = np.array([1, 1000, 1, 1.8, 1, 1e-3, 1]), np.array([0, 0, 273, 32, 0, 0, 0])
    source = source_of(np.c_[X, flag[0]], y, target := np.c_[later, flag[1]] * factors + offsets)
    match = source.match(Population.of(target, None, source.scaling), np.array(shares))
    assert_allclose(match.factors * factors, 1, atol=0.08)
    assert_allclose((target * match.factors + match.offsets).mean(0)[:6], later.mean(0), atol=0.15)
    assert (match.factors[6], match.offsets[6]) == (1, 0)


def test_kernel_ridge_on_all_centres_is_exact(rng):
    X, wanted = rng.normal(size=(60, 3)).astype("f4"), rng.normal(size=(60, 2)).astype("f4")
    fit = fit_kernel_ridge(X, wanted.__getitem__, np.zeros(2), np.ones(60), X, 60)
    oracle = KernelRidge(alpha=fit.ridge, kernel="rbf", gamma=0.5)
    assert_allclose(fit.step(fit.weights)(X), oracle.fit(X, wanted).predict(X), atol=0.05)
    assert_allclose(fit.held_out[0], oracle.fit(X[1:], wanted[1:]).predict(X[:1])[0], atol=0.05)


def test_the_linear_learners_agree_with_scikit_learn(rng):
    (X, y), (later, _) = blobs(rng, 1500, spread=0.7), blobs(rng, spread=0.7)
    logistic = LogisticRegression(C=5).fit(softened(X), y).predict_proba(softened(later))
    assert np.abs(fit_logistic(training(X, y)).step(later) - logistic).mean() < 0.02
    discriminant = LinearDiscriminantAnalysis().fit(X, y).predict_proba(later)
    assert np.abs(fit_discriminant(training(X, y)).step(later) - discriminant).mean() < 0.03


def test_the_table_of_trees_is_the_forest(rng):
    (X, y), (later, _) = blobs(rng, spread=0.7), blobs(rng)
    forest = RandomForestClassifier(7, min_samples_leaf=2, random_state=0).fit(X, y)
    step = tree_table([tree.tree_ for tree in forest])
    assert_allclose(step(later), forest.predict_proba(later), atol=1e-6)


@pytest.mark.parametrize("fit", [fit_logistic, fit_discriminant, fit_forest])
def test_held_out_scores_find_nothing_in_noise(fit, rng):
    own = training(rng.normal(size=(300, 60)), np.arange(300) % 2)
    learner = fit(own, rng) if fit is fit_forest else fit(own)
    assert np.mean(learner.held_out.argmax(axis=1) == own.y) < 0.6


def test_a_temperature_and_a_prior_are_recovered(rng):
    logits = 2 * rng.normal(size=(5000, 3))
    y = (softmax(logits, axis=1).cumsum(axis=1) < rng.random((5000, 1))).sum(axis=1)
    assert fit_temperature(4 * logits, y) == pytest.approx(4, rel=0.07)
    kept = rng.random(5000) < np.array([1, 0.5, 0.2])[y]
    found = estimate_prior(softmax(logits[kept], axis=1), np.full(3, 1 / 3))
    assert_allclose(found, np.bincount(y[kept]) / kept.sum(), atol=0.04)


def test_a_small_rotation_is_found_only_where_neighbours_agree(rng):
    X, y = blobs(rng, 900, 4, 4.0, (1 / 6,) * 6)
    turn = np.linalg.qr(np.eye(4) + 0.15 * special_ortho_group.rvs(4, random_state=0))[0]
    turn *= np.sign(turn.diagonal())
    task = X.astype("f4"), y, (X @ turn).astype("f4"), np.full(6, 1 / 6)
    error = np.linalg.norm(fit_rotation(*task, 1.0, rng) - turn)
    assert error < np.linalg.norm(np.eye(4) - turn) / 2
    assert_array_equal(fit_rotation(*task, 0.2, rng), np.eye(4))


def test_geodesic_features_keep_lengths(rng):
    source, target = rng.normal(size=(2, 200, 50)).astype("f4")
    features = fit_geodesic(source, target)(target)
    assert features.shape[1] > 50
    assert_allclose(np.linalg.norm(features, axis=1), np.linalg.norm(target, axis=1), rtol=1e-5)


def test_balancing_pulls_the_totals_towards_the_prior(rng):
    logits, wanted = rng.normal(size=(500, 3)).astype("f4"), np.array([0.7, 0.2, 0.1])
    soft = balance(logits, wanted)
    assert_allclose(soft.sum(axis=1), 1, atol=1e-5)
    assert np.abs(soft.mean(axis=0) - wanted).sum() < np.abs(1 / 3 - wanted).sum() * 0.6


def test_self_training_moves_the_boundary_into_the_gap(rng):
    y = np.arange(400) % 2
    X = (np.c_[y - 0.5, 0 * y] * 2 + 0.25 * rng.normal(size=(400, 2))).astype("f4")
    target = X + np.float32([0.85, 0])
    fit = classify_by_kernel(X, training(X, y), np.r_[X, target])
    before = fit.step(fit.weights)(target)
    weights = self_train(fit, np.eye(2, dtype="f4"), target, np.full(2, 0.5), 1.0, before)
    after = fit.step(weights)(target)
    assert np.mean(after.argmax(axis=1) == y) > 0.97 > 0.85 > np.mean(before.argmax(axis=1) == y)


def test_each_explanation_fits_its_own_kind_of_shift(rng):
    (X, y), (later, truth) = blobs(rng, 900), blobs(rng, 900, shares=(0.75, 0.2, 0.05))
    counts = np.bincount(truth) / 900
    still, moved = (
        candidates_of(X, y, rows).target.explanations for rows in (later, later * 9 + 99)
    )
    assert_allclose(still["proportions"].class_prior, counts, atol=0.03)
    assert_allclose(moved["both"].class_prior, counts, atol=0.08)
    assert_allclose(moved["both"].match.factors, 1 / 9, rtol=0.2)
    assert_array_equal(moved["none"].match.factors, 1)


def test_the_evidence_is_one_softmax_that_a_stated_shift_restricts(rng):
    signs = candidates_of(*blobs(rng), blobs(rng)[0] + 30).signs
    assert set(signs) == set(_evidence.COEFFICIENTS)
    assert _evidence.weigh(signs, "auto")[2:].sum() > 0.9
    assert_allclose(_evidence.weigh(signs, "auto", {"discrepancy": 0}), 1 / 6)
    assert_array_equal(_evidence.weigh(signs, "none"), np.eye(6)[0])
    assert _evidence.weigh(signs, "both")[[3, 5]].sum() == pytest.approx(1)


@pytest.mark.parametrize("stage", ["rotate", "geodesic", "self_train", "smooth"])
def test_each_stage_can_be_left_out(stage, rng):
    task = *blobs(rng, 200, 50, 0.6), blobs(rng, 200, 50, 0.6)[0] + 1
    found = [candidates_of(*task, **stages).proba(4) for stages in ({}, {stage: False})]
    assert not np.allclose(*found, atol=1e-4)
    assert np.mean(found[0].argmax(axis=1) == found[1].argmax(axis=1)) > 0.9


def test_small_weights_fade_to_nothing():
    paths = np.array([without_negligible(np.array([w, 1 - w])) for w in np.linspace(0, 0.5, 501)])
    assert_allclose(paths.sum(axis=1), 1)
    assert paths[150, 0] == 0
    assert np.abs(np.diff(paths[:, 0])).max() < 0.005


def test_labels_reweigh_candidates_and_new_classes_do_not():
    proba = np.array([[[0.9, 0.1]] * 4, [[0.1, 0.9]] * 4])
    assert reweigh(np.array([0.9, 0.1]), proba, np.ones(4, int))[1] > 0.8
    assert_allclose(reweigh(np.array([0.9, 0.1]), proba, np.full(4, 2)), [0.9, 0.1])


def test_suggestions_cover_what_is_in_dispute():
    proba = np.array([[[1, 0], [1, 0]], [[1, 0], [0, 1.0]]])
    assert_allclose(informative(proba, np.full(2, 0.5), np.eye(2)), [0, np.log(2)])
    places = np.repeat(10.0 * np.arange(4), [9, 5, 3, 2])[:, None]
    chosen, gains = representative(places, np.ones(19), places[:1], 3)
    assert places[chosen, 0].tolist() == [10, 20, 30]
    assert_allclose(gains, [5, 3, 2])


def test_checks_on_hard_rows_do_not_bias_the_estimate(rng):
    confidence = rng.uniform(0.5, 1, 500)
    hard = rng.uniform(0.5, 0.6, 400)
    honest = checked_estimate(confidence, 0.3, hard, rng.random(400) < hard, 10_000)
    assert honest.low < confidence.mean() < honest.high < honest.low + 0.12
    assert checked_estimate(confidence, 0.3, hard, rng.random(400) < 0.1, 10_000).high < 0.5
    few, many = (estimate(0.8, 0.05, n_rows) for n_rows in (10, 1000))
    assert few.low < many.low < 0.8 < many.high < few.high


def test_a_power_reaches_the_wanted_confidence(rng):
    proba = softmax(rng.normal(size=(300, 4)), axis=1)
    sharpened = softmax(power_for(proba, 0.7, np.ones(300)) * np.log(proba), axis=1)
    assert sharpened.max(axis=1).mean() == pytest.approx(0.7)
