"""What users bring, for every estimator that adapts."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import maniport as mp
from maniport.numerics.rows import dense

CLASSIFIERS = [mp.AdaptiveClassifier, mp.ParallelTransportClassifier]
ALL = [
    *CLASSIFIERS,
    mp.ParallelTransportEncoder,
    mp.GeodesicFlowKernel,
    mp.SampledGeodesicFlow,
    mp.KSVD,
    mp.DictionaryInterpolation,
]
every = pytest.mark.parametrize("Estimator", ALL)
classifiers = pytest.mark.parametrize("Estimator", CLASSIFIERS)
NAMES = [f"f{i}" for i in range(24)]


def output(model, X, **options):
    method = model.decision_function if hasattr(model, "predict") else model.transform
    return dense(method(X, **options))


def stacked(shifted, target_labels):
    domain = np.repeat([1, -2], [160, 120])
    return np.vstack([shifted.X, shifted.target]), np.append(shifted.y, target_labels), domain


@classifiers
@pytest.mark.parametrize(
    "classes",
    [["b", "café", "007", "a"], [False, True], np.uint8([3, 255, 0]), [-1, 1], [-1, 0, 1]],
)
def test_the_same_classes_come_back(Estimator, classes, shifted):
    classes, n = np.asarray(classes), len(classes)
    source, target = shifted.y < n, shifted.truth < n
    model = Estimator().fit_domains(
        shifted.X[source], classes[shifted.y[source]], shifted.target[target]
    )
    predicted = model.predict(shifted.target[target])
    assert predicted.dtype == classes.dtype
    assert np.mean(predicted == classes[shifted.truth[target]]) > 0.95


@every
def test_target_labels_are_never_read(Estimator, shifted):
    expected = output(Estimator().fit_domains(*shifted.data), shifted.target)
    for labels in (shifted.truth, np.full(120, -1), np.full(120, np.nan), np.full(120, None)):
        X, y, domain = stacked(shifted, labels)
        assert_array_equal(output(Estimator().fit(X, y, domain), shifted.target), expected)


@every
@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda X: X.astype(int),
        lambda X: X.astype(np.float32),
        sp.csr_matrix,
        sp.coo_array,
        lambda X: pd.DataFrame(X, columns=NAMES),
        lambda X: pl.DataFrame(X, schema=NAMES),
    ],
)
def test_every_container_gives_the_same_result(Estimator, convert, shifted):
    X, target = (np.maximum(np.round(100 * part), 0) for part in (shifted.X, shifted.target))
    expected = output(Estimator().fit_domains(X, shifted.y, target), target)
    given = convert(X), convert(target)
    before = pickle.dumps([pickle.loads(pickle.dumps(part)) for part in given])
    found = output(Estimator().fit_domains(given[0], shifted.y, given[1]), given[1])
    # Rounding can swap two atoms that tie, and the SVM feels that in every score.
    rounded = Estimator is mp.ParallelTransportClassifier and np.asarray(given[0]).dtype == "f4"
    assert_allclose(found, expected, atol=(0.06 if rounded else 2e-3) * np.abs(expected).max())
    assert pickle.dumps([pickle.loads(pickle.dumps(part)) for part in given]) == before


@every
def test_wide_sparse_rows_are_never_made_dense(Estimator, monkeypatch):
    X = sp.random_array((600, 30_000), density=1e-3, format="csr", rng=0)
    monkeypatch.setattr("maniport.adapt.paper._dictionaries._SAMPLE_SIZE", 1)
    toarray = sp.csr_array.toarray

    def guarded(self, *args, **options):
        assert np.prod(self.shape) <= 100 * 30_000
        return toarray(self, *args, **options)

    monkeypatch.setattr(sp.csr_array, "toarray", guarded)
    small = {"n_atoms": 8} if "n_atoms" in Estimator().get_params() else {}
    small |= {"n_components": 3} if "n_components" in Estimator().get_params() else {}
    model = Estimator(**small).fit_domains(X[:300], np.arange(300) % 3, X[300:])
    assert np.isfinite(output(model, X)).all()


@every
def test_columns_are_matched_by_name(Estimator, shifted):
    X, target = (pd.DataFrame(part, columns=NAMES) for part in (shifted.X, shifted.target))
    expected = output(Estimator().fit_domains(X, shifted.y, target), target)
    model = Estimator().fit_domains(X, shifted.y, target[NAMES[::-1]])
    assert_allclose(output(model, pl.DataFrame(target[NAMES[::-1]].to_dict("list"))), expected)
    with pytest.raises(ValueError, match="lacks the columns \\['f3'\\]"):
        output(model, target.drop(columns="f3"))
    with pytest.raises(ValueError, match="X_target lacks the columns \\['f3'\\]"):
        model.fit_domains(X, shifted.y, target.drop(columns="f3"))


@every
@pytest.mark.parametrize(
    ("counts", "n_features", "n_target"),
    [
        ([10, 10], 500, 20),
        ([40, 40, 40], 2, 50),
        ([40, 40], 1, 50),
        ([30, 30, 2, 1], 10, 50),
        ([1, 1], 3, 1),
        ([30, 30], 10, 3),
        ([3] * 500, 32, 500),
    ],
)
def test_dimensions_follow_the_data(Estimator, counts, n_features, n_target, rng):
    centres = 6 * rng.normal(size=(len(counts), n_features))
    centres[:, 0] = 12 * rng.permutation(len(counts)) if n_features < 3 else centres[:, 0]
    y = np.repeat(np.arange(len(counts)), counts)
    truth = rng.choice(y, n_target)
    X, target = (centres[c] + rng.normal(size=(len(c), n_features)) for c in (y, truth))
    model = Estimator().fit_domains(X, y, target)
    assert np.isfinite(output(model, target)).all()
    if Estimator is mp.AdaptiveClassifier:
        assert_allclose(model.predict_proba(target).sum(axis=1), 1)
        assert model.score(target, truth) >= 0.95


@every
@pytest.mark.parametrize("fault", ["constant", "zero rows", "cells", "rows", "units", "copies"])
def test_awkward_values(Estimator, fault, shifted, rng):
    X, target = shifted.X.copy(), shifted.target.copy()
    for part in (X, target):
        if fault == "constant":
            part[:, :3] = [0, 0.1, 1e9]
        elif fault == "zero rows":
            part[:3] = 0
        elif fault == "cells":
            part[[0, 1, 2], rng.integers(24, size=3)] = [1e9, -1e30, 1e69]
        elif fault == "rows":
            part[:3] *= 1e6
        elif fault == "units":
            part *= np.logspace(-8, 8, 24)
        else:
            part[len(part) // 2 :] = part[: len(part) // 2]
    model = Estimator().fit_domains(X, shifted.y, target)
    assert np.isfinite(output(model, target)).all()
    if Estimator in CLASSIFIERS:
        assert model.score(target[3:], shifted.truth[3:]) > 0.95


@every
@pytest.mark.parametrize(
    ("dtype", "unit"), [("float32", 1e-25), ("float32", 1e25), ("float64", 1e-100), (float, 1e65)]
)
def test_a_common_unit_does_not_matter(Estimator, dtype, unit, shifted):
    def result(unit):
        X, target = ((unit * part).astype(dtype) for part in (shifted.X, shifted.target))
        found = output(Estimator().fit_domains(X, shifted.y, target), target)
        return found.argmax(axis=1) if Estimator in CLASSIFIERS else found / np.abs(found).max()

    if Estimator in CLASSIFIERS:
        assert np.mean(result(unit) == result(1)) > 0.98
    else:
        assert_allclose(result(unit), result(1), atol=1e-3)


@every
@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("code", [np.float32(-3.4e38), np.float32(9.97e36), np.float64(-1.79e308)])
def test_codes_for_no_data_are_refused(Estimator, convert, code, shifted):
    target = shifted.target.astype(code.dtype)
    target[5:7, 7] = code
    with pytest.raises(ValueError, match=r"X_target holds .*e\+\d+ at row 5, column 7 .*no data"):
        Estimator().fit_domains(shifted.X, shifted.y, convert(target))


@every
def test_rows_that_are_all_the_same(Estimator):
    for value in (0.0, 2.5):
        X = np.full((20, 4), value)
        assert np.isfinite(output(Estimator().fit_domains(X, np.arange(20) % 2, X), X + 1)).all()


@every
def test_bad_data_is_refused_with_its_place(Estimator, shifted):
    X, y, target = shifted.data
    holed = target.copy()
    holed[5, 7] = np.inf
    for convert in (np.asarray, sp.csr_array):
        with pytest.raises(ValueError, match=r"X_target holds .*infinity at row 5, column 7"):
            Estimator().fit_domains(X, y, convert(holed))
    with pytest.raises(ValueError, match=r"X_target: .*0 sample"):
        Estimator().fit_domains(X, y, target[:0])
    with pytest.raises(ValueError, match="X_target has 23 features, but X_source has 24"):
        Estimator().fit_domains(X, y, target[:, 1:])
    for mistaken in (target, target.tolist(), sp.csr_array(target), pd.DataFrame(target)):
        with pytest.raises(ValueError, match="fit_domains"):
            Estimator().fit(X, mistaken)
    with pytest.raises(ValueError, match="no source rows"):
        Estimator().fit(X, y, np.full(160, -1))
    with pytest.raises(ValueError, match="sample_domain must be integers"):
        Estimator().fit(X, y, np.full(160, "lab"))


@classifiers
def test_bad_labels_are_refused(Estimator, shifted):
    X, y, target = shifted.data
    for labels, message in [
        (np.zeros(160), "one class"),
        (y[1:], "159 labels for 160 rows"),
        (["a", "b", np.nan, *["a"] * 157], "no label .* at row 2"),
        (pd.Series([1, 2, 1, None] * 40, dtype="Int64"), "no label .* at row 3"),
        (["a", 1] * 80, "mix text and numbers"),
        (y + 0.5, "continuous"),
    ]:
        with pytest.raises(ValueError, match=message):
            Estimator().fit_domains(X, labels, target)


@every
def test_every_bad_setting_is_refused_at_fit(Estimator, shifted):
    for name in Estimator().get_params():
        for value in (-1, "many", np.nan):
            with pytest.raises(ValueError, match=name):
                Estimator(**{name: value}).fit_domains(*shifted.data)
    if "n_nonzero" in Estimator().get_params():
        with pytest.raises(ValueError, match="n_nonzero"):
            Estimator(n_nonzero=1000).fit_domains(*shifted.data)


@every
def test_a_row_alone_equals_its_batch(Estimator, shifted):
    model = Estimator().fit_domains(*shifted.data)
    together = output(model, np.tile(shifted.target, (30, 1)))
    alone = [output(model, row[None])[0] for row in shifted.target[:5]]
    assert_allclose(alone, together[-120:-115], atol=1e-9)
    X, _, domain = stacked(shifted, shifted.truth)
    mixed = np.random.default_rng(0).permutation(280)
    by_domain = np.concatenate([output(model, shifted.X, sample_domain=0), together[:120]])
    found = output(model, X[mixed], sample_domain=np.minimum(domain, 0)[mixed])
    assert_allclose(found, by_domain[mixed], atol=1e-9)


@every
def test_clones_and_pickles_agree(Estimator, shifted):
    model = Estimator().fit_domains(*shifted.data)
    for twin in (clone(model).fit_domains(*shifted.data), pickle.loads(pickle.dumps(model))):
        assert_array_equal(output(twin, shifted.target), output(model, shifted.target))


@classifiers
def test_without_a_target_it_trains_on_the_source_and_says_so(Estimator, shifted):
    with pytest.warns(mp.NoTargetWarning, match="source alone"):
        model = Estimator().fit(shifted.X[:100], shifted.y[:100])
    assert model.score(shifted.X[100:], shifted.y[100:]) > 0.95
