"""AnnData files."""

from collections.abc import Iterator
from pathlib import Path

from maniport._checks import check_rows
from maniport._errors import InputError
from maniport.io._arrays import as_text, named_vector
from maniport.io._columns import find_features
from maniport.io._limits import check_expansion
from maniport.io._table import Options, Schema, Table
from maniport.io._text import listing


def read_h5ad(path: Path, options: Options) -> Iterator[Table]:
    """An AnnData file's ``X``, or the entry of ``obsm`` that ``path:key`` names."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError as error:
        raise ImportError(f"To read {path}, add AnnData: pip install anndata") from error
    with h5py.File(path) as file:
        choices = ["X"] * ("X" in file) + list(file.get("obsm", ()))
        if (key := options.key or "X") not in choices:
            raise InputError(
                f"{path} has no {key!r}. Name one of {listing(choices)}, as in FILE:KEY."
            )
        node = file["X" if key == "X" else f"obsm/{key}"]
        sizes = [getattr(node, "nbytes", 0)]
        for group in (node, file["obs"], file["var"]):
            if isinstance(group, h5py.Group):
                group.visititems(lambda _, part: sizes.append(getattr(part, "nbytes", 0)))
        check_expansion(path, sum(sizes))
        X, cells = check_rows(str(path), read_elem(node)), read_elem(file["obs"])
        names = list(map(str, read_elem(file["var"]).index)) if key == "X" else None
    if names and options.like and options.like.feature_names:
        wanted = options.like.feature_names
        X, names = X[:, find_features(path, names, wanted)], wanted
    columns = {name: cells[name].to_numpy(object) for name in cells.columns}
    label, labels = named_vector(columns, options.label)
    ids = named_vector(columns, options.id)[1]
    ids = as_text(cells.index.to_numpy(object)) if ids is None else ids
    yield Table(path, X, ids, labels, Schema(X.shape[1], names, label), [], list(columns))
