"""svmlight files."""

from collections.abc import Iterator
from pathlib import Path

import scipy.sparse as sp

from maniport._checks import check_rows
from maniport.io._arrays import as_text
from maniport.io._limits import check_width
from maniport.io._table import Options, Schema, Table


def read_svmlight(path: Path, options: Options) -> Iterator[Table]:
    """Features are named by their indices, so files agree whether they count from 0 or from 1."""
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(path, zero_based=True)
    X, like = sp.csr_array(X), options.like
    names = like.feature_names if like else None
    start = int(X.indices.min(initial=1) > 0)
    start = int(names[0]) if names and names[0] in ("0", "1") else start
    X.resize(X.shape[0], max(X.shape[1], start + (like.n_features if like else 1)))
    end = start + like.n_features if like and names and names[0].isdigit() else X.shape[1]
    check_width(path, end)
    extra = X.nnz - (X := X[:, start:end]).nnz
    schema = Schema(X.shape[1], [str(i) for i in range(start, end)])
    labels = as_text(y) if len(set(y)) > 1 else None  # unlabelled files hold one dummy label
    ignored = [f"{extra} values (not a known feature)"] if extra else []
    yield Table(path, check_rows(str(path), X), None, labels, schema, ignored)
