"""``-o``: a row of results for each row of the input, as text or in a copy of its AnnData."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from maniport.cli._results import Columns
from maniport.io._output import Staging, separator
from maniport.io._read import read_table
from maniport.io._single_cell import add_to_obs, anndata_module
from maniport.io._sources import split_key
from maniport.io._table import Options
from maniport.io._text import text_of


def check_output(path: Path) -> None:
    """Refuse a name whose format cannot be written, before any work."""
    if path.suffix.lower() == ".h5ad":
        anndata_module(path)
    else:
        separator(path)


def write_results(
    staging: Staging, path: Path, batches: Iterable[Columns], source: str, options: Options
) -> None:
    """Write the results for the rows of `source`, which was read with these `options`."""
    if path.suffix.lower() != ".h5ad":
        staging.table(path, batches)
        return
    import h5py

    anndata, parts = anndata_module(path), list(batches)
    results = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    ids, given = results.pop("id"), split_key(source)[0]
    with staging.open(path) as file:
        if is_copy := given.suffix.lower() == ".h5ad":
            with given.open("rb") as original:
                shutil.copyfileobj(original, file)
        with h5py.File(file, "r+" if is_copy else "w") as copy:
            if not is_copy:
                anndata.io.write_elem(copy, "/", _as_anndata(anndata, source, options, ids))
            if "dim1" in results:
                coordinates = np.column_stack(list(results.values()))
                anndata.io.write_elem(copy.require_group("obsm"), "X_maniport", coordinates)
            else:
                add_to_obs(obs := anndata.io.read_elem(copy["obs"]), results)
                anndata.io.write_elem(copy, "obs", obs)


def _as_anndata(anndata: Any, source: str, options: Options, ids: Any) -> Any:
    """The input's own numbers, before any were left out or converted, and its other columns."""
    import pandas as pd

    table = read_table(source, replace(options, lazy=False))
    categories = [table.schema.names[j] for j in table.schema.levels]
    X = table.X.drop(categories).to_numpy() if categories else table.X
    texts = table.others | {name: table.X[name] for name in categories}
    obs = {
        name.replace("/", "_"): pd.Categorical(text_of(column).to_list())
        for name, column in texts.items()
        if name and name != table.schema.id
    }
    genes = [name for name in table.schema.names if name not in categories]
    return anndata.AnnData(
        X, pd.DataFrame(obs, list(map(str, ids))), pd.DataFrame(table.schema.aliases, genes)
    )
