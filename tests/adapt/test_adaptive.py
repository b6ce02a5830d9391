import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.adaptation_tasks import SUITES, no_shift, table1, uneven
from maniport import AdaptiveClassifier, NoTargetWarning
from maniport.datasets import make_typed_digits


def accuracy(X, y, target, truth):
    return AdaptiveClassifier().fit_domains(X, y, target).score(target, truth)


def plain_accuracy(X, y, target, truth):
    return make_pipeline(StandardScaler(), SVC()).fit(X, y).score(target, truth)


def test_it_undoes_a_shift_for_rows_it_has_not_seen(shifted):
    model = AdaptiveClassifier().fit_domains(shifted.X, shifted.y, shifted.target[:80])
    assert model.score(shifted.target[80:], shifted.truth[80:]) == 1
    assert model.score(shifted.X, shifted.y, sample_domain=0) == 1
    assert plain_accuracy(*shifted.data, shifted.truth) < 0.8


def test_no_shift_no_harm():
    losses = {}
    for name, *task in no_shift():
        losses.setdefault(name, []).append(plain_accuracy(*task) - accuracy(*task))
    assert {name: loss for name, loss in losses.items() if np.mean(loss) > 0.02} == {}


@pytest.mark.parametrize("kept", [[3], [1, 7], [0, 4, 5, 8]])
def test_a_target_that_lacks_classes(kept):
    X, y = load_digits(return_X_y=True)
    rows = np.isin(y[1::2], kept)
    task = X[::2], y[::2], X[1::2][rows], y[1::2][rows]
    model = AdaptiveClassifier().fit_domains(*task[:3])
    assert model.score(*task[2:]) >= plain_accuracy(*task) - 0.015
    assert_allclose(
        model.class_proportions_, np.bincount(task[3], minlength=10) / rows.sum(), atol=0.08
    )
    assert model.score(X[1::2], y[1::2]) > 0.9  # the missing classes can still be predicted


def test_a_shifted_target_that_lacks_classes():
    X, y = load_digits(return_X_y=True)
    typed, truth = make_typed_digits()
    with pytest.warns(NoTargetWarning):
        unadapted = AdaptiveClassifier().fit(X / 16, y)
    tasks = [task for _, *task in uneven([("", X / 16, y, typed, truth)], range(3))]
    assert np.mean([accuracy(*task) - unadapted.score(*task[2:]) for task in tasks]) > -0.01


@pytest.mark.parametrize("part", ["older", "one region", "one side"])
def test_a_target_that_is_a_part_of_the_source(part, rng):
    if part == "one side":
        X, y = make_moons(2000, noise=0.2, random_state=0)
    else:
        region = rng.integers(6, size=2000)
        X = np.c_[rng.uniform(20, 80, 2000), rng.normal(size=(2000, 2)), np.eye(6)[region]]
        y = (X[:, 0] - 50) / 15 + X[:, 1] + (region - 2.5) / 2 > 0
    chosen = X[800:, -1] > 0 if part == "one region" else X[800:, 0] > np.median(X[:, 0])
    task = X[:800], y[:800], X[800:][chosen], y[800:][chosen]
    assert accuracy(*task) >= plain_accuracy(*task) - 0.02


@pytest.mark.parametrize("shift", [0, 0.3])
def test_a_rare_class_is_neither_flooded_nor_lost(shift, rng):
    y = np.arange(3000) % 50 == 0
    X = rng.normal(size=(3000, 10)) + np.outer(y, 4 * np.eye(10)[0])
    target = X[1500:] + shift * (np.arange(10) > 0)
    predicted = AdaptiveClassifier().fit_domains(X[:1500], y[:1500], target).predict(target)
    assert f1_score(y[1500:], predicted) > 0.75


@pytest.mark.parametrize("seed", range(3))
def test_classes_that_are_rare_only_in_the_source(seed):
    rng = np.random.default_rng(seed)
    X, y = load_digits(return_X_y=True)
    kept = rng.random(899) < 1 / (1 + y[::2])
    target = 0.8 * X[1::2] + 2 + rng.normal(size=X[1::2].shape)
    assert accuracy(X[::2][kept], y[::2][kept], target, y[1::2]) > 0.8


def test_drift_in_telling_features_is_no_change_of_proportions(rng):
    X, later = rng.normal(size=(2, 400, 30))
    y, truth = (rows[:, :3].sum(axis=1) > 0 for rows in (X, later))
    assert accuracy(X, y, 0.7 * later + 0.5, truth) > 0.8


@pytest.mark.parametrize("n_features", [1, 20])
def test_ordered_classes_among_noisy_columns(n_features, rng):
    X = rng.normal(size=(1400, n_features))
    y = np.digitize(X[:, 0], [-0.7, 0, 0.7])
    assert accuracy(X[:800], y[:800], X[800:], y[800:]) > 0.93


def test_the_report(shifted):
    model = AdaptiveClassifier().fit_domains(*shifted.data)
    assert model.shift_before_ > 0.5 > 0.1 > model.shift_after_
    with pytest.warns(NoTargetWarning):
        unadapted = AdaptiveClassifier().fit(shifted.X, shifted.y).predict(shifted.target)
    changed = np.sum(unadapted != model.predict(shifted.target))
    assert changed / 2 <= model.n_changed_ <= 2 * changed
    still = AdaptiveClassifier().fit_domains(shifted.X[:80], shifted.y[:80], shifted.X[80:])
    assert still.n_changed_ == 0
    assert still.shift_before_ < 0.1


def test_probabilities_rank_errors_and_agree_with_the_estimate():
    typed, truth = make_typed_digits()
    model = AdaptiveClassifier().fit_domains(*load_digits(return_X_y=True), typed)
    confidence, right = model.predict_proba(typed).max(axis=1), model.predict(typed) == truth
    assert roc_auc_score(right, confidence) > 0.65
    assert confidence.mean() == pytest.approx(model.expected_accuracy_, abs=0.1)


def test_several_sources_and_targets(shifted, rng):
    X, y, target = shifted.data
    some = (y < 3) & (np.arange(160) >= 80)  # a source that lacks a class, and has its own shift
    sources, labels = [X[:80], 2 * X[some] + 5], [y[:80], y[some]]
    targets = [target[:60], target[60:] - 6 * rng.normal(size=24)]
    model = AdaptiveClassifier().fit_domains(sources, labels, targets)
    assert (
        model.score(np.vstack(targets), shifted.truth, sample_domain=np.repeat([-1, -2], 60)) > 0.97
    )
    assert model.score(sources[1], labels[1], sample_domain=1) > 0.97
    assert_array_equal(model.predict_proba(target), model.predict_proba(target, sample_domain=-9))
    with pytest.raises(ValueError, match="names the source 5"):
        model.predict(target, sample_domain=5)


def test_a_few_labelled_target_rows_help_as_one_more_source():
    X, y = make_typed_digits()
    written, truth = load_digits(return_X_y=True)
    few = np.concatenate(
        [np.random.default_rng(c).choice(np.flatnonzero(truth == c), 3) for c in range(10)]
    )
    assert (
        accuracy([X, written[few]], [y, truth[few]], written, truth)
        > accuracy(X, y, written, truth) + 0.03
    )


def test_beyond_the_sample_all_source_rows_still_count(rng):
    y = np.append(rng.integers(3, size=20_000), [3] * 5)
    centres = 4 * rng.normal(size=(4, 8))
    X = (centres[y] + rng.normal(size=(len(y), 8))).astype(np.float32)
    model = AdaptiveClassifier().fit_domains(X, y, X[::2] + 2)
    assert model.predict_proba(X[:3]).dtype == model.transform(X[:3]).dtype == np.float32
    assert model.score(X[1::2] + 2, y[1::2]) > 0.99
    assert (model.predict(X[-5:], sample_domain=0) == 3).sum() >= 3


@pytest.mark.parametrize(
    ("suite", "bar"),
    [
        ("table1", 50),
        ("surf", 56.9),
        ("googlenet", 97),
        ("missing classes", 96),
        ("digits", 80.5),
        ("gas", 85.5),
        ("reviews", 78.5),
    ],
)
def test_real_suites(suite, bar, real_data):
    tasks = table1(range(3)) if suite == "table1" else SUITES[suite]()
    assert 100 * np.mean([accuracy(*task) for _, *task in tasks]) >= bar


@pytest.mark.parametrize("names", [None, np.arange(400.0, 424)])
def test_columns_that_numbers_name_are_matched_too(names, shifted):
    source, target = (pd.DataFrame(X, columns=names) for X in (shifted.X, shifted.target))
    model = AdaptiveClassifier().fit_domains(source, shifted.y, target.iloc[:, ::-1])
    assert model.score(target.iloc[:, ::-1], shifted.truth) == 1
    assert not hasattr(model, "feature_names_in_")


def test_odd_labels_are_named(shifted):
    X, y, target = shifted.data
    for labels in (pd.cut(X[:, 0], 3), y.astype("S")):
        with pytest.raises(ValueError, match="Labels must be text or numbers"):
            AdaptiveClassifier().fit_domains(X, labels, target)
