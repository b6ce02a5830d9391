"""What `ManifoldAligner` says of its own quality."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from benchmarks.alignment_tasks import first_rows
from maniport import InputError, ManifoldAligner
from maniport.datasets import make_triplets
from maniport.metrics import foscttm, triplet_margins


def test_many_labels_do_not_drown_shuffled_pairs(models, rng):
    pairs = {(0, 1): np.column_stack([np.arange(100), rng.permutation(600)[:100]])}
    with pytest.warns(UserWarning, match="held-out pairs, where chance is 50%"):
        model = ManifoldAligner().fit(models.sets, pairs=pairs, labels=[models.classes] * 2)
    assert set(model.cv_scores_) == {"pairs", "partners_found", "labels"}
    assert model.cv_scores_["labels"] > 0.9
    assert model.cv_score_ == model.cv_scores_["pairs"] < 0.6


def test_a_few_answers_do_not_decide_the_score(sheets):
    wrong = sheets.triplets[:1, [0, 2, 1]]
    answers = np.vstack([wrong, sheets.triplets[2:4]])
    model = ManifoldAligner().fit(sheets.sets, pairs=sheets.pairs, triplets=answers)
    assert model.cv_scores_["triplets"] < 0.8 < model.cv_score_ == model.cv_scores_["pairs"]


def test_pair_scores_are_those_of_unpaired_rows(rng):
    hidden = rng.normal(size=(600, 6))
    sets = [hidden + 0.25 * rng.normal(size=hidden.shape) for _ in range(2)]
    model = ManifoldAligner().fit(sets, pairs=first_rows(300))
    first, second = model.embeddings_
    found = np.mean(model.match().indices[300:, 0] == np.arange(300, 600))
    assert 0.3 < found < 0.8
    assert model.cv_scores_["partners_found"] == pytest.approx(found, abs=0.12)
    assert 1 - model.cv_score_ == pytest.approx(foscttm(first[300:], second[300:]), abs=0.002)


def test_hard_questions_are_judged_by_the_spot_checks(sheets):
    pool = make_triplets([sheets.places] * 2, 20_000, random_state=0)
    margins = triplet_margins(np.vstack([sheets.places] * 2), pool)
    answers = np.vstack([pool[:80], pool[np.argsort(margins)[:240]]])
    plain = ManifoldAligner().fit(sheets.sets, triplets=answers)
    for marks in np.arange(320) < 80, range(80):
        model = ManifoldAligner().fit(sheets.sets, triplets=answers, spot_checks=marks)
        assert_allclose(model.embeddings_, plain.embeddings_)
        assert model.cv_score_ == pytest.approx(model.score(sheets.test), abs=0.07)
        assert model.cv_score_ > plain.cv_score_ + 0.15
    assert np.isnan(ManifoldAligner().fit(sheets.sets, triplets=answers, spot_checks=[]).cv_score_)
    for marks, message in ([True], "each of 320 triplets"), ([3, 320], "spot_checks, row 1"):
        with pytest.raises(InputError, match=message):
            ManifoldAligner().fit(sheets.sets, triplets=answers, spot_checks=marks)


def test_odd_one_out_answers(sheets, rng):
    trios = np.array([rng.choice(240, 3, replace=False) for _ in range(400)])
    distances = cdist(*[np.vstack([sheets.places] * 2)] * 2)
    odd = distances[np.roll(trios, 1, axis=1), np.roll(trios, 2, axis=1)].argmin(axis=1)
    answers = np.take_along_axis(trios, (odd[:, None] + [1, 2, 0]) % 3, axis=1)
    answers[:20] = answers[:20, ::-1]
    model = ManifoldAligner().fit(sheets.sets, odd_one_out=answers, triplets=sheets.triplets[:5])
    assert model.score(sheets.test) > 0.92
    assert model.error_probabilities_.shape == (405,)
    assert np.isin(model.suspect_triplets_, np.arange(5, 25)).mean() > 0.7
    with pytest.raises(InputError, match=r"odd_one_out, row 0: .* twice"):
        ManifoldAligner().fit(sheets.sets, odd_one_out=[[1, 1, 130]])


def test_the_two_triplets_of_a_guess_do_not_vouch_for_each_other(rng):
    X = rng.normal(size=(300, 30))
    guesses = rng.permutation(300).reshape(-1, 3)
    both = np.vstack([guesses, guesses[:, [1, 0, 2]]])
    assert ManifoldAligner().fit(X, triplets=both).cv_score_ < 0.62
