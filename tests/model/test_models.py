import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.svm import SVC

import maniport as mp
from maniport.numerics.spaces import METRICS
from tests.model.saved_models import NAMES, ROWS, STEPS, fitted, outputs

VERSION_1 = Path(__file__).parent / "models_v1"


@pytest.mark.parametrize("name", NAMES)
def test_a_loaded_model_gives_identical_output(name, tmp_path):
    mp.save(model := fitted(name), tmp_path / "model")
    loaded = mp.load(tmp_path / "model")
    assert type(loaded) is type(model)
    assert loaded.get_params() == model.get_params()
    for method, expected in outputs(model).items():
        assert_array_equal(outputs(loaded)[method], expected)
    for attribute in ("classes_", "feature_names_in_"):
        assert_array_equal(getattr(loaded, attribute, None), getattr(model, attribute, None))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("version", [1, 2])
def test_every_version_still_opens(name, version):
    folder = VERSION_1.with_name(f"models_v{version}")
    found = outputs(mp.load(folder / f"{name}.maniport"))
    with np.load(folder / f"{name}.npz") as expected:
        assert set(found) == set(expected)
        for method in expected:
            assert_allclose(found[method], expected[method], atol=1e-6)


@pytest.mark.parametrize(
    "path", sorted(VERSION_1.parent.glob("models_v*/[a-z]*.npz")), ids=lambda path: path.stem
)
@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_every_stored_path_gives_what_it_gave(path, convert, tmp_path):
    """Each file holds `rows`, and what its release made of them, by method and domain."""
    mp.save(mp.load(path.with_suffix(".maniport")), tmp_path / "again")
    expected = dict(np.load(path))
    rows = convert(expected.pop("rows"))
    for model in map(mp.load, [path.with_suffix(".maniport"), tmp_path / "again"]):
        for key, values in expected.items():
            method, _, domain = key.partition(" ")
            domain = None if domain == "pooled" else int(domain or 0)
            assert_allclose(getattr(model, method)(rows, domain), values, atol=1e-6)


@pytest.mark.parametrize("metric", METRICS)
def test_sparse_landmarks_survive(metric, tmp_path):
    X = sp.csr_array(np.maximum(ROWS, 0))
    model = mp.ManifoldAligner(metric=metric, random_state=np.random.default_rng(0))
    mp.save(model.fit(X, labels=STEPS % 3), tmp_path / "model")
    assert_array_equal(mp.load(tmp_path / "model").transform(X), model.transform(X))


def test_only_our_fitted_estimators_are_saved(tmp_path):
    with pytest.raises(NotFittedError):
        mp.save(mp.SDMA(), tmp_path / "model")
    with pytest.raises(ValueError, match="not SVC"):
        mp.save(SVC(), tmp_path / "model")
    assert not list(tmp_path.iterdir())


class Trap:
    def __reduce__(self):
        return pytest.fail, ("loading ran code",)


def test_bad_files_are_refused_and_run_nothing(tmp_path):
    original = VERSION_1 / "KSVD.maniport"

    def changed(entries=None, **fields):
        with zipfile.ZipFile(original) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
            document = json.dumps(json.loads(old.read("model.json")) | fields)
            for name in old.namelist():
                new.writestr(
                    name, ({"model.json": document} | (entries or {})).get(name) or old.read(name)
                )
        return out.getvalue()

    np.save(trap := io.BytesIO(), np.array([Trap()], object))
    for content, message in [
        (original.read_bytes()[:-30], "cut short"),
        (pickle.dumps(Trap()), "not a maniport model"),
        (changed({"0.npy": trap.getvalue()}), "not a maniport model"),
        (changed(estimator="load"), "not a maniport model"),
        (changed(state={"a_": {"type": "Path", "fields": {}}}), "not a maniport model"),
        (changed(state={"a_": 1, "transform": 2}), "not a maniport model"),
        (changed(version=3), "format 3.*Upgrade"),
    ]:
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(ValueError, match=message):
            mp.load(tmp_path / "model")
