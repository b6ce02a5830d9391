"""Blanks and categories in the data sets of `ManifoldAligner`."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

import maniport as mp
from maniport.align._dataset import Dataset
from maniport.align._inputs import read_tables
from maniport.datasets import make_triplets
from tests.model.test_models import VERSION_1


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array, pd.DataFrame, da.from_array])
def test_blanks_are_filled(convert, sheets, rng):
    X = np.where(rng.random((120, 5)) < 0.05, np.nan, sheets.sets[1])
    sets = [sheets.sets[0], convert(np.c_[X, np.full(120, np.nan)])]
    model = mp.ManifoldAligner().fit(sets, triplets=sheets.triplets)
    assert model.score(sheets.test) > 0.9
    assert_allclose(model.transform(sets[1], 1), model.embeddings_[1], atol=1e-9)
    assert mp.first_questions(sets, 3).shape == (3, 3)


@pytest.mark.parametrize("Frame", [pd.DataFrame, pl.DataFrame])
def test_categories_are_features(Frame, sheets, tmp_path):
    u, v = sheets.places.T
    band = np.array(["low", "mid", "high", "top"])[(4 * u).astype(int)].tolist()
    frame = Frame({"grams": 1000 * v, "band": band, "id": [f"r{i}" for i in range(120)]})
    answers = make_triplets([sheets.places] * 2, 600, random_state=0)
    mp.save(mp.ManifoldAligner().fit([sheets.sets[0], frame], triplets=answers), tmp_path / "model")
    model = mp.load(tmp_path / "model")
    assert model.score(sheets.test) > 0.88
    assert_array_equal(model.transform(frame[["id", "band", "grams"]], 1), model.embeddings_[1])
    unseen, blank = (
        model.transform(Frame({"grams": [500.0], "band": [level], "id": ["new"]}), 1)
        for level in ("another", "")
    )
    assert_array_equal(unseen, blank)


def test_a_rare_level_is_no_farther_than_a_common_one(rng):
    frame = pd.DataFrame({"x": [0.0] * 200 + [1e6] * 200, "kind": ["a", "b"] * 199 + ["c"] * 2})
    (X,), _, (columns,) = read_tables([frame])
    rows = Dataset.of(0, X, columns, "standardized", rng).take(np.array([396, 397, 398]))
    assert_allclose(pdist(rows), np.sqrt(2))


def test_a_table_of_names_is_refused(sheets):
    names = pd.DataFrame({"id": [f"r{i}" for i in range(120)]})
    with pytest.raises(mp.InputError, match="no category that recurs"):
        mp.ManifoldAligner().fit([sheets.sets[0], names], pairs=sheets.pairs)


def test_a_version_1_model_fills_blanks():
    model = mp.load(VERSION_1 / "ManifoldAligner.maniport")
    assert np.isfinite(model.transform([[1, np.nan, 0, 2]], "one")).all()
