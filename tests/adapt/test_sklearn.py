"""Fitting in with scikit-learn and skada."""

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import maniport as mp
from tests.adapt.test_inputs import ALL, CLASSIFIERS, stacked

pytestmark = pytest.mark.filterwarnings("ignore::maniport.NoTargetWarning")


@pytest.fixture
def skada():
    # Importing skada turns metadata routing on for the whole process.
    with sklearn.config_context(enable_metadata_routing=True):
        import skada.metrics
        import skada.model_selection

        yield skada


@parametrize_with_checks([Estimator() for Estimator in ALL])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pipeline_and_grid_search(shifted):
    X, y, domain = stacked(shifted, shifted.truth)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), mp.ParallelTransportClassifier())
        grid = {"paralleltransportclassifier__n_components": [2, 4]}
        search = GridSearchCV(pipeline, grid, cv=KFold(2, shuffle=True, random_state=0))
        assert search.fit(X, y, sample_domain=domain).best_score_ > 0.9
        assert search.score(shifted.target, shifted.truth) > 0.9


@pytest.mark.parametrize("Estimator", [E for E in ALL if hasattr(E, "transform")])
def test_transformers_serve_a_regressor(Estimator, rng):
    X = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 12))
    y, domain = X[:, 0] + 2, np.repeat([0, -1], 150)
    if Estimator is mp.AdaptiveClassifier:
        assert Estimator().fit_transform(X, y > 2, domain).shape[0] == 300
        return
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(Estimator(), Ridge(1e-3)).fit(X, y, sample_domain=domain)
        assert pipeline.score(X[150:], y[150:]) > 0.9


def test_set_output(shifted):
    model = mp.GeodesicFlowKernel(2).set_output(transform="pandas").fit_domains(*shifted.data)
    assert list(model.transform(shifted.target).columns) == [
        f"geodesicflowkernel{i}" for i in range(4)
    ]


@pytest.mark.parametrize("Estimator", ALL)
def test_skada_pipelines(Estimator, skada, shifted):
    X, y, domain = stacked(shifted, np.full(120, -1))
    options = {"sparse_output": False} if "sparse_output" in Estimator().get_params() else {}
    steps = [Estimator(**options)] + [LogisticRegression(max_iter=1000)] * (
        Estimator not in CLASSIFIERS
    )
    pipeline = skada.make_da_pipeline(*steps).fit(X, y, sample_domain=domain)
    assert pipeline.score(X[:160], y[:160], sample_domain=domain[:160], allow_source=True) > 0.9
    predicted = pipeline.predict(shifted.target)
    assert set(predicted) <= set(shifted.y)
    if Estimator in CLASSIFIERS:
        assert np.array_equal(
            predicted, Estimator().fit_domains(*shifted.data).predict(shifted.target)
        )


@pytest.mark.parametrize(
    "scorer", ["PredictionEntropyScorer", "SoftNeighborhoodDensity", "ImportanceWeightedScorer"]
)
def test_skada_label_free_scorers(scorer, skada, shifted):
    X, y, domain = stacked(shifted, np.full(120, -1))
    search = GridSearchCV(
        mp.AdaptiveClassifier(),
        {"random_state": [0, 1]},
        scoring=getattr(skada.metrics, scorer)(),
        cv=skada.model_selection.SourceTargetShuffleSplit(2, random_state=0),
        error_score="raise",
    ).fit(X, y, sample_domain=domain)
    assert np.isfinite(search.best_score_)
    assert search.best_estimator_.score(shifted.target, shifted.truth) > 0.95
