"""Encodings, delimiters and quotes."""

import gzip
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from maniport import InputError, read
from maniport.io import _csv, _limits


def rows(notes, column=3, n_rows=300):
    """A table with these notes, by row, in one column."""
    lines = [["id", "a", "b"], *([f"s{i}", f"{i % 7}.5", f"{i % 5}.25"] for i in range(n_rows))]
    for i, line in enumerate(lines):
        line.insert(column, notes.get(i - 1, "ok") if i else "note")
    return "".join(",".join(line) + "\n" for line in lines)


@pytest.mark.parametrize("word", ["IFN-γ", "µ", "Ã©", "β-細胞", "°"])  # noqa: RUF001
def test_valid_utf8_is_utf8(word, saved):
    table = read(saved(f"id,{word},kind\n{word},1.5,{word}\nb,2.5,x\n"), label="kind")
    assert table.ids[0] == table.labels[0] == table.schema.feature_names[0] == word


def test_options_settle_what_is_ambiguous(saved, monkeypatch):
    path = saved("id:a:kind\np:1.5:細胞\nq:2.5:x\n".encode("shift-jis"))
    assert read(path, label="kind", encoding="shift-jis", delimiter=":").labels[0] == "細胞"
    with pytest.raises(InputError, match="no encoding 'nope'"):
        read(path, encoding="nope")
    with pytest.raises(InputError, match="one character"):
        read(path, delimiter="::")
    monkeypatch.setattr(_csv, "_SAMPLE", 1024)
    path = saved(rows({290: "café"}).encode("cp1252"))
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert read(path, encoding="cp1252").column("note")[290] == "café"
    assert read(saved(rows({290: "café"}))).column("note")[290] == "café"


@pytest.mark.parametrize("column", [0, 1, 3])
@pytest.mark.parametrize("start", [4, 250])
@pytest.mark.parametrize(
    "notes", [{0: '"check'}, {0: '"', 1: '"'}, {0: '"a', 9: 'b"'}, {0: '"', 1: '"', 2: '"'}]
)
def test_a_stray_quote_drops_no_row(notes, start, column, saved):
    path = saved(rows({start + i: note for i, note in notes.items()}, column))
    with pytest.raises(InputError, match=f"line ({start + 2}|{start + 4}): A quote opens"):
        read(path)


def test_quotes_that_are_meant_are_read(saved, recwarn):
    notes = {3: '5" pipe', 250: '7" pipe', 9: '"one, two, three,\nfour, five"', 11: '"a ""b"""'}
    table = read(saved(rows(notes)))
    assert (table.X.shape[0], len(recwarn)) == (300, 0)
    found = table.column("note")[[3, 9, 11]].tolist()
    assert found == ['5" pipe', "one, two, three,\nfour, five", 'a "b"']
    with pytest.raises(InputError, match="row 23, column 'a'"):
        read(saved(rows(notes).replace("s20,6.5", "s20,oops")))


def test_a_row_that_lacks_a_cell_is_refused(saved):
    with pytest.raises(InputError, match="row 252: it has 3 cells"):
        read(saved(rows({}, 1).replace("s250,ok,5.5", "s250,ok")))
    assert read(saved(rows({}).replace(",ok", "", 5))).X.shape == (300, 2)


def test_spaces_as_r_and_numpy_write_them(saved, tmp_path, rng):
    table = read(saved('"a" "b c" "k"\n"r 1" 1 NA "x y"\n"r2" 3.5 4 "z"\n', "t.txt"), label="k")
    assert_array_equal(table.X, [[1, np.nan], [3.5, 4]])
    assert (table.ids.tolist(), table.labels.tolist()) == (["r 1", "r2"], ["x y", "z"])
    X = rng.normal(0, 30, (20, 3)).round(3)
    for options in (
        {},
        {"fmt": "%9.3f"},
        {"header": "a b c"},
        {"header": "a,b,c", "delimiter": ","},
    ):
        np.savetxt(tmp_path / "t.txt", X, **options)
        table = read(tmp_path / "t.txt")
        assert_array_equal(table.X, X)
        assert table.schema.feature_names == (list("abc") if "header" in options else None)


def test_gzip_is_refused_as_it_expands(saved, monkeypatch):
    read(saved("a\n1\n"))  # so that imports are not counted
    monkeypatch.setattr(_limits, "_ALWAYS_ALLOWED", 1 << 20)
    monkeypatch.setattr(_limits, "_MOST_EXPANSION", 2)
    monkeypatch.setattr(_csv, "_BLOCK", 1 << 16)
    path = saved(gzip.compress(b"a,b\n" + b"0,0\n" * 10_000_000, 1), "t.csv.gz")
    tracemalloc.start()
    with pytest.raises(InputError, match="which is the limit"):
        read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000


def test_an_endless_line_is_refused(saved, monkeypatch):
    monkeypatch.setattr(_csv, "_LONGEST_LINE", 1000)
    with pytest.raises(InputError, match="a line past the limit of 1,000"):
        read(saved(gzip.compress(b"1," * 500_000), "t.csv.gz"))


def test_comments_and_unquoted_spaces(saved):
    assert read(saved("# one, two\n# three\na,b,c\n1,2,3\n4,5,6\n")).X.shape == (2, 3)
    assert read(saved("id a k\ns1 2 x\ns2 5 y\n"), label="k").X.tolist() == [[2], [5]]
    assert read(saved(",1.5,2\n3.5,4.5,5\n6.5,7.5,8\n")).X.shape == (3, 3)


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8", ","), ("cp1251", ":")])
def test_options_are_only_hints_for_a_file_of_labels(encoding, delimiter, saved):
    path = saved("id:a\nщи:1.5\nёж:2.5\n".encode("cp1251"))
    labels = saved("id,kind\nёж,x\nщи,y\n".replace(",", delimiter).encode(encoding), "labels.csv")
    assert read(path, labels=labels, encoding="cp1251", delimiter=":").labels.tolist() == ["y", "x"]
