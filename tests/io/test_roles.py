"""What each column and row is taken for."""

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from maniport import InputError, read


@pytest.fixture
def frame(rng):
    return pd.DataFrame(rng.normal(10, 1, (60, 3)).round(2), columns=list("abc"))


@pytest.mark.parametrize("blank", ["", "NA", "NaN", "?", "n/a", "#N/A", " "])
@pytest.mark.parametrize("row", [0, 250])
def test_blanks_are_nan(blank, row, saved):
    cells = [f"{i % 9}.5" for i in range(300)]
    cells[row] = blank
    table = read(saved("a,b\n" + "".join(f"1.5,{cell}\n" for cell in cells)))
    assert np.argwhere(np.isnan(table.X)).tolist() == [[row, 1]]
    assert table.n_blanks == 1


@pytest.mark.parametrize("word", ["< LOD", ".", "#DIV/0!", "not measured", "<0.5"])
@pytest.mark.parametrize("n_words", [1, 40, 57])
def test_words_among_numbers_are_refused_until_declared(word, n_words, frame, saved):
    path = saved(frame.assign(b=[word] * n_words + frame["b"].tolist()[n_words:]))
    with pytest.raises(InputError, match=f"row 2, column 'b': '{word}'.*--missing"):
        read(path)
    assert read(path, missing=word).n_blanks == n_words
    assert read(path, ignore="b").schema.feature_names == ["a", "c"]


def test_units_in_cells_are_refused(frame, saved):
    with pytest.raises(InputError, match=r"column 'b': '.* kg'"):
        read(saved(frame.assign(b=frame["b"].astype(str) + " kg")))


def test_a_column_that_starts_with_blanks_is_not_empty(saved):
    table = read(saved("a,b,c,d\n" + "1.5,,,\n" * 250 + "2.5,7.5,x,\n3.5,8.5,y,\n" * 5))
    assert table.schema.feature_names == ["a", "b", "c"]
    assert table.ignored == ["d (empty)"]


def test_text_is_a_category_only_if_it_repeats(frame, saved):
    frame = frame.assign(
        smoker=["no"] * 50 + ["yes"] * 9 + ["NA"],
        dose=["5 mg", "10 mg"] * 30,
        site="north",
        day=["2024-01-02", "2024-03-04"] * 30,
        remark=[f"the patient said that it was fine {i % 4}" for i in range(60)],
    )
    table = read(saved(frame))
    assert table.X.dtypes == [pl.Float64] * 3 + [pl.Categorical] * 2
    assert table.schema.levels == {3: ["no", "yes"], 4: ["10 mg", "5 mg"]}
    assert table.n_blanks == 1
    assert [name for name, _ in table.left_out] == ["site", "day", "remark"]
    assert all("--keep" in line for line in table.ignored)
    assert read(saved(frame), keep=["site", "day", "remark"]).X.shape == (60, 8)


def test_ignore_and_keep_take_patterns(frame, saved):
    frame = frame.assign(Metadata_Dose=0.5, Plate_1=3, Plate_2=4, **{"mass [g]": 1.5})
    table = read(saved(frame), ignore=["plate*", "mass [g]"], keep="Metadata_*")
    assert table.schema.feature_names == ["a", "b", "c", "Metadata_Dose"]
    with pytest.raises(InputError, match=r"no column 'Well\*'"):
        read(saved(frame), ignore="Well*")


@pytest.mark.parametrize(
    "names",
    [
        ["Total"],
        ["Avg"],
        ["Overall"],
        ["Total (n=60)"],
        ["Mean ± SD", "All samples"],
        ["Mean", "SD", "Min", "Max"],
    ],
)
@pytest.mark.parametrize("column", ["id", "kind"])
def test_summary_rows_are_no_samples(names, column, frame, saved):
    frame = frame.assign(id=range(1, 61), kind=["x", "y"] * 30)
    path = saved(pd.concat([frame.astype(str), pd.DataFrame({column: names, "a": 600, "b": 1})]))
    table = read(path, label="kind")
    assert_array_equal(table.X, frame[list("abc")])
    assert [name for name, _ in table.left_out] == names
    assert len(read(path, label="kind", keep=names).X) == 60 + len(names)


def test_means_of_groups_go_but_a_class_called_average_stays(frame, saved):
    ids = [f"s{i}" if i % 20 < 19 else "Mean" for i in range(60)]
    table = read(saved(frame.assign(id=ids, kind=["good", "average"] * 30)), label="kind")
    assert len(table.X) == 57
    assert len(read(saved(frame.assign(id=[*map(str, range(59)), "Max"]))).X) == 60


def test_a_second_header_is_no_sample(saved, rng):
    nm = np.linspace(1100, 2500, 8)
    lines = [["nm", *nm], ["per cm", *1e7 / nm], *([f"jar {i}", *rng.random(8)] for i in range(20))]
    table = read(saved("\n".join(";".join(map(str, line)) for line in lines)))
    assert table.X.shape == (20, 8)
    assert table.ignored == ["per cm (a second header; --keep keeps it)"]


def test_workbooks_keep_their_types(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "seen", "on", "a"])
    for i in range(4):
        book.active.append(
            [i + 7, pd.Timestamp(2024, 1, i + 1), i < 2, [0.1 + 0.2, None, 3, "#N/A"][i]]
        )
    book.save(path := tmp_path / "t.xlsx")
    table = read(path)
    assert np.allclose(table.X, [[1, 0.3], [1, np.nan], [0, 3], [0, np.nan]], equal_nan=True)
    assert (table.ids[0], table.ignored) == ("7", ["seen (a date or time; --keep keeps it)"])
    book.active["D3"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(InputError, match="row 3, column 'a': '#DIV/0!'"):
        read(path)


@pytest.mark.parametrize(
    ("index", "first"),
    [
        (pd.Index(np.arange(60) * 7 % 61 + 5), "5"),
        (pd.Index(np.arange(60.5, 0.5, -1), name="depth"), "60.5"),
        (pd.Index(np.arange(60) // 2, name="__null_dask_index__"), "0"),
        (pd.RangeIndex(100, 220, 2), "100"),
        (pd.RangeIndex(60), "0"),
        (pd.MultiIndex.from_product([[4, 9], range(30)], names=["plate", None]), "4/0"),
    ],
)
def test_a_parquet_index_is_the_id(index, first, frame, tmp_path):
    frame.set_axis(index).to_parquet(tmp_path / "t.parquet")
    table = read(tmp_path / "t.parquet")
    assert_array_equal(table.X, frame)
    assert (table.ids[0], table.ignored) == (first, [])


def test_unused_parquet_columns_do_no_harm(frame, tmp_path):
    odd = {
        "raw": [b"\xc8\x00"] * 60,
        "wait": pd.to_timedelta(range(60), "s"),
        "tokens": [[1] * (i % 3) for i in range(60)],
        "record": [{"x": 1}] * 60,
        "words": [["a"]] * 60,
        "seen": pd.date_range("2024", periods=60, tz="UTC"),
    }
    frame.assign(**odd, e=[None] + [[1.0, 2.0]] * 59).to_parquet(path := tmp_path / "t.parquet")
    table = read(path)
    assert table.schema.feature_names == ["a", "b", "c", "e0", "e1"]
    assert (dict(table.left_out).keys(), table.n_blanks) == (odd.keys(), 2)
    assert_array_equal(read(path, ignore=["e", "tokens"]).X, frame)


def test_folders_of_parquet_parts(frame, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/_SUCCESS").touch()
    for i in range(12):
        frame[5 * i : 5 * i + 5].to_parquet(tmp_path / f"parts/part.{i}.parquet")
    assert_array_equal(read(tmp_path / "parts").X, frame)
    frame.assign(kind=["x"] * 30 + ["y"] * 30).to_parquet(tmp_path / "hive", partition_cols="kind")
    table = read(tmp_path / "hive", label="kind")
    assert_array_equal(table.X, frame)
    assert table.labels.tolist() == ["x"] * 30 + ["y"] * 30


@pytest.mark.parametrize("header", ["id,a,b", "id,400,402"])
def test_repeated_headers_and_footnotes_are_no_samples(header, saved):
    table = read(saved(f"{header}\np,1,2\n{header}\nq,3,4\nTotal,4,6\nFrom the lab book,,\n"))
    assert table.X.tolist() == [[1, 2], [3, 4]]
    assert [name for name, _ in table.left_out] == ["id", "Total", "From the lab book"]


def test_a_lazy_table_has_the_same_numbers(frame, tmp_path):
    frame = frame.mask(frame > 11, -1).assign(hue=["p", "q"] * 30, kind=["x", "y", "z"] * 20)
    frame.set_axis(range(100, 160)).to_parquet(path := tmp_path / "t.parquet")
    lazy, whole = (read(path, label="kind", missing=-1, lazy=own) for own in (True, False))
    assert_array_equal(lazy.X.compute(), whole.X.drop("hue"))
    assert (lazy.ids.tolist(), lazy.labels.tolist()) == (whole.ids.tolist(), whole.labels.tolist())
    assert lazy.ignored == ["hue (a category, which a cluster does not take)"]
    frame.drop(columns=["b", "kind"]).to_parquet(path)
    with pytest.warns(UserWarning, match="lacks 1"):
        X = read(path, like=lazy.schema, lazy=True).X.compute()
    assert_array_equal(X[:, 0], whole.X["a"])
    assert np.isnan(X[:, 1]).all()
