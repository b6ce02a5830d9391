"""Domains that measure in other units, or with another gain."""

import array_api_strict as strict
import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, make_circles, make_moons

import maniport as mp

DIGITS, NUMBERS = load_digits(return_X_y=True)
SETS = {
    "signed digits": (DIGITS - 5, NUMBERS),
    "digits": (DIGITS, NUMBERS),
    "cancer": load_breast_cancer(return_X_y=True),
    "iris": load_iris(return_X_y=True),
    "moons": make_moons(400, noise=0.2, random_state=0),
    "circles": make_circles(400, noise=0.1, factor=0.5, random_state=0),
}


def halves(name):
    X, y = SETS[name]
    return X[::2], y[::2], X[1::2], y[1::2]


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize(
    ("factor", "offset"), [(1e-3, 0), (10, 0), (1, 273), (1.8, 32), (100, 2048), (0.01, -20)]
)
@pytest.mark.parametrize("columns", [slice(None), slice(-1, None), slice(None, None, 2)])
def test_other_units_cost_little(name, factor, offset, columns, request):
    if (name, factor, columns) == ("iris", 10, slice(-1, None)):
        request.applymarker(pytest.mark.xfail(reason="It loses 4 of 75 rows, which is 5 points."))
    X, y, target, truth = halves(name)
    other = target.copy()
    other[:, columns] = factor * target[:, columns] + offset
    same, found = (
        mp.AdaptiveClassifier().fit_domains(X, y, rows).score(rows, truth)
        for rows in (target, other)
    )
    assert found > same - 0.04


@pytest.mark.parametrize("name", ["iris", "cancer", "digits"])
@pytest.mark.parametrize("deviations", [1, 2, 4, 300])
@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_a_background_is_no_change_of_classes(name, deviations, convert):
    X, y, target, truth = halves(name)
    target = convert(target + deviations * X.std(axis=0))
    assert mp.AdaptiveClassifier().fit_domains(convert(X), y, target).score(target, truth) > 0.92


@pytest.mark.parametrize("name", ["iris", "cancer", "signed digits"])
def test_a_small_copy_inside_the_source_is_stretched(name):
    X, y, target, truth = halves(name)
    target = target / 16 + X.mean(axis=0)
    assert mp.AdaptiveClassifier().fit_domains(X, y, target).score(target, truth) > 0.92


@pytest.mark.parametrize("name", ["iris", "moons", "digits"])
@pytest.mark.parametrize(("factor", "offset"), [(1, 3), (1, 15), (1.8, 32)])
def test_blank_rows_do_not_hide_an_offset(name, factor, offset):
    X, y, target, truth = halves(name)
    target = factor * target + offset
    target[:2] = 0
    assert mp.AdaptiveClassifier().fit_domains(X, y, target).score(target[2:], truth[2:]) > 0.9


def test_one_far_column_does_not_hide_missing_classes():
    X, y, target, truth = halves("digits")
    target, truth = target[truth < 3] + 273 * (np.arange(64) == 20), truth[truth < 3]
    assert mp.AdaptiveClassifier().fit_domains(X, y, target).score(target, truth) > 0.95


def test_a_sparse_zero_gets_its_offset():
    X, y, target, _ = halves("iris")
    model = mp.AdaptiveClassifier().fit_domains(np.add(X, [273, 0, 0, 0]), y, target)
    later = target * [0, 1, 1, 1]
    assert_allclose(model.transform(sp.csr_array(later)), model.transform(later), atol=1e-9)


@pytest.mark.parametrize("Estimator", [mp.AdaptiveClassifier, mp.ParallelTransportClassifier])
@pytest.mark.parametrize("convert", [np.asarray, np.float32, sp.csr_array])
def test_a_saved_model_converts_later_rows(Estimator, convert, tmp_path):
    X, y, target, truth = halves("signed digits")
    model = Estimator().fit_domains(convert(X), y, convert(1000 * target[:500]))
    mp.save(model, tmp_path / "model")
    model = mp.load(tmp_path / "model")
    assert model.score(convert(1000 * target[500:]), truth[500:]) > 0.9
    assert model.score(convert(X), y, sample_domain=0) > 0.9


def test_each_domain_has_its_own_units():
    X, y, target, truth = halves("signed digits")
    sources, targets = [X[:600], X[600:] / 100], [1000 * target[:600], target[600:]]
    model = mp.AdaptiveClassifier().fit_domains(sources, [y[:600], y[600:]], targets)
    assert model.score(sources[1], y[600:], sample_domain=1) > 0.95
    assert model.score(targets[1], truth[600:], sample_domain=-2) > 0.95
    assert model.score(targets[0], truth[:600]) > 0.95


def test_the_report_shows_the_conversion():
    X, y, target, _ = halves("signed digits")
    model = mp.AdaptiveClassifier().fit_domains(X, y, 1000 * target)
    assert model.shift_before_ > 0.5 > 0.1 > model.shift_after_
    assert model.n_changed_ > 50


def test_rows_are_converted_where_they_live():
    X, y, target, _ = halves("moons")
    target = 50 * target + 2048
    model = mp.AdaptiveClassifier().fit_domains(X, y, target)
    expected = model.predict_proba(target)
    for convert in (strict.asarray, da.from_array):
        assert_allclose(np.asarray(model.predict_proba(convert(target))), expected, atol=1e-9)


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_converting_a_wild_cell_does_not_overflow(convert):
    X, y, target, truth = halves("signed digits")
    X, target = np.float32(X), np.float32(target * 1e-9)
    target[0, 20] = 1e35
    model = mp.AdaptiveClassifier().fit_domains(convert(X), y, convert(target))
    assert np.isfinite(model.predict_proba(convert(target))).all()
    assert model.score(convert(target), truth) > 0.95
