"""The expected accuracy, new classes, and labels for some target rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

import maniport as mp
from benchmarks.shift_tasks import real
from maniport import AdaptiveClassifier

DIGITS, NUMBERS = load_digits(return_X_y=True)
TARGET, TRUTH = DIGITS[1::2], NUMBERS[1::2]


def without(*digits):
    kept = ~np.isin(NUMBERS[::2], digits)
    return DIGITS[::2][kept], NUMBERS[::2][kept]


def labelled(model, X, y, target, truth, n_rounds=2):
    given = np.full(len(truth), None)
    for _ in range(n_rounds):
        asked = model.suggest(target, 5)
        assert pd.isna(given[asked]).all()
        given[asked] = truth[asked].tolist()
        model.fit_domains(X, y, target, given)
    return given


def test_the_estimate_follows_the_difficulty(rng):
    for gap in (1, 2, 6):
        y = np.arange(2000) % 2
        X = rng.normal(size=(2000, 4)) + np.outer(y, [gap, 0, 0, 0])
        model = AdaptiveClassifier().fit_domains(X[:1000], y[:1000], X[1000:])
        accuracy, (low, high) = model.score(X[1000:], y[1000:]), model.accuracy_range_
        assert model.expected_accuracy_ == pytest.approx(accuracy, abs=0.06)
        assert low <= accuracy <= high < low + 1.5 * (1 - accuracy) + 0.1


def test_the_range_widens_when_the_explanations_disagree():
    targets = TARGET, mp.datasets.make_typed_digits()[0]
    still, moved = (AdaptiveClassifier().fit_domains(*without(), T) for T in targets)
    assert np.ptp(moved.accuracy_range_) > 2 * np.ptp(still.accuracy_range_)


def test_a_new_class_is_flagged_and_does_not_push_known_rows_aside():
    model = AdaptiveClassifier().fit_domains(*without(0), TARGET)
    novelty, confidence, new = model.novelty(TARGET), model.predict_proba(TARGET).max(1), TRUTH == 0
    assert roc_auc_score(new, novelty) > 0.95
    assert np.mean(novelty[new] > 0.5) > 0.7 > 0.05 > np.mean(novelty[~new] > 0.5)
    assert confidence[novelty > 0.5].max() < 0.6 < 0.85 < confidence[~new].mean()
    assert model.score(TARGET[~new], TRUTH[~new]) > 0.96
    assert model.expected_accuracy_ < 0.93


def test_a_new_class_is_flagged_in_later_rows_too():
    model = AdaptiveClassifier().fit_domains(*without(0), TARGET[TRUTH != 0])
    assert roc_auc_score(TRUTH == 0, model.novelty(TARGET)) > 0.9


@pytest.mark.parametrize("digits", [(0,), (4,), (0, 4, 7)])
def test_a_wholly_new_target_gives_a_warning(digits):
    with pytest.warns(mp.DoubtfulFitWarning, match="new.*Label about ten rows"):
        model = AdaptiveClassifier().fit_domains(*without(*digits), TARGET[np.isin(TRUTH, digits)])
    assert model.accuracy_range_[0] == 0


def test_one_known_class_or_a_plain_shift_gives_none(shifted):
    with warnings.catch_warnings(action="error"):
        AdaptiveClassifier().fit_domains(*without(), TARGET[TRUTH == 4])
        AdaptiveClassifier().fit_domains(*without(), mp.datasets.make_typed_digits()[0])
        AdaptiveClassifier().fit_domains(*shifted.data)


def test_ten_labels_undo_a_shift_that_nothing_else_reveals(rng):
    y = np.arange(800) % 2
    X = rng.normal(size=(800, 3)) + np.outer(y, [6, 0, 0])
    task = X[:400], y[:400], X[400:], 1 - y[400:]  # the classes have changed places
    model = AdaptiveClassifier(warm_start=True).fit_domains(*task[:3])
    assert model.score(*task[2:]) < 0.05
    labelled(model, *task)
    assert model.score(*task[2:]) > 0.9


def test_labels_raise_the_accuracy_and_narrow_the_range():
    task = *mp.datasets.make_typed_digits(), TARGET, TRUTH
    model = AdaptiveClassifier(warm_start=True).fit_domains(*task[:3])
    before, width = model.score(TARGET, TRUTH), np.ptp(model.accuracy_range_)
    labelled(model, *task, n_rounds=6)
    assert model.score(TARGET, TRUTH) > before + 0.03
    assert np.ptp(model.accuracy_range_) < 0.7 * width


def test_a_warm_start_gives_the_same_without_fitting_again(shifted, monkeypatch):
    given = np.where(np.arange(120) < 6, shifted.truth, np.nan)
    cold = AdaptiveClassifier().fit_domains(*shifted.data, given)
    warm = AdaptiveClassifier(warm_start=True).fit_domains(*shifted.data)
    with monkeypatch.context() as patch:
        patch.setattr("maniport.adapt._study.fit_learners", None)
        warm.fit_domains(*shifted.data, given)
    assert_array_equal(warm.predict_proba(shifted.target), cold.predict_proba(shifted.target))
    assert warm.classes_.dtype == shifted.y.dtype
    X, y, target = shifted.data
    assert warm.fit_domains(X, 3 - y, target).score(target, 3 - shifted.truth) == 1
    assert warm.fit_domains(X, y, target + 50).score(target + 50, shifted.truth) == 1


@pytest.mark.parametrize("names", [np.arange(10), np.array(list("jihgfedcba"))])
def test_a_label_that_the_source_lacks_becomes_a_class(names, tmp_path):
    (X, y), truth = without(4), names[TRUTH]
    model = AdaptiveClassifier(warm_start=True).fit_domains(X, names[y], TARGET)
    labelled(model, X, names[y], TARGET, truth)
    mp.save(model, tmp_path / "model")
    loaded = mp.load(tmp_path / "model")
    assert_array_equal(loaded.classes_, np.sort(names))
    assert loaded.score(TARGET[TRUTH == 4], truth[TRUTH == 4]) > 0.8
    assert loaded.score(TARGET, truth) > 0.93
    assert np.mean(loaded.novelty(TARGET) > 0.5) < 0.03
    assert loaded.score(X, names[y], sample_domain=0) > 0.97
    assert_array_equal(
        loaded.classes_[loaded.predict_proba(TARGET).argmax(1)], loaded.predict(TARGET)
    )
    assert_allclose(loaded.class_proportions_, 0.1, atol=0.03)
    assert_array_equal(loaded.suggest(TARGET), model.suggest(TARGET))


@pytest.mark.parametrize("seed", range(3))
def test_a_few_wrong_labels_do_not_wreck_the_fit(seed):
    rows, given = np.random.default_rng(seed).permutation(898)[:10], np.full(898, np.nan)
    given[rows] = (TRUTH[rows] + (np.arange(10) < 2)) % 10
    model = AdaptiveClassifier().fit_domains(*without(), TARGET + 3, given)
    assert model.score(TARGET + 3, TRUTH) > 0.92


def test_each_of_several_targets_has_its_own_labels(shifted):
    targets, given = [shifted.target[:60], shifted.target[60:] + 40], [None, [*shifted.truth[60:]]]
    given[1][3:] = [None] * 57
    model = AdaptiveClassifier().fit_domains(shifted.X, shifted.y, targets, given)
    assert sorted(model.suggest(targets, 500)) == [*range(60), *range(63, 120)]
    with pytest.raises(mp.InputError, match=r"targets that were fitted.*\[60, 60\]"):
        model.suggest(targets[0])


def test_bad_target_labels_are_refused(shifted):
    for given, message in [
        (shifted.truth[1:], "y_target has 119 labels for 120 rows"),
        (["a", *[None] * 119], "the label 'a', but the source's are numbers"),
        (np.full(120, 0.5), "fractions"),
        (np.where(np.arange(120) < 5, shifted.truth, -1), "mostly -1"),
    ]:
        with pytest.raises(mp.InputError, match=message):
            AdaptiveClassifier().fit_domains(*shifted.data, given)


def test_real_shifts(real_data):
    """Every third task, against the best unadapted classifier in hindsight."""
    rows = []
    for task in list(real())[2::3]:
        with warnings.catch_warnings(action="ignore", category=mp.DoubtfulFitWarning):
            model = AdaptiveClassifier().fit_domains(task.X, task.y, task.target)
        right, (low, high) = model.predict(task.target) == task.truth, model.accuracy_range_
        gain = 100 * right[task.known].mean() - task.unadapted
        rows.append((gain, gain < -5, low <= right.mean() <= high))
    gain, harmed, in_range = np.mean(rows, axis=0)
    assert gain > 2
    assert harmed < 0.2
    assert in_range > 0.8
