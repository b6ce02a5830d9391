"""Tables as people really save them."""

import gzip
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from maniport import read
from maniport.io import _csv, _limits, _read, _table
from maniport.io._output import staged

CLEAN = "id,width,mass,kind\n007,1.5,-20,café\nNA,2.25,0.003,NA\n1e3,3.0,4000,1e3\nx y,0.5,7,007\n"
X = [[1.5, -20], [2.25, 0.003], [3, 4000], [0.5, 7]]
SEMICOLONS = CLEAN.replace(",", ";")


def assert_clean(table):
    assert_array_equal(table.X, X)
    assert table.ids.tolist() == ["007", "NA", "1e3", "x y"]
    assert table.labels.tolist() == ["café", "NA", "1e3", "007"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.strip(),
        SEMICOLONS,
        SEMICOLONS.replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", ").replace("café", '"café"'),
        CLEAN.replace("\n", "\n  \n"),
        CLEAN.replace("x y", '"x y"')
        .replace("id,", '"id" "')
        .replace("width", 'width"')
        .replace(",", " "),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", "\n,,,\n"),
        CLEAN.replace("\n", ",\n"),
        "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
        "\n".join(
            ",".join(f'"{c.replace(".", ",")}"' for c in line.split(","))
            for line in CLEAN.splitlines()
        ),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        unicodedata.normalize("NFD", CLEAN),
        "Field trip, May\n\n" + CLEAN,
        "Field trip;;;\nRun 2;;;\n;;;\n" + SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace("id,width,mass,kind", " ID ,Width, MASS ,Kind "),
        CLEAN.replace("id,", ",", 1),
        CLEAN.replace("id,", "", 1),
    ],
)
def test_variations_read_as_the_clean_file(content, saved):
    reference = read(saved(CLEAN, "clean.csv"), label="kind")
    assert_clean(read(saved(content), label="kind"))
    assert_clean(read(saved(content), like=reference))


def test_no_header(saved):
    table = read(saved("1,5;2,5\n3,0;4,25\n5;6\n"))
    assert_array_equal(table.X, [[1.5, 2.5], [3, 4.25], [5, 6]])
    assert table.ids.tolist() == ["0", "1", "2"]
    assert_clean(read(saved(CLEAN.partition("\n")[2]), label="4", id="1"))


def test_headers_of_numbers(saved):
    spectra = read(saved("400,402,kind\n.5,.1,a\n.3,.3,b\n"), label="kind")
    assert read(saved("402,400\n.1,.2\n.3,.4\n"), like=spectra).X.tolist() == [
        [0.2, 0.1],
        [0.4, 0.3],
    ]
    for header in ("sample,400,402", ",0,1"):
        assert read(saved(f"{header}\na,1,2\nb,3,4\n")).X.shape == (2, 2)
    assert read(saved("0,1,2\n.5,.1,.2\n.3,.3,.4\n")).X.shape == (2, 3)
    assert read(saved("400,402\n.5,.1\n.3,.3\n"), header=True).X.shape == (2, 2)
    with pytest.raises(ValueError, match="both numbers and words, such as 'oops'"):
        read(saved("1,2,oops\n3,4,5\n6,7,8\n"))


def test_indices_ids_and_text_are_never_features(saved, tmp_path):
    frame = pd.DataFrame(
        {"plate_id": [4, 4, 5], "a": [0.5, 1, 2], "note": list("xxy"), "on": [True, False, True]}
    )
    frame.index += 10
    frame.to_csv(tmp_path / "pandas.csv")
    table = read(tmp_path / "pandas.csv")
    assert (table.ids.tolist(), table.schema.feature_names) == (["10", "11", "12"], ["a", "on"])
    assert table.ignored == [
        "plate_id (an ID or row numbers; --keep keeps it)",
        "note (free text; --keep makes it a category)",
    ]
    assert table.column("note").tolist() == list("xxy")
    assert table.X[:, 1].tolist() == [1, 0, 1]
    table = read(saved('"","a","cell"\n"1",2,"p"\n"2",3,"q"\n'))
    assert (table.ids.tolist(), table.X.tolist()) == (["p", "q"], [[2], [3]])


@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("X", range(91, 103), False),
        ("Sample", range(60, 0, -5), False),
        ("SampleID", [7, 3] * 6, False),
        ("Unnamed: 0.1", range(60, 0, -5), False),
        ("day", [20240101, 20240315] * 6, False),
        ("NO", [7, 3] * 6, True),
        ("dose", range(12), True),
        ("Messung", range(40), False),
        ("Messung", range(1, 41), False),
        ("temperature_C", range(20, 80), True),
        ("year", range(1980, 2020), True),
        ("Visit date", range(45300, 45420, 10), False),
        ("created_at", range(1_700_000_000, 1_700_001_200, 100), False),
        ("income", range(45300, 45420, 10), True),
        ("time", [0.5, 30] * 6, True),
        ("Metadata_Well", [7, 3] * 6, False),
        ("pipe ID", [0.75, 1.5] * 6, True),
        ("lipid", range(60, 0, -5), True),
    ],
)
def test_bookkeeping_is_no_feature(name, values, is_feature, tmp_path):
    pd.DataFrame({name: values, "a": np.linspace(0, 1, len(values))}).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert read(tmp_path / "t.csv").schema.feature_names == [name] * is_feature + ["a"]


def test_what_only_looks_wrong_is_read(saved):
    assert read(saved("age;height\n34;1.731\n51;1.802\n")).X[0].tolist() == [34, 1.731]
    assert len(read(saved("a,response\n" + "100,PD\n100,SD\n" * 3), label="response").X) == 6


@pytest.mark.parametrize("orders", [("012", "201"), ("201", "012")])
def test_an_index_that_may_have_been_reset_is_refused(orders, saved):
    data = saved(",a\n{},0.5\n{},0.1\n{},0.7\n".format(*orders[0]))
    labels = saved(",kind\n{},x\n{},y\n{},y\n".format(*orders[1]), "labels.csv")
    with pytest.raises(ValueError, match="number their rows in different orders"):
        read(data, labels=labels)


def test_a_gap_in_a_column_of_labels_shifts_nothing(saved):
    labels = saved('species\ncat\n""\ncat\n', "labels.csv")
    assert read(saved("a\n1\n5\n2\n"), labels=labels).labels.tolist() == ["cat", None, "cat"]


def test_replicates_keep_their_names(saved):
    assert read(saved("sample,a\np,1\np,2\nq,3\n")).ids.tolist() == ["p", "p", "q"]


@pytest.mark.parametrize(
    ("content", "label"),
    [
        ("sample,kind\nx y,007\nextra,z\n007,café\n1e3,1e3\nNA,NA\n", None),
        ("sex,sample,kind\nf,NA,NA\nf,x y,007\nm,007,café\nm,1e3,1e3\n", "Kind"),
        ("kind\nNA,NA\nx y,007\n007,café\n1e3,1e3\n", "kind"),
        (",id,kind\n0,X Y,007\n1,7,café\n2,1e3,1e3\n3,NA,NA\n4,NA,NA\n", None),
        (",x\n1,café\n2,NA\n3,1e3\n4,007\n", None),
        (",0\n0,café\n1,NA\n2,1e3\n3,007\n", None),
        ("Diagnosis\ncafé\nNA\n1e3\n007\n", None),
    ],
)
def test_a_file_of_labels_is_joined_by_id(content, label, saved):
    data = saved("\n".join(line.rpartition(",")[0] for line in CLEAN.splitlines()))
    assert_clean(read(data, labels=saved(content, "meta.csv"), label=label))


@pytest.mark.parametrize(
    ("content", "label", "message"),
    [
        ("id,kind\np,a\nq,a\nz,b\n", None, "no label for the row 'r'"),
        ("id,kind\nx,a\ny,a\nz,b\n", None, "no label for the row 'p'"),
        ("id,kind,sex\np,a,f\nq,a,m\nr,b,m\n", None, "several columns"),
        ("id,kind,sex\np,a,f\nq,a,m\nr,b,m\n", "knid", "no column 'knid'"),
        ("id,kind\np,a\nq,a\nr,b\np,b\n", None, "gives 'p' the labels 'a', 'b'"),
        ("kind,id\na,1\na,2\nb,3\n", None, "no label for the row 'p'"),
        ("a\na\n", None, "transpose it"),
    ],
)
def test_a_file_of_labels_that_does_not_fit(content, label, message, saved):
    with pytest.raises(ValueError, match=message):
        read(saved("id,a,b\np,1,2\nq,3,5\nr,5,1\n"), labels=saved(content, "m.csv"), label=label)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.25", "oops", "row 3, column 'width': 'oops' is not"),
        ("4000", "1e999", "row 4, column 'mass'"),
        ("4000", '"4,000"', "row 4, column 'mass': '4,000'"),
        ("4000", "4,000", "row 4: it has 5 cells"),
        ("\nx y,0.5,7,007", "\n\n\nx y,0.5", "row 7: it has 2 cells"),
        ("mass", "width", "several columns named 'width'"),
    ],
)
def test_faults_are_named(old, new, message, saved):
    with pytest.raises(ValueError, match=f"table.csv.*{message}"):
        read(saved(CLEAN.replace(old, new)), label="kind")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a:b\nx:y\nz:w\n", "no columns of numbers.*--delimiter"),
        ("a\tb\n1,234\t5\n2,500\t6\n", "may group thousands"),
        ("a;b\n1,5;1.234\n2,5;3,5\n", "row 2, column 'b'"),
        ("a;b\n987;5\n1.264;6\n", "column 'a': in '1.264', the point may"),
        ("a,b\n1,ND\n2,ND\n3,ND\n4,0.5\n", "row 2, column 'b': 'ND'"),
        ("a,b\n1,5%\n2,6%\n", "'5%' is not a plain"),
        (bytes(range(256)), "not text"),
    ],
)
def test_hopeless_files_say_why(content, message, saved):
    with pytest.raises(ValueError, match=message):
        read(saved(content))


def test_columns_are_matched_by_name(saved):
    reference = read(saved(CLEAN), label="kind")
    table = read(saved("extra,MASS,width\n1,2,3\n4,5,6\n"), like=reference)
    assert (table.X.tolist(), table.labels) == ([[3, 2], [6, 5]], None)
    assert table.ignored == ["extra (not a feature of the source)"]
    with pytest.raises(ValueError, match="lacks the feature columns 'width', 'mass'"):
        read(saved("a,b\n1,2\n"), like=reference)


def test_other_containers(saved, tmp_path):
    assert_clean(read(saved(gzip.compress(SEMICOLONS.encode()), "t.csv.gz"), label="kind"))
    frame = pl.read_csv(CLEAN.encode(), schema_overrides={"id": pl.String})
    frame.write_parquet(tmp_path / "t.parquet")
    assert_clean(read(tmp_path / "t.parquet", label="kind"))
    frame.select("id", "kind", embedding=pl.concat_list("width", "mass")).write_parquet(
        tmp_path / "lists.parquet"
    )
    assert_clean(read(tmp_path / "lists.parquet", label="kind"))

    book = openpyxl.Workbook()
    for row in [["A title"], [], frame.columns, *frame.rows()]:
        book.active.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    assert_clean(read(tmp_path / "t.xlsx", label="kind"))
    book.create_sheet("Notes").append(["hello"])
    book.save(tmp_path / "t.xlsx")
    assert_clean(read(tmp_path / "t.xlsx", label="kind"))
    book["Notes"].append([1, 2])
    book.save(tmp_path / "t.xlsx")
    assert_clean(read(f"{tmp_path}/t.xlsx:Sheet", label="kind"))
    with pytest.raises(ValueError, match="sheets 'Sheet', 'Notes'"):
        read(tmp_path / "t.xlsx")


def test_batches_equal_the_whole(saved, monkeypatch, rng):
    lines = [f'"row\n{i}",{a},{b}' for i, (a, b) in enumerate(rng.normal(size=(300, 2)))]
    path = saved("\n".join(["id,a,b", *lines]))
    whole = read(path)
    monkeypatch.setattr(_csv, "_BLOCK", 500)
    batches = list(_read.read_batches(path, _table.Options(), whole.schema))
    assert len(batches) > 10
    assert_array_equal(np.vstack([batch.X for batch in batches]), whole.X)
    assert_array_equal(np.concatenate([batch.ids for batch in batches]), whole.ids)


def test_text_stays_text_and_comes_back(tmp_path):
    labels = ["=1+1", "-1", "+a", "@x", "'=2", "'plain", "<b>", "-1e3", 'a,"b"', "-"]
    with staged() as staging:
        staging.table(tmp_path / "out.csv", [{"label": labels, "x": np.arange(10.0)}])
    written = pl.read_csv(tmp_path / "out.csv")["label"].to_list()
    assert written[:6] == ["'=1+1", "-1", "'+a", "'@x", "''=2", "'plain"]
    assert read(tmp_path / "out.csv", label="label").labels.tolist() == labels


def test_expansion_is_limited(saved, monkeypatch, tmp_path):
    monkeypatch.setattr(_limits, "_ALWAYS_ALLOWED", 10_000)
    np.savez_compressed(tmp_path / "t.npz", X=np.zeros((5000, 100)))
    pl.DataFrame({"a": np.zeros(200_000)}).write_parquet(tmp_path / "t.parquet")
    saved(gzip.compress(b"a,b\n" + b"0,0\n" * 500_000), "t.csv.gz")
    for name in ("t.npz", "t.parquet", "t.csv.gz"):
        with pytest.raises(ValueError, match="which is the limit"):
            read(tmp_path / name)


@pytest.mark.parametrize(
    "suffix", ["gz", "xlsx", "parquet", "npy", "npz", "mat", "svm", "h5ad", "doc"]
)
def test_a_damaged_file_is_named(suffix, saved):
    with pytest.raises(ValueError, match=f"junk.{suffix}"):
        read(saved(b"junk " * 100, f"junk.{suffix}"))
