"""Align AnnData objects in place, as scanpy's tools do."""

from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from maniport._errors import InputError
from maniport._layout import Layout
from maniport.align._base import Aligner
from maniport.align._manifold import ManifoldAligner
from maniport.align._supervision import read_pairs
from maniport.io._single_cell import part_of


def align_anndata(
    adatas: Any,
    *,
    use_rep: Any = "X_pca",
    pair_by_name: bool = False,
    label_key: str | None = None,
    triplets: Any = None,
    pairs: Any = None,
    key_added: str = "X_maniport",
    aligner: Aligner | None = None,
) -> Aligner:
    """Align cells, and write each object's coordinates to ``.obsm[key_added]``.

    Parameters
    ----------
    adatas : list or dict of AnnData
    use_rep : str, or a list or dict with one for each object, default="X_pca"
        The key of ``.obsm`` to read, or a layer, "X" or "raw".
    pair_by_name : bool, default=False
        Take cells with the same ``obs_names`` to be the same cell. Barcodes recur by chance
        between separate runs, so ask for this only where the same cells were measured.
    label_key : str, optional
        A column of ``.obs`` with cell types that the objects share. It may have gaps.
    triplets, pairs : optional
        As in `ManifoldAligner.fit`.
    key_added : str, default="X_maniport"
    aligner : estimator, optional
        By default ``ManifoldAligner()``.

    Returns
    -------
    The fitted aligner, for `match`, `transfer` and `transform`.
    """
    named: dict[Hashable, Any] = dict(adatas if isinstance(adatas, Mapping) else enumerate(adatas))
    if not isinstance(use_rep, Mapping):
        keys = [use_rep] * len(named) if isinstance(use_rep, str) else list(use_rep)
        use_rep = dict(zip(named, keys, strict=len(keys) > len(named)))
    parts = {n: part_of(f"adatas[{n!r}]", adata, use_rep.get(n)) for n, adata in named.items()}
    datasets = {name: X for name, (X, _) in parts.items()}

    layout, namesakes = Layout.of(datasets), _namesakes(named) if pair_by_name else None
    all_pairs = np.concatenate([read_pairs(layout, pairs), read_pairs(layout, namesakes)])
    labels = {name: a.obs[label_key] for name, a in named.items() if label_key in a.obs}
    if label_key is not None and not labels:
        raise InputError(f"No object has the column .obs[{label_key!r}].")
    model = ManifoldAligner() if aligner is None else aligner
    model.fit(datasets, triplets=triplets, pairs=all_pairs, labels=labels)
    if isinstance(model, ManifoldAligner):  # so that transform matches a frame's genes by name
        for s, (_, var) in enumerate(parts.values()):
            if var is not None:
                model.feature_names_[s] = list(var.index)
    for adata, embedding in zip(named.values(), model.embeddings_, strict=True):
        adata.obsm[key_added] = embedding.copy()
    return model


def _namesakes(named: dict[Hashable, Any]) -> dict[tuple[Hashable, Hashable], Any]:
    for name, adata in named.items():
        if not adata.obs_names.is_unique:
            raise InputError(f"adatas[{name!r}] repeats a cell's name, so names cannot pair cells.")
    pairs = {}
    for a, b in combinations(named, 2):
        partners = named[b].obs_names.get_indexer(named[a].obs_names)
        pairs[a, b] = np.column_stack([np.arange(len(partners)), partners])[partners >= 0]
    if not any(len(found) for found in pairs.values()):
        raise InputError("pair_by_name found no cell name that two objects share.")
    return pairs
