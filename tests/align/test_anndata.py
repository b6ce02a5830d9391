import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from maniport import align_anndata
from maniport.metrics import foscttm


@pytest.fixture
def cells(sheets):
    names = [f"cell{i}" for i in range(120)]
    others = [name if i < 40 else f"other{i}" for i, name in enumerate(names)]
    rna = AnnData(obs=pd.DataFrame(index=names), obsm={"X_pca": sheets.sets[0].copy()})
    return {
        "rna": rna,
        "atac": AnnData(sheets.sets[1][::-1].copy(), pd.DataFrame(index=others[::-1])),
    }


def test_cells_are_paired_by_name_on_request(cells):
    options = {"use_rep": {"rna": "X_pca", "atac": "X"}}
    with pytest.raises(ValueError, match="ties the data set"):
        align_anndata(cells, **options)
    assert "X_maniport" not in cells["rna"].obsm
    model = align_anndata(cells, pair_by_name=True, **options)
    assert foscttm(cells["rna"].obsm["X_maniport"], cells["atac"].obsm["X_maniport"][::-1]) < 0.02
    assert model.dataset_names_ == ["rna", "atac"]


def test_cell_types_align(cells, sheets):
    types = pd.Categorical(np.where(sheets.places[:, 0] > 0.5, "T", "B"))
    cells["rna"].obs["type"], cells["atac"].obs["type"] = types, types[::-1]
    model = align_anndata(list(cells.values()), use_rep=["X_pca", "X"], label_key="type")
    assert np.mean(model.transfer(cells["rna"].obs["type"]) == types[::-1]) > 0.9


def test_a_missing_key_is_named(cells):
    with pytest.raises(ValueError, match=r"adatas\['atac'\] has no .obsm\['X_pca'\]"):
        align_anndata(cells, pair_by_name=True)


def test_a_layer_can_be_aligned(cells):
    cells["atac"].layers["counts"], cells["atac"].X = cells["atac"].X, None
    model = align_anndata(cells, pair_by_name=True, use_rep=["X_pca", "counts"])
    assert foscttm(cells["rna"].obsm["X_maniport"], cells["atac"].obsm["X_maniport"][::-1]) < 0.02
    assert model.feature_names_[1] == list(cells["atac"].var_names)
