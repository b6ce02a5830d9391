import os

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from anndata import AnnData
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import savemat

from maniport import read

X = np.arange(1.0, 16).reshape(5, 3)
LABELS = ["1", "2", "2", "1", "3"]


@pytest.mark.filterwarnings("ignore:.*taken in order")
def test_npy_is_mapped_and_takes_a_label_file(tmp_path):
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    np.save(tmp_path / "y.npy", np.array(LABELS, float))
    (tmp_path / "y.txt").write_text("\n".join(LABELS))
    (tmp_path / "y.csv").write_text(
        "id,class\n" + "".join(f"r{i},{c}\n" for i, c in enumerate(LABELS))
    )
    for name in ("y.npy", "y.txt", "y.csv"):
        table = read(tmp_path / "X.npy", labels=tmp_path / name)
        assert table.labels.tolist() == LABELS
    assert table.X.dtype == np.float32
    assert not table.X.flags.owndata
    (tmp_path / "y.txt").write_text("a\nb\n")
    with pytest.raises(ValueError, match=r"y.txt has 2 labels, but .* 5 rows"):
        read(tmp_path / "X.npy", labels=tmp_path / "y.txt")


def test_npz(tmp_path):
    np.savez(tmp_path / "t.npz", pixels=X.reshape(5, 3, 1), y=np.array(LABELS), names=list("abcde"))
    table = read(tmp_path / "t.npz", label="y", id="names")
    assert (table.X.tolist(), table.labels.tolist(), table.ids[0]) == (X.tolist(), LABELS, "a")
    sp.save_npz(tmp_path / "s.npz", sp.coo_array(X))
    assert_array_equal(read(tmp_path / "s.npz").X.toarray(), X)
    np.savez(tmp_path / "pickled.npz", X=np.array([{}], object))
    with pytest.raises(ValueError, match="pickled"):
        read(tmp_path / "pickled.npz")


def test_mat_files_are_resolved_by_the_labels_or_ask(tmp_path):
    words = np.array(list("abbac"), object)
    savemat(
        tmp_path / "t.mat",
        {
            "A": X.T,
            "B": np.ones((3, 7)),
            "ya": np.array(LABELS, float),
            "words": words,
            "yb": np.ones(7),
        },
    )
    table = read(tmp_path / "t.mat", label="ya")
    assert (table.X.tolist(), table.labels.tolist()) == (X.tolist(), LABELS)
    assert read(tmp_path / "t.mat", label="words").labels.tolist() == list("abbac")
    assert read(f"{tmp_path}/t.mat:B", like=table).X.shape == (7, 3)
    assert read(f"{tmp_path}/t.mat:B", like=table).labels is None
    with pytest.raises(ValueError, match=r"A \(3, 5\), B \(3, 7\).*t.mat:NAME"):
        read(tmp_path / "t.mat")


def test_svmlight_files_agree_on_their_columns(tmp_path):
    (tmp_path / "a.svm").write_text("+1 0:5 3:1\n-1 2:2\n")
    (tmp_path / "b.svm").write_text("0 1:7\n0 2:1 9:4\n")
    first = read(tmp_path / "a.svm")
    second = read(tmp_path / "b.svm", like=first)
    assert first.labels.tolist() == ["1", "-1"]
    assert (second.X.toarray().tolist(), second.labels) == ([[0, 7, 0, 0], [0, 0, 1, 0]], None)
    (tmp_path / "c.svm").write_text("1 2000000000:1\n")
    with pytest.raises(ValueError, match="the limit is 2,000,000"):
        read(tmp_path / "c.svm")


def test_h5ad(tmp_path):
    cells = pd.DataFrame({"type": pd.Categorical(["T", None, "B", "B", "T"])}, index=list("abcde"))
    data = AnnData(
        sp.csr_matrix(X), cells, pd.DataFrame(index=list("pqr")), obsm={"X_pca": X[:, :2]}
    )
    data.write_h5ad(tmp_path / "t.h5ad")
    data[:, ::-1].copy().write_h5ad(tmp_path / "turned.h5ad")
    table = read(tmp_path / "t.h5ad", label="type")
    assert (table.labels.tolist(), table.ids[4]) == (["T", None, "B", "B", "T"], "e")
    assert_array_equal(read(tmp_path / "turned.h5ad", like=table).X.toarray(), X)
    assert_array_equal(read(f"{tmp_path}/t.h5ad:X_pca").X, X[:, :2])


def test_a_folder_of_mixed_pictures(tmp_path, monkeypatch):
    for name in ("cat", "dog"):
        (tmp_path / name).mkdir()
    ramp = np.uint8(np.linspace(0, 255, 64)[:, None] * np.ones(96))
    Image.fromarray(ramp).save(tmp_path / "cat/grey.png")
    Image.fromarray(ramp).convert("RGBA").resize((300, 200)).save(
        tmp_path / "cat/large.webp", lossless=True
    )
    Image.fromarray(ramp.astype(np.uint16) * 257).save(tmp_path / "cat/deep.tif")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(ramp)).save(tmp_path / "dog/turned.JPG", exif=exif)
    (tmp_path / "dog/notes.txt").write_text("hello")
    (tmp_path / "dog/cut.png").write_bytes((tmp_path / "cat/grey.png").read_bytes()[:60])
    (tmp_path / ".DS_Store").write_text("")
    grey = read(tmp_path)
    assert grey.ids.tolist() == ["cat/deep.tif", "cat/grey.png", "cat/large.webp", "dog/turned.JPG"]
    assert grey.labels.tolist() == ["cat", "cat", "cat", "dog"]
    assert_allclose(grey.X, np.tile(grey.X[1], (4, 1)), atol=0.02)
    assert [note.split()[0] for note in grey.ignored] == [
        ".DS_Store",
        "dog/cut.png",
        "dog/notes.txt",
    ]

    Image.new("RGB", (9, 9), "red").save(tmp_path / "dog/red.png")
    assert (read(tmp_path).X.shape, read(tmp_path, like=grey).X.shape) == ((5, 3072), (5, 1024))
    monkeypatch.setattr("maniport.io._images._MOST_PIXELS", 10_000)
    with pytest.raises(ValueError, match=r"large.webp has over"):
        read(tmp_path)


def test_pictures_take_labels_by_name_and_stacks_are_refused(tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    for i in (1, 2, 10):
        Image.new("L", (8, 8), i).save(folder / f"img{i}.png")
    (sheet := tmp_path / "sheet.csv").write_text("file,kind\nimg1,a\nimg2,b\nimg10,c\n")
    table = read(folder, labels=sheet)
    assert dict(zip(table.ids, table.labels, strict=True))["img10.png"] == "c"
    page = Image.new("L", (8, 8))
    page.save(folder / "stack.tif", save_all=True, append_images=[page])
    with pytest.raises(ValueError, match=r"stack\.tif is a stack"):
        read(folder)


def test_only_labels_turn_a_mat_file(tmp_path):
    savemat(tmp_path / "t.mat", {"X": np.ones((12, 11)), "wavelengths": np.arange(11)})
    np.save(tmp_path / "y.npy", np.arange(11) % 2)
    assert read(tmp_path / "t.mat").X.shape == (12, 11)
    assert read(tmp_path / "t.mat", labels=tmp_path / "y.npy").X.shape == (11, 12)


@pytest.mark.parametrize(
    ("folders", "labels"),
    [
        (["test/dog", "train/cat", "train/dog"], ["dog", "cat", "dog"]),
        (["site1/cat", "site2/dog"], ["cat", "dog"]),
        (["cat/images", "dog/images"], ["cat", "dog"]),
        (["cat", "cat/more", "dog"], ["cat", "cat", "dog"]),
        (["test", "train/cat"], [None, "cat"]),
    ],
)
def test_the_deepest_folder_is_the_class(folders, labels, tmp_path):
    for name in folders:
        (tmp_path / name).mkdir(parents=True)
        Image.new("L", (4, 4)).save(tmp_path / name / "a.png")
    assert read(tmp_path).labels.tolist() == labels


def test_linked_folders_are_followed_and_closed_ones_named(tmp_path, monkeypatch):
    for name in ("set/cat", "set/closed", "elsewhere"):
        (tmp_path / name).mkdir(parents=True)
        Image.new("L", (4, 4)).save(tmp_path / name / "a.png")
    for name, goal in [("dog", "elsewhere"), ("cat/loop", "set"), ("gone", "nowhere")]:
        (tmp_path / "set" / name).symlink_to(tmp_path / goal)

    def scandir(path, original=os.scandir):  # permissions do not bind root
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied", path)
        return original(path)

    monkeypatch.setattr(os, "scandir", scandir)
    table = read(tmp_path / "set")
    assert table.labels.tolist() == ["cat", "dog"]
    assert set(dict(table.left_out)) == {"cat/loop", "closed", "gone"}
