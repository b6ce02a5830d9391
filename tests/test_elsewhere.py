"""The defaults on other libraries' arrays, and on a cluster of real processes."""

import os
import signal
import time

import array_api_strict as strict
import dask.array as da
import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.adaptation_tasks import made_up
from maniport import AdaptiveClassifier, ManifoldAligner, _arrays
from maniport.cli import main
from maniport.datasets import make_surfaces, make_triplets
from maniport.numerics import rows
from maniport.numerics.spaces import METRICS


@pytest.fixture(scope="module")
def task():
    X, y, target, _ = made_up(12_000, n_features=60)
    return np.abs(X).astype(float), y.astype(str), np.abs(target).astype(float)


@pytest.fixture(scope="module")
def classifier(task):
    return AdaptiveClassifier().fit_domains(*task)


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def elsewhere(X):
    return strict.asarray(X, device=strict.Device("device1"))


def back(X):
    assert X.device == strict.Device("device1")
    return np.asarray(X.to_device(strict.Device("CPU_DEVICE")))


def test_the_classifier_under_the_strict_array_api(classifier, task, monkeypatch):
    monkeypatch.setattr(rows, "DEVICE_CHUNK_SIZE", 100_000)
    X, domain = task[2][:300], -(np.arange(300) % 2)
    for method in (classifier.predict_proba, classifier.transform):
        assert_allclose(back(method(elsewhere(X), domain)), method(X, domain), atol=1e-9)
    assert_array_equal(classifier.predict(strict.asarray(X)), classifier.predict(X))
    assert classifier.predict_proba(elsewhere(X.astype(np.float32))).dtype == strict.float32
    holed = np.where(X > 3, np.nan, X)
    assert_allclose(
        back(classifier.novelty(elsewhere(holed))), classifier.novelty(holed), atol=1e-9
    )
    with pytest.raises(ValueError, match="infinity at row 0"):
        classifier.predict(strict.asarray(X + np.inf))


@pytest.mark.parametrize("metric", METRICS[:5])
def test_the_aligner_under_the_strict_array_api(metric):
    sets, places = make_surfaces(150, random_state=0)
    model = ManifoldAligner(2, metric=metric).fit(
        sets, triplets=make_triplets(places, 100, random_state=0)
    )
    new = sets[1] + 0.1
    assert_allclose(back(model.transform(elsewhere(new), 1)), model.transform(new, 1), atol=1e-7)


def test_a_cluster_agrees_with_one_machine(client, classifier, task, monkeypatch):
    sizes, compute = [], da.Array.compute
    monkeypatch.setattr(
        da.Array,
        "compute",
        lambda self: sizes.append(len(self) * (self.shape[-1] > 1)) or compute(self),
    )
    monkeypatch.setattr("maniport.adapt._sampling._MOST_SOURCE_ROWS", 4500)
    X, target = (da.from_array(part, (1000, 25)) for part in task[::2])
    model, local = (
        AdaptiveClassifier().fit_domains(a, task[1], b) for a, b in [(X, target), task[::2]]
    )
    predicted, chances = model.predict(target), model.predict_proba(target)
    assert _arrays.is_lazy(predicted)
    assert max(sizes) < 5000  # of all rows, only one number each reaches the driver
    assert_array_equal(predicted.compute(), local.predict(task[2]))
    assert_allclose(chances.compute(), local.predict_proba(task[2]), atol=1e-9)
    assert_array_equal(model.suggest(target, 3), local.suggest(task[2], 3))
    with pytest.raises(ValueError, match="infinity"):
        model.transform(target + np.inf).compute()

    sets, places = make_surfaces(7000, random_state=0)
    triplets = make_triplets(places, 300, random_state=0)
    sizes.clear()
    aligner = ManifoldAligner(2).fit([da.from_array(X, 2000) for X in sets], triplets=triplets)
    assert max(sizes) <= 6000
    assert_allclose(
        aligner.embeddings_[1].compute(),
        ManifoldAligner(2).fit(sets, triplets=triplets).embeddings_[1],
        atol=1e-9,
    )


def test_sparse_chunks_are_refused_by_name(task):
    X = da.from_array(task[0], 1000).map_blocks(sp.csr_array, meta=sp.csr_array((0, 0)))
    with pytest.raises(ValueError, match="X_source is a Dask array of sparse chunks"):
        AdaptiveClassifier().fit_domains(X, *task[1:])


def test_the_commands_on_a_cluster(client, task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("maniport.io._parquet._LAZY_BLOCK", 100_000)
    pl.DataFrame(task[0]).with_columns(kind=task[1]).write_parquet("old.parquet")
    pl.DataFrame(task[2]).write_parquet("new.parquet")
    remote = f"--scheduler {client.scheduler.address}"
    for command in [
        "adapt old.parquet new.parquet --label kind -o here.csv",
        f"adapt old.parquet new.parquet --label kind -o there.csv --save model {remote}",
        f"apply model new.parquet -o applied.csv {remote}",
        f"align old.parquet new.parquet --shared-features --dimensions 2 -o aligned {remote}",
    ]:
        with pytest.raises(SystemExit, match="0"):
            main(command.split())
    here, there, applied = (pl.read_csv(f"{name}.csv") for name in ("here", "there", "applied"))
    assert there.equals(applied)
    assert (here["prediction"] == there["prediction"]).mean() > 0.999
    assert pl.read_csv("aligned/new_embedding.csv").shape == (6000, 3)


def test_a_killed_worker_changes_nothing(client, classifier, task, tmp_path):
    def kill_once(block, block_id=None):
        if block_id == (7, 0) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    target = da.from_array(task[2], 500).map_blocks(kill_once, meta=task[2][:0])
    assert_array_equal(
        classifier.predict(target).compute(scheduler=client), classifier.predict(task[2])
    )
    assert (tmp_path / "killed").exists()
