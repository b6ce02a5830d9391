"""What CellProfiler, plate readers, R, spreadsheets and gene counters write."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from maniport import InputError, read


@pytest.fixture
def frame(rng):
    numbers = pd.DataFrame(rng.normal(10, 1, (24, 3)).round(2), columns=list("abc"))
    return numbers.assign(kind=["x", "y"] * 12).set_axis(pd.Index(map("s{}".format, range(24))))


def assert_samples(table, frame):
    assert_array_equal(table.X, frame[list("abc")])
    assert table.labels.tolist() == frame["kind"].tolist()


@pytest.mark.parametrize("groups", ["", "Image,Cells,Cells,Image,Cells,Cells,Cells,Image\n"])
def test_cellprofiler(groups, frame, saved):
    images = np.arange(24) // 6 + 1
    counters = {
        "ImageNumber": images,
        "ObjectNumber": np.arange(24) % 6 + 1,
        "Parent_Nuclei": np.arange(24) % 6 + 1,
        "FileName_DNA": [f"{i}.tif" for i in images],
    }
    path = saved(groups + pd.DataFrame(counters, frame.index).join(frame).to_csv(index=False))
    assert_samples(table := read(path, label="kind"), frame)
    assert dict(table.left_out).keys() == counters.keys()
    assert read(path, label="kind", keep="Parent_*").X.shape == (24, 4)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("Plate", [1, 2] * 12, "out"),
        ("Well", ["A01", "A02", "B01"] * 8, "out"),
        ("Subject", [3, 8, 9] * 8, "out"),
        ("seen", ["Jan 5, 2024", "2024-02"] * 12, "out"),
        ("record_num", range(100, 124), "id"),
        ("idx", range(24), "id"),
        ("patient", [0, 1] * 12, "number"),
        ("parent_age", [31, 44] * 12, "number"),
        ("stage", ["1", "2", "3a", "3b"] * 6, "category"),
        ("children", ["0", "1", "2", "3+"] * 6, "category"),
        ("chromosome", ["1", "7", "22", "X"] * 6, "category"),
    ],
)
def test_roles(name, values, role, frame, saved):
    table = read(saved(frame.assign(**{name: values})), label="kind")
    found = {
        "out": name in dict(table.left_out),
        "id": name == table.schema.id,
        "number": name in table.schema.names and not table.schema.levels,
        "category": 3 in table.schema.levels,
    }
    assert [own for own in found if found[own]] == [role]


@pytest.mark.parametrize(
    ("footer", "n_rows"),
    [
        ("END,,,,", 1),
        ("# exported by a tool", 1),
        ("\n~End\nSaved by: lab", 2),
        ("\nEnd time:,1/2/2024 10:00", 1),
        (",,,,\nTemperature,25.1,,,", 1),
        ("Mean x,10,10,10,\nMean y,10,10,10,", 2),
        (",{:.2f},{:.2f},{:.2f},", 1),
        ("Totale,{:.2f},{:.2f},{:.2f},", 1),
    ],
)
def test_footers_are_listed(footer, n_rows, frame, saved):
    table = read(saved(frame.to_csv() + footer.format(*frame.sum())), label="kind")
    assert_samples(table, frame)
    assert len(table.left_out) == n_rows


def test_a_last_sample_is_no_footer(frame, saved):
    assert read(saved(frame.to_csv() + "s24,,,,"), label="kind").ids[-1] == "s24"
    whole = frame.to_csv()
    for text in (whole + "s24", whole + "NA", whole.replace("s9,", "a note\ns9,")):
        with pytest.raises(InputError, match="it has 1 cells"):
            read(saved(text))


def test_settings_above_the_header(frame, saved):
    text = "##BLOCKS= 1\nPlate:,P1,1.3,Format,Endpoint,Absorbance,Raw\n" + frame.to_csv()
    assert_samples(read(saved(text.replace(",", "\t").encode("utf-16")), label="kind"), frame)


def test_a_row_of_units_is_no_sample(frame, saved):
    table = read(saved(frame.to_csv().replace("\n", "\n,cm,cm,(mg/L),\n", 1)), label="kind")
    assert_samples(table, frame)
    assert table.ignored == ["row 2 (a second header)"]
    with pytest.raises(InputError, match="row 2, column 'a': 'ND'"):
        read(saved(frame.to_csv().replace("\n", "\ns99,ND,ND,BLQ,x\n", 1)))
    turned = frame.assign(kind=list("xyzw") * 6)[["kind", *"abc"]]
    assert_samples(read(saved(turned.T.to_csv()), label="kind", transpose=True), turned)


def test_merged_cells(frame, tmp_path):
    frame = frame.sort_values("kind")
    frame.set_index(["kind", frame.index]).to_excel(path := tmp_path / "t.xlsx")
    assert_samples(read(path, label="kind"), frame)
    names = [("left", "a"), ("left", "b"), ("right", "a"), ("about", "kind")]
    frame.set_axis(pd.MultiIndex.from_tuples(names), axis=1).to_excel(path)
    assert_samples(table := read(path, label="kind"), frame)
    assert table.schema.names == ["left_a", "b", "right_a"]


def test_an_even_header_among_like_values(rng, saved):
    X = rng.integers(100, 4000, (20, 8))
    assert_array_equal(read(saved(pd.DataFrame(X, columns=range(2015, 2023)))).X, X)


@pytest.mark.parametrize("blank", ["NA", "?"])
def test_a_late_blank_leaves_the_text_as_typed(blank, saved):
    table = read(saved("a,b,kind\n" + "1.5,2,x\n" * 300 + f"{blank},3,{blank}\n"), label="kind")
    assert_array_equal(table.X[-2:], [[1.5, 2], [np.nan, 3]])
    assert table.labels[-1] == blank


def test_quotes_as_r_escapes_them(saved):
    table = read(saved('"a" "k"\n"1" 0.5 "5\\" pipe"\n"2" 1.5 "x"\n', "t.txt"), label="k")
    assert table.labels.tolist() == ['5" pipe', "x"]


def test_names_as_r_and_ensembl_change_them(saved):
    typed = saved("HLA-A,7SK,mass (g),ENSG00000141510.17\n1,2,3,4\n", "typed.csv")
    changed = saved("ENSG00000141510,mass..g.,X7SK,HLA.A\n4,3,2,1\n")
    for source, other in (typed, changed), (changed, typed):
        assert_array_equal(read(other, like=read(source)).X, read(source).X)
    with pytest.warns(UserWarning, match="lacks 1"):
        read(saved("CD4-,b\n1,2\n"), like=read(saved("CD4+,b\n1,2\n", "plus.csv")))


@pytest.mark.parametrize("codes", [[-999, -999, -998, -998], [-9999, -999, -999, -999]])
def test_one_code_does_not_hide_another(codes, frame, saved):
    source = read(saved(frame), label="kind")
    with pytest.raises(InputError, match=f"--missing={codes[0]}"):
        read(saved(frame.assign(a=codes + frame["a"].tolist()[4:])), like=source)


def test_a_category_with_no_known_value_is_named(frame, saved):
    source = read(saved(frame))
    with pytest.warns(UserWarning, match="'kind' has none of the source's values, 'x', 'y'"):
        read(saved(frame.assign(kind=["p", "q"] * 12)), like=source)


@pytest.mark.parametrize("kind", ["antibodies", "category", "featureCounts", "corrected"])
def test_counts_beside_other_columns(kind, rng, saved, tmp_path):
    counts = pd.DataFrame(rng.poisson(rng.gamma(1, 9, 30), (20, 30))).add_prefix("G")
    counts = counts.rename(index="c{}".format)
    logs = np.log1p(1e4 * counts.div(counts.sum(axis=1), axis=0))
    source = read(saved(logs.to_csv(), "logs.csv"))
    if kind == "category":
        path = saved(counts.assign(donor=["p", "q"] * 10, share=rng.random(20)).to_csv())
    elif kind == "featureCounts":
        about = pd.DataFrame({"Chr": "chr1", "Length": rng.integers(500, 900, 30)}, counts.columns)
        path = saved(about.join(counts.T).to_csv())
    else:
        own = (
            counts.assign(CD3=5000) if kind == "antibodies" else counts * rng.uniform(5, 9, (20, 1))
        )
        cells = anndata.AnnData(sp.csr_matrix(own.to_numpy(float)), own[[]], own.T[[]])
        cells.write_h5ad(path := tmp_path / "t.h5ad")
    with pytest.warns(UserWarning, match="into logarithms|transposed"):
        X = read(path, like=source).X
    assert_allclose(sp.csr_array(X).toarray(), logs)


def test_a_plate_map(frame, saved):
    plates, wells = [1] * 12 + [2] * 12, [*range(1, 13)] * 2
    data = frame[list("abc")].assign(
        Metadata_Plate=plates, Metadata_Well=[f"A{well:02}" for well in wells]
    )
    layout = frame[["kind"]].assign(Plate=plates, Well=[f"A{well}" for well in wells])[::-1]
    labels = saved(layout, "map.csv")
    assert_samples(read(saved(data), labels=labels, label="kind"), frame)
    with pytest.warns(UserWarning, match="the labels were taken in order"):
        read(saved(frame[list("abc")]), labels=labels, label="kind")


def test_the_name_of_an_index_below_two_headers(frame, saved):
    grouped = frame.set_axis(pd.MultiIndex.from_product([["all"], frame.columns]), axis=1)
    assert_samples(read(saved(grouped.rename_axis("sample").to_csv()), label="kind"), frame)
