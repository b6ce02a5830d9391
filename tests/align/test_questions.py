import numpy as np
import pytest

import maniport as mp
from benchmarks.asking import ask, at_random
from maniport.align import _manifold
from maniport.align._questions import question_keys
from maniport.metrics import triplet_margins


def test_the_first_questions_tie_every_data_set(rng):
    sets = [rng.normal(size=(n, 3)) for n in (5, 40, 9, 2)]
    questions = mp.first_questions(sets, 50)
    assert len(set(question_keys(questions))) == 50
    assert len(mp.ManifoldAligner().fit(sets, triplets=questions[:3]).embeddings_) == 4
    assert len(mp.first_questions(sets[0], 100)) == 30


def test_suggestions_are_new_varied_and_answerable(sheets):
    model = mp.ManifoldAligner(2).fit(sheets.sets, triplets=sheets.triplets[:200])
    first = model.suggest(40)
    second = model.suggest(40, exclude=first)
    assert np.array_equal(first, model.suggest(40))
    assert len(set(question_keys(np.vstack([sheets.triplets[:200], first, second])))) == 280
    assert len(np.unique(first)) > 70
    points = np.vstack([sheets.places] * 2)
    distances = np.linalg.norm(points[first[:, 1:]] - points[first[:, :1]], axis=2)
    assert np.median(np.abs(np.diff(distances)).ravel() / distances.mean(axis=1)) > 0.04
    predicted = (
        triplet_margins(np.vstack(model.embeddings_), first) * triplet_margins(points, first) > 0
    )
    assert predicted.mean() < model.score(sheets.test) - 0.15


def test_suggestions_beat_twice_as_many_random_answers():
    asked = [ask("surfaces", seed, [200]) for seed in range(2)]
    assert (
        np.mean(asked) > np.mean([at_random("surfaces", seed, [400]) for seed in range(2)]) - 0.005
    )


def test_a_warm_start_keeps_the_bases_only_for_the_same_data(sheets, monkeypatch):
    model = mp.ManifoldAligner(2, warm_start=True).fit(
        sheets.sets, triplets=sheets.triplets[:30, [0, 2, 1]]
    )
    with monkeypatch.context() as patch:
        patch.delattr(_manifold, "fit_basis")
        assert model.fit(sheets.sets, triplets=sheets.triplets).score(sheets.test) > 0.96
    assert model.fit(sheets.sets[::-1], triplets=sheets.triplets).score(sheets.test) > 0.96


def test_a_loaded_model_says_why_it_cannot_suggest(sheets, tmp_path):
    mp.save(mp.ManifoldAligner().fit(sheets.sets, pairs=sheets.pairs), tmp_path / "model")
    with pytest.raises(ValueError, match="does not keep its answers"):
        mp.load(tmp_path / "model").suggest()
