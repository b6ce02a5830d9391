"""Features are matched across inputs, and the source decides."""

import gzip
import os

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from anndata import AnnData
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import mmwrite

from maniport import InputError, read
from maniport.io._features import share_features

pytestmark = pytest.mark.filterwarnings("ignore:Variable names are not unique")
GENES = [f"G{j}" for j in range(30)]


@pytest.fixture
def counts(rng):
    return rng.poisson(rng.gamma(1, 4, 30), (20, 30)).astype(np.float32)


@pytest.fixture
def h5ad(tmp_path):
    def save(X, genes=GENES, name="t", var=None, **parts):
        data = AnnData(sp.csr_matrix(X), var=pd.DataFrame(var, genes), **parts)
        data.write_h5ad(path := tmp_path / f"{name}.h5ad")
        return path

    return save


def logarithms(counts, total=1e4):
    return np.log1p(counts * (total / counts.sum(axis=1, keepdims=True) if total else 1))


def test_absent_features_are_blanks_or_left_out(counts, h5ad):
    source, path = read(h5ad(counts)), h5ad(counts[:, :2:-1], GENES[:2:-1], "query")
    with pytest.warns(UserWarning, match="lacks 3 of the 30 features.*'G0'"):
        X = read(path, like=source).X.toarray()
    assert np.isnan(X[:, :3]).all()
    assert_array_equal(X[:, 3:], counts[:, 3:])
    first, second = share_features([source, read(path)])
    assert_array_equal(first.X.toarray(), second.X.toarray())
    assert first.ignored == [f"G{j} (not in query.h5ad)" for j in range(3)]
    with pytest.raises(InputError, match="At least half"):
        read(h5ad(counts, GENES[:14] + [f"H{j}" for j in range(16)]), like=source)


def test_a_repeated_gene_keeps_its_values(counts, h5ad):
    genes = ["G0", "G0", *GENES[2:]]
    source = read(h5ad(counts, genes))
    assert_array_equal(read(h5ad(counts, genes), like=source).X.toarray(), counts)
    wider = h5ad(np.c_[counts, counts[:, :1]], [*genes, "new"])
    assert_array_equal(read(wider, like=source).X.toarray(), counts)
    with pytest.raises(InputError, match="several features are named 'G0'"):
        read(h5ad(counts[:, ::-1], genes[::-1]), like=source)


def test_genes_are_matched_through_var_either_way(counts, h5ad):
    ids = [f"ENSG{j}" for j in range(30)]
    paths = h5ad(counts), h5ad(counts[:, ::-1], ids, "ids", {"symbol": GENES[::-1]})
    for first, second in (paths, paths[::-1]):
        with pytest.warns(UserWarning, match="the column 'symbol' of var"):
            assert (read(second, like=read(first)).X != read(first).X).nnz == 0


def test_layers_and_raw(counts, h5ad):
    raw = AnnData(
        np.c_[counts, counts], var=pd.DataFrame(index=GENES + [f"H{j}" for j in range(30)])
    )
    path = h5ad(counts / 7, layers={"counts": counts}, raw=raw)
    assert_array_equal(read(f"{path}:counts").X, counts)
    assert read(f"{path}:raw", ignore="H1*").X.shape == (20, 49)
    with pytest.raises(InputError, match="Name one of 'counts', 'X', 'raw'"):
        read(f"{path}:spliced")


@pytest.mark.parametrize("total", [1e4, 300, None])
def test_counts_become_the_logarithms_of_another_input(total, counts, h5ad, saved):
    logs = logarithms(counts, total)
    tables = [read(h5ad(counts)), read(h5ad(logs))]
    texts = [read(saved(pd.DataFrame(X, columns=GENES))) for X in (counts, logs)]
    for inputs in (tables, tables[::-1], texts):
        for table in share_features(inputs):
            assert_allclose(sp.csr_array(table.X).toarray(), logs, atol=1e-4)
    with pytest.warns(UserWarning, match="turned into logarithms"):
        assert_allclose(read(h5ad(counts), like=tables[1]).X.toarray(), logs, atol=1e-4)
    with pytest.raises(InputError, match="holds logarithms, but the source holds counts"):
        read(h5ad(logs), like=tables[0])


def test_scales_that_cannot_be_reproduced_are_refused(counts, h5ad):
    source, logs = read(h5ad(counts)), logarithms(counts)
    for X, genes in [(logs[:, :20], GENES[:20]), (logs - logs.mean(axis=0), GENES)]:
        with pytest.raises(InputError, match="holds counts, but another input holds"):
            share_features([source, read(h5ad(X, genes))])
    assert not share_features([source, read(h5ad(counts * 0.37))])[0].notes


@pytest.mark.parametrize(
    ("prefix", "genes", "end"), [("", "features", ""), ("GSM1_", "genes", ".gz")]
)
def test_10x_folders(prefix, genes, end, counts, tmp_path):
    def write(name, content):
        with (gzip.open if end else open)(tmp_path / f"{prefix}{name}{end}", "wb") as file:
            file.write(content.encode()) if isinstance(content, str) else mmwrite(file, content)

    write("matrix.mtx", sp.coo_array(counts.T.astype(int)))
    write(f"{genes}.tsv", "".join(f"E{name}\t{name}\tGene Expression\n" for name in GENES))
    with pytest.raises(InputError, match=r"needs .*barcodes\.tsv"):
        read(tmp_path)
    write("barcodes.tsv", "".join(f"c{i}-1 \r\n" for i in range(20)) + "\n")
    table = read(tmp_path)
    assert_array_equal(table.X.toarray(), counts)
    assert (table.ids[3], table.schema.feature_names) == ("c3-1", GENES)
    write("barcodes.tsv", "c0\n")
    with pytest.raises(InputError, match="30 features and 1 barcodes"):
        read(tmp_path)


def test_a_zarr_store_is_named(tmp_path):
    (tmp_path / ".zgroup").write_text("{}")
    with pytest.raises(InputError, match="zarr store"):
        read(tmp_path)


def test_genes_as_rows(counts, h5ad, saved):
    frame = pd.DataFrame(counts, [f"c{i}" for i in range(20)], GENES)
    path, source = saved(frame.T.to_csv()), read(h5ad(counts))
    with pytest.warns(UserWarning, match="transposed"):
        table = read(path, like=source)
    assert_array_equal(table.X, counts)
    assert table.ids.tolist() == frame.index.tolist()
    annotated = frame.T.rename_axis("symbol").reset_index().rename(index=lambda i: f"E{i % 29}")
    with pytest.warns(UserWarning, match="transposed"):
        table = read(saved(annotated.to_csv(index_label="gene_id")), like=source)
    assert_array_equal(table.X, counts)
    assert table.ignored == ["gene_id (it describes the features)"]
    path = saved(frame.assign(kind=["x", "y"] * 10).T.to_csv(index_label="gene"))
    table = read(path, transpose=True, label="kind")
    assert_array_equal(table.X, counts)
    assert (table.labels[1], table.schema.feature_names) == ("y", GENES)
    assert_array_equal(read(saved(frame.to_csv()), like=table, transpose=True).X, counts)


@pytest.mark.parametrize("grid", [np.arange(900.3, 940, 2), np.arange(939, 899, -1.5)])
def test_spectra_on_nearly_the_same_grid_are_interpolated(grid, saved):
    def spectra(axis):
        return saved(pd.DataFrame(np.outer([1, 2, 3, 4], axis) / 1000, columns=axis))

    source = read(spectra(np.arange(900, 940, 2)))
    with pytest.warns(UserWarning, match="interpolated"):
        assert_allclose(read(spectra(grid), like=source).X, source.X, rtol=5e-4)
    assert not read(spectra(np.arange(900.0, 940, 2)), like=source).notes
    with pytest.raises(InputError, match="At least half"):
        read(spectra(np.arange(1900, 1940, 2)), like=source)


def test_a_spectrum_beside_other_features_is_interpolated(saved):
    def spectra(axis):
        frame = pd.DataFrame(np.outer([1, 2, 3, 4], axis) / 1000, columns=axis).add_prefix("X")
        return saved(frame.assign(temp=[20, 25, 21, 30], cup=list("pqpq")))

    source = read(spectra(np.arange(900, 940, 2)))
    with pytest.warns(UserWarning, match="interpolated"):
        table = read(spectra(np.arange(899.5, 940, 2)), like=source)
    assert_allclose(table.X.drop("cup"), source.X.drop("cup"))
    assert table.X["cup"].to_list() == list("pqpq")


def test_numbers_that_only_identify_are_not_interpolated(saved, rng):
    ids = np.sort(rng.choice(9000, 20, replace=False))
    source = read(saved(pd.DataFrame(rng.random((4, 20)), columns=ids)), header=True)
    with pytest.raises(InputError, match="At least half"):
        read(saved(pd.DataFrame(rng.random((4, 20)), columns=ids + 1)), like=source, header=True)


def test_the_source_decides_the_roles(saved):
    source = read(saved("a,n,smoker\n" + "1.5,3,yes\n2.5,9,no\n" * 4))
    lines = "".join(f"Yes,{i},{i}.5,{'oops' if i else 2.5}\n" for i in range(40))
    table = read(saved("smoker,n,a,other\n" + lines), like=source)
    assert table.X.row(1) == (1.5, 1, "yes")
    assert [name for name, _ in table.left_out] == ["other"]
    assert read(saved("a,n,smoker,z,z\n1,2,no,3,4\n"), like=source).X.row(0) == (1, 2, "no")
    with pytest.raises(InputError, match="column 'a': 'low'"):
        read(saved("a,n,smoker\nlow,1,no\nlow,2,no\n"), like=source)


def test_a_category_must_be_in_every_input_with_shared_values(saved):
    source = read(saved("a,site,sex,ward\n" + "1.5,p,f,u\n2.5,q,m,v\n" * 4))
    target = read(saved("a,site,sex\n" + "1.5,r,f\n2.5,s,x\n" * 4, "new.csv"))
    first, second = share_features([source, target])
    assert first.X.columns == second.X.columns == ["a", "sex"]
    assert first.ignored == ["site (text with other values in new.csv)", "ward (not in new.csv)"]


@pytest.mark.parametrize("code", [-9999, -999, 9999, -99.9, 1e30, -1234])
def test_a_code_for_no_data_is_refused_until_declared(code, saved, rng, tmp_path):
    frame = pd.DataFrame(rng.normal(20, 3, (60, 2)).round(1), columns=["a", "b"])
    source, path = read(saved(frame)), saved(frame.assign(b=frame["b"].mask(frame.index < 5, code)))
    with pytest.raises(InputError, match=r"repeats in the column 'b'.*--missing"):
        read(path, like=source)
    for inputs in ([source, read(path)], [read(path), source]):
        with pytest.raises(InputError, match="--keep 'b'"):
            share_features(inputs)
    assert read(path, like=source, missing=code).n_blanks == 5
    assert read(path, like=source, keep="b").X[0, 1] == code
    assert "--missing" in share_features([read(path), read(path)])[1].notes[0]
    np.save(tmp_path / "t.npy", read(path).X.astype(np.float32))
    assert read(tmp_path / "t.npy", missing=code).n_blanks == 5


def test_a_damaged_h5ad_is_named(counts, h5ad):
    import h5py

    with h5py.File(path := h5ad(counts), "r+") as file:
        file["X/indices"][3] = 10**9
    with pytest.raises(InputError, match=r"t\.h5ad"):
        read(path)
    os.truncate(path, 3000)
    with pytest.raises(InputError, match=r"t\.h5ad"):
        read(path)
