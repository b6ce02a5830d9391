import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from maniport import InputError
from maniport.adapt._anndata import adapt_anndata


@pytest.fixture
def cells(rng):
    rates, made = rng.gamma(1, 4, (3, 40)), []
    for _ in range(2):
        y = rng.integers(3, size=90)
        obs = pd.DataFrame({"type": pd.Categorical(y + 1)}, [f"c{i}" for i in range(90)])
        var = pd.DataFrame(index=[f"G{j}" for j in range(40)])
        made.append(anndata.AnnData(sp.csr_matrix(rng.poisson(rates[y]), dtype="f"), obs, var))
    return made


def accuracy(query):
    return np.mean(query.obs["maniport_prediction"].to_numpy() == query.obs["type"].to_numpy())


def test_results_go_to_obs_and_nothing_else_changes(cells):
    reference, query = cells[0], cells[1][:, :2:-1].copy()
    reference.obs.loc["c0", "type"] = np.nan
    counts = query.X.copy()
    with pytest.warns(UserWarning, match="3 of its 40|1 cells have no label") as caught:
        model = adapt_anndata(reference, query, "type")
    assert len(caught) == 2
    assert accuracy(query) > 0.95
    assert model.classes_.tolist() == [1, 2, 3]
    scores = query.obs[["maniport_confidence", "maniport_novelty"]]
    assert scores.stack().between(0, 1).all()
    assert (counts != query.X).nnz == 0
    assert list(reference.obs) == ["type"]


def test_counts_against_logarithms(cells):
    reference, query = cells
    counts = reference.layers["counts"] = reference.X.toarray()
    reference.X = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    with pytest.warns(UserWarning, match="query: Its counts were scaled to 10,000"):
        adapt_anndata(reference, query, "type")
    assert accuracy(query) > 0.95
    reference.X -= reference.X.mean(axis=0)
    with pytest.raises(InputError, match="query holds counts, but another input holds centred"):
        adapt_anndata(reference, query, "type")
    adapt_anndata(reference, query, "type", use_rep=("counts", "X"))
    assert accuracy(query) > 0.95


def test_backed_objects_and_embeddings(cells, tmp_path):
    for i, adata in enumerate(cells):
        adata.obsm["X_model"] = pd.DataFrame(adata.X.toarray() ** 0.5, adata.obs_names).add_prefix(
            "e"
        )
        adata.write_h5ad(tmp_path / f"{i}.h5ad")
    for key in ("X", "X_model"):
        reference, query = (anndata.read_h5ad(tmp_path / f"{i}.h5ad", "r") for i in range(2))
        adapt_anndata(reference, query, "type", use_rep=key)
        assert accuracy(query) > 0.95


def test_missing_keys_are_named(cells):
    with pytest.raises(InputError, match=r"no column .obs\['kind'\]. Its columns are 'type'"):
        adapt_anndata(*cells, "kind")
    with pytest.raises(InputError, match=r"reference has no .*'raw'.* Set use_rep to one of 'X'"):
        adapt_anndata(*cells, "type", use_rep="raw")


def test_numbered_genes_are_not_matched_by_their_numbers(cells):
    reference, query = cells[0], cells[1][:, :2:-1].copy()
    for adata in (reference, query):
        adata.var["symbol"] = adata.var_names
        adata.var_names = list(map(str, range(adata.n_vars)))
    with pytest.warns(UserWarning, match="3 of its 40"):
        adapt_anndata(reference, query, "type")
    assert accuracy(query) > 0.95
    del query.var["symbol"]
    with pytest.raises(InputError, match="37 features, where 40 are needed"):
        adapt_anndata(reference, query, "type")


def test_logarithms_against_centred_values_are_named(cells):
    for adata in cells:
        adata.X = np.log1p(adata.X.toarray())
    cells[1].X -= cells[1].X.mean(axis=0)
    with pytest.warns(UserWarning, match="holds centred values, but another input holds log"):
        adapt_anndata(*cells, "type")


def test_no_cells_and_no_classes_are_refused(cells):
    with pytest.raises(InputError, match="query is empty"):
        adapt_anndata(cells[0], cells[1][:0], "type")
    cells[0].obs["age"] = np.linspace(0, 1, 90)
    with pytest.raises(InputError, match="holds measurements, not classes"):
        adapt_anndata(*cells, "age")
