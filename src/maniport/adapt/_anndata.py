"""Label one AnnData object's cells from another's, in place, as scanpy's tools do."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from maniport._checks import is_missing
from maniport._errors import InputError
from maniport.adapt._classifier import AdaptiveClassifier
from maniport.columns.names import listing
from maniport.io._features import share_features
from maniport.io._single_cell import add_to_obs, cells_table, part_of
from maniport.io._table import Options, Table


def adapt_anndata(
    reference: Any,
    query: Any,
    label_key: str,
    *,
    use_rep: str | tuple[str, str] = "X",
    classifier: AdaptiveClassifier | None = None,
) -> AdaptiveClassifier:
    """Classify the query's cells, and write the results to ``query.obs``.

    The columns are ``maniport_prediction``, ``maniport_confidence`` and ``maniport_novelty``.
    Genes are matched by name or through a column of ``.var``, and only the shared ones are used.
    If one object holds counts and the other their logarithms, the counts are converted or, where
    that cannot be done exactly, refused. A warning says what was done. Nothing else is changed.

    Parameters
    ----------
    reference, query : AnnData
    label_key : str
        The column of ``reference.obs`` with the cell types. Cells without one are not used.
    use_rep : str, or a pair for the reference and the query, default="X"
        "X", "raw", a layer, or a key of ``.obsm``. An embedding must be one that both objects
        share, such as a pretrained model's: separate PCAs have nothing in common.
    classifier : AdaptiveClassifier, optional
        By default ``AdaptiveClassifier()``.

    Returns
    -------
    The fitted classifier, for ``expected_accuracy_`` and the like.
    """
    if label_key not in reference.obs:
        found = listing(reference.obs.columns)
        raise InputError(f"reference has no column .obs[{label_key!r}]. Its columns are {found}.")
    labels = reference.obs[label_key]
    if labels.dtype.kind == "f" and (labels.dropna() % 1).any():
        raise InputError(f"reference.obs[{label_key!r}] holds measurements, not classes.")
    keys = (use_rep, use_rep) if isinstance(use_rep, str) else use_rep
    tables = share_features(
        [_table("reference", reference, keys[0]), _table("query", query, keys[1])]
    )
    for table in tables:
        for note in table.notes:
            warnings.warn(f"{table.path}: {note}", stacklevel=2)
    source, target = (table.X for table in tables)
    if len(unknown := np.flatnonzero(is_missing(labels.to_numpy(object)))):
        warnings.warn(
            f"reference: {len(unknown):,} cells have no label, and are not used.", stacklevel=2
        )
        source = source[np.delete(np.arange(len(labels)), unknown)]
    model = AdaptiveClassifier() if classifier is None else classifier
    model.fit_domains(source, np.asarray(labels.dropna().tolist()), target)
    proba = model.predict_proba(target)
    results = {
        "prediction": model.classes_[proba.argmax(axis=1)],
        "confidence": proba.max(axis=1),
        "novelty": model.novelty(target),
    }
    add_to_obs(query.obs, results)
    return model


def _table(name: str, adata: Any, key: str) -> Table:
    X, var = part_of(name, adata, key)
    if 0 in X.shape:
        raise InputError(f"{name} is empty: its {key} has the shape {X.shape}.")
    X = X if sp.issparse(X) else np.asarray(X)
    (table,) = cells_table(Path(name), X, adata.obs[[]], var, Options())
    return table
