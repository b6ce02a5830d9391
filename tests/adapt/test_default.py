"""What the default takes, and what it promises whatever the rows' order."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVC
from threadpoolctl import threadpool_info

import maniport as mp
from maniport import AdaptiveClassifier
from maniport.datasets import make_typed_digits


def clinic(rng, n_rows=500):
    """A table in which a category and a number with blanks decide the class together."""
    smoker, age = rng.choice(["never", "former", "now"], n_rows), rng.uniform(20, 80, n_rows)
    risk = np.where((smoker == "now") | ((smoker == "former") & (age > 50)), "high", "low")
    weight = np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(75, 10, n_rows))
    site = np.where(rng.random(n_rows) < 0.1, None, rng.choice(["a", "b"], n_rows))
    return pd.DataFrame({"age": age, "smoker": smoker, "weight": weight, "site": site}), risk


def as_polars(table):
    return pl.DataFrame({name: table[name].tolist() for name in table}).fill_nan(None)


@pytest.mark.parametrize(
    "convert",
    [
        as_polars,
        lambda table: as_polars(table).with_columns(pl.col("smoker").cast(pl.Categorical)),
        lambda table: table.astype({"smoker": "category", "site": "category"}),
        lambda table: table.convert_dtypes(),
        lambda table: table.astype(object),
    ],
)
def test_frames_are_taken_as_they_are(convert, rng, tmp_path):
    (X, y), (target, truth) = clinic(rng), clinic(rng)
    expected = AdaptiveClassifier().fit_domains(X, y, target)
    assert expected.score(target, truth) > 0.96
    mp.save(AdaptiveClassifier().fit_domains(convert(X), y, convert(target)), tmp_path / "model")
    model, later = mp.load(tmp_path / "model"), target[target.columns[::-1]]
    assert_allclose(model.predict_proba(later), expected.predict_proba(target), atol=1e-6)
    assert_allclose(model.predict_proba(later[3:4]), expected.predict_proba(target)[3:4], atol=1e-6)


def test_a_target_may_have_new_categories_and_blank_columns(rng):
    (X, y), (target, truth) = clinic(rng), clinic(rng)
    target = target.assign(site="elsewhere", weight=None)
    assert AdaptiveClassifier().fit_domains(X, y, target).score(target, truth) > 0.95


def test_a_category_that_is_commoner_in_the_target_is_not_moved(rng):
    (X, y), (target, truth) = clinic(rng), clinic(rng, 1500)
    kept = (target.smoker != "now") | (rng.random(1500) < 0.1)
    target = target[kept].assign(weight=2.2 * target.weight)
    assert AdaptiveClassifier().fit_domains(X, y, target).score(target, truth[kept]) > 0.93


def test_columns_that_cannot_be_used_are_named(rng):
    X, y = clinic(rng)
    worded = X.assign(age=X.age.astype(object).where(X.index != 7, "< 18"))
    dated = X.assign(age=pd.Timestamp("2020-01-01"))
    for source, target, message in [
        (worded, X, "X_source: the column 'age' holds numbers, but row 7 .* '< 18'"),
        (X, worded, "X_target: the column 'age' holds numbers, but row 7"),
        (dated, dated, "the column 'age' holds dates"),
        (X, np.zeros((5, 4)), "X_target must be a data frame"),
        (X, X.assign(age=np.inf), "infinity at row 0, column 'age'"),
    ]:
        with pytest.raises(mp.InputError, match=message):
            AdaptiveClassifier().fit_domains(source, y, target)


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_blanks_in_arrays(convert, shifted, rng):
    X, target = (np.where(rng.random(A.shape) < 0.15, np.nan, A) for A in shifted.data[::2])
    model = AdaptiveClassifier().fit_domains(convert(X), shifted.y, convert(target))
    assert model.score(convert(target), shifted.truth) > 0.95


def test_a_faint_signal_under_a_loud_one(rng):
    grid, y = np.linspace(0, 1, 300), np.arange(400) % 4
    baselines = rng.normal(size=(400, 3)) @ [grid**0, grid, np.sin(3 * grid)]
    X = 5 + baselines + 0.003 * np.outer(y, np.exp(-(((grid - 0.4) / 0.03) ** 2)))
    X += 0.001 * rng.normal(size=X.shape)
    model = AdaptiveClassifier().fit_domains(X[:200], y[:200], X[200:])
    oracle = LinearDiscriminantAnalysis().fit(X[:200], y[:200]).score(X[200:], y[200:])
    assert model.score(X[200:], y[200:]) > oracle - 0.03 > 0.85
    assert max(model.learners_, key=model.learners_.get) == "discriminant"


def test_words_are_classified_as_well_as_by_logistic_regression(rng):
    X = sp.csr_array(1.0 * (rng.random((2000, 1500)) < 0.5 / np.arange(3, 1503) ** 0.6))
    y = X @ rng.normal(size=1500) > 0
    oracle = LogisticRegression().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
    model = AdaptiveClassifier().fit_domains(X[:1000], y[:1000], X[1000:])
    assert model.score(X[1000:], y[1000:]) > oracle - 0.02


def test_the_order_of_the_rows_never_matters(rng, monkeypatch):
    monkeypatch.setattr("maniport.adapt._sampling.SAMPLE_ROWS", 300)
    (X, y), (target, truth) = clinic(rng), clinic(rng)
    target, given = target.assign(age=target.age + 9), np.where(np.arange(500) < 12, truth, None)

    def result(rows):
        model = AdaptiveClassifier().fit_domains(
            X.iloc[rows], y[rows], target.iloc[rows], given[rows]
        )
        return model.predict_proba(target), rows[model.suggest(target.iloc[rows], 4)]

    for found, expected in zip(result(rng.permutation(500)), result(np.arange(500)), strict=True):
        assert_array_equal(found, expected)


def test_the_seed_hardly_matters():
    (X, y), (typed, truth) = load_digits(return_X_y=True), make_typed_digits()
    models = (AdaptiveClassifier(random_state=seed).fit_domains(X, y, typed) for seed in range(5))
    scores = [model.score(typed, truth) for model in models]
    assert min(scores) >= max(0.82, max(scores) - 0.04)


@pytest.mark.parametrize("shift", ["none", "proportions", "features", "both"])
def test_a_stated_shift_is_trusted(shift, shifted):
    model = AdaptiveClassifier(shift=shift).fit_domains(*shifted.data)
    assert model.explanations_[shift] == pytest.approx(1)
    assert (model.score(shifted.target, shifted.truth) > 0.95) == (shift in ("features", "both"))
    if shift == "none":
        assert_array_equal(model.predict(shifted.target), model.predict_unadapted(shifted.target))


@pytest.mark.parametrize("Estimator", [AdaptiveClassifier, mp.ParallelTransportClassifier])
@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_rows_without_a_domain_go_to_the_target_they_resemble(Estimator, convert, tmp_path):
    X, y = load_digits(return_X_y=True)
    targets = [convert(X[600:1200] * 100), convert(X[1200:] + 20)]
    mp.save(Estimator().fit_domains(X[:600], y[:600], targets), tmp_path / "model")
    model, later = mp.load(tmp_path / "model"), convert(np.r_[X[600:1200] * 100, X[1200:] + 20])
    by_id = model.predict(later, np.repeat([-1, -2], [600, 597]))
    assert np.mean(model.predict(later) == by_id) > 0.99
    assert np.mean(by_id == y[600:]) > 0.85


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(decision_function_shape="ovo"),
        LogisticRegression(class_weight={"a": 2}, max_iter=500),
        HistGradientBoostingClassifier(max_iter=20),
        OutputCodeClassifier(SVC(), code_size=4, random_state=0),
    ],
)
def test_any_classifier_can_be_adapted(estimator, shifted):
    y, truth = (np.array(list("abcd"))[codes] for codes in (shifted.y, shifted.truth))
    model = AdaptiveClassifier(estimator).fit_domains(shifted.X, y, shifted.target)
    assert model.score(shifted.target, truth) > 0.9
    assert_allclose(model.predict_proba(shifted.target).sum(axis=1), 1)
    assert not hasattr(estimator, "classes_")


def test_without_a_shift_it_is_the_given_classifier(rng):
    X, y = load_digits(return_X_y=True)
    X = sp.csr_array(X)
    model = AdaptiveClassifier(MultinomialNB(), shift="none").fit_domains(X[::2], y[::2], X[1::2])
    plain = MultinomialNB().fit(X[::2], y[::2])
    assert np.mean(model.predict(X[1::2]) == plain.predict(X[1::2])) > 0.99


class Counting(LogisticRegression):
    seen = set()  # noqa: RUF012

    def fit(self, X, y):
        self.seen.add(str(threadpool_info()))
        return super().fit(X, y)

    def predict_proba(self, X):
        self.seen.add(str(threadpool_info()))
        return super().predict_proba(X)


def test_a_given_classifier_keeps_its_threads_and_cannot_be_saved(shifted, tmp_path):
    AdaptiveClassifier().fit_domains(*shifted.data)  # loads every library that has threads
    given = np.where(np.arange(120) < 4, shifted.truth, np.nan)
    model = AdaptiveClassifier(Counting(max_iter=500)).fit_domains(*shifted.data, given)
    model.predict_proba(np.tile(shifted.target, (50, 1)))
    model.suggest(shifted.target)
    assert Counting.seen == {str(threadpool_info())}
    with pytest.raises(mp.InputError, match=r"holds your Counting.*joblib"):
        mp.save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())
    with pytest.raises(mp.InputError, match="must be a scikit-learn classifier"):
        AdaptiveClassifier(Ridge()).fit_domains(*shifted.data)


def test_masked_labels_are_never_counted_as_errors(shifted):
    X, y = np.r_[shifted.X, shifted.target], np.r_[shifted.y, np.full(120, -1)]
    domain = np.repeat([0, -1], [160, 120])
    model = AdaptiveClassifier().fit(X, y, domain)
    assert model.score(X, y, sample_domain=domain) == 1
    with pytest.raises(mp.InputError, match="Every label in y is masked"):
        model.score(X[160:], y[160:], sample_domain=domain[160:])
    with pytest.warns(mp.NoTargetWarning, match="-1 was taken for a class"):
        model.fit(X, y)
