"""Whatever maniport writes, it reads back."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from maniport import read
from maniport.ask._log import Log
from maniport.io._comparisons import TRIPLET_COLUMNS, RowIndex, read_triplets
from maniport.io._output import staged
from maniport.io._table import Schema, Table

PIECES = [*",;\t|\"'\n =+-@#:.\\é細0", "; ", '""', "007", "1e3", "1,5", "NA", "a", "b c", "TRUE"]


def texts(rng, n):
    """Distinct text from a few awkward pieces, so that each seed leans another way."""
    pieces, found = [*rng.choice(PIECES, 4), "x", "1"], {}
    while len(found) < n:
        if text := "".join(rng.choice(pieces, rng.integers(1, 7))).strip():
            found[text] = None
    return list(found)


@pytest.mark.parametrize("seed", range(60))
def test_tables(seed, tmp_path):
    rng = np.random.default_rng(seed)
    n_rows, path = rng.choice([1, 2, 30]), tmp_path / f"out.{rng.choice(['csv', 'tsv'])}"
    ids, labels = texts(rng, n_rows), rng.choice(texts(rng, 3), n_rows).tolist()
    X = rng.normal(size=(n_rows, 2)) * 10.0 ** rng.integers(-20, 20)
    with staged() as staging:
        staging.table(path, [{"id": ids, "prediction": labels, "dim1": X[:, 0], "dim2": X[:, 1]}])
    table = read(path, label="prediction")
    assert (table.ids.tolist(), table.labels.tolist()) == (ids, labels)
    assert_array_equal(table.X, X)
    assert read(path, labels=path, label="prediction").labels.tolist() == labels


@pytest.mark.parametrize("seed", range(60))
def test_answers(seed, tmp_path):
    rng = np.random.default_rng(seed)
    tables = {
        name: Table(Path(name), np.zeros((8, 1)), np.array(texts(rng, 8), object), None, Schema(1))
        for name in ["a", "b"][: rng.integers(1, 3)]
    }
    index, path = RowIndex(tables), tmp_path / "answers.csv"
    triplets = [
        rng.permutation(index.layout.n_rows)[:3].tolist() for _ in range(rng.choice([1, 9]))
    ]
    for sitting in (triplets[:1], triplets[1:]):
        log = Log(path, TRIPLET_COLUMNS, index)
        for triplet in sitting:
            log.append(triplet, " ".join(texts(rng, 1)[0].split()))
    assert read_triplets(path, index).triplets.tolist() == triplets
