import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from anndata import AnnData
from PIL import Image
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file, load_digits

import maniport
from maniport import read
from maniport.datasets import make_typed_digits

ADAPT = "adapt old.csv new.csv --label species -o out.csv"


def table(name):
    return pl.read_csv(name, infer_schema=False)


def test_adapt_save_and_apply(run, plants):
    summary = run(f"{ADAPT} --save model --report report.html")
    assert summary["accuracy"] > 0.95
    assert summary["inputs"][1] == {"path": "new.csv", "rows": 90, "features": 6, "ignored": []}
    out = table("out.csv")
    assert out.columns == ["id", "prediction", "confidence", "novelty", "unadapted"]
    assert out["id"].to_list() == plants["new"]["id"].tolist()
    assert set(out["prediction"]) == {"'=1+1", "<b>007</b>", "café"}
    assert "<b>007" not in Path("report.html").read_text("utf-8")

    plants["new"].drop(columns="species").iloc[:, ::-1].to_csv(
        "later.csv", sep=";", decimal=",", index=False
    )
    run("apply model later.csv -o again.csv")
    assert table("again.csv").equals(out)
    assert "accuracy" not in run("adapt old.csv later.csv --label species -o blind.csv")
    assert table("blind.csv").equals(out)


@pytest.mark.parametrize("method", ["transport", "gfk", "sgf", "ksvd", "interpolation"])
def test_other_methods(method, run, plants):
    assert run(f"{ADAPT} --method {method} --report report.html")["accuracy"] > 0.85


def test_several_sources_and_ignored_columns(run, plants):
    summary = run(
        "adapt old.csv old.csv new.csv --ignore a b --label species --ignore c -o out.tsv"
    )
    assert [entry["features"] for entry in summary["inputs"]] == [3, 3, 3]
    assert Path("out.tsv").read_text("utf-8").startswith("id\tprediction")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("adapt old.csv new.csv -o out.csv", "old.csv has no labels"),
        ("adapt old.csv new.csv --label specie -o out.csv", "no column 'specie'"),
        (f"{ADAPT} --ignore nope", "no column 'nope'"),
        ("adapt old.csv gone.csv --label species -o out.csv", "gone.csv does not exist"),
        ("adapt old.csv --label species -o out.csv", "and then the target"),
        (f"{ADAPT} -o ./new.csv", "is also an input"),
        (f"{ADAPT} --save out.csv", "two outputs"),
        (f"{ADAPT} --report old.csv/r.html", "not a folder"),
        (f"{ADAPT} -o out.xlsx", "end the name in .csv"),
        (f"{ADAPT} --method gfk --save model", "--save needs"),
        (f"{ADAPT} --method gfk --shift none", "need the default method"),
        (f"{ADAPT} --known gone.csv", "gone.csv does not exist"),
        ("apply old.csv new.csv -o out.csv", "not a maniport model"),
    ],
)
def test_mistakes_give_one_line_and_write_nothing(command, message, run, plants):
    assert message in run(command, status=2)


def test_ctrl_c_leaves_nothing_partial(run, plants, monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    Path("out.csv").write_text("earlier")
    monkeypatch.setattr("maniport.report._adapt.adapt_page", interrupt)
    run(f"{ADAPT} --save new/folder/model --report report.html", status=130)
    assert Path("out.csv").read_text() == "earlier"


@pytest.fixture(scope="module")
def digits():
    pixels, labels = load_digits(return_X_y=True)
    typed, truth = make_typed_digits()
    return {"old": (pixels[::4] * 15, labels[::4]), "new": (np.round(typed[::5] * 240), truth[::5])}


def frame_of(X, y):
    return pd.DataFrame(X, columns=[f"p{i}" for i in range(64)]).assign(digit=y)


WRITERS = {
    "tsv": lambda name, X, y: frame_of(X, y).to_csv(name, sep="\t", lineterminator="\r\n"),
    "csv": lambda name, X, y: frame_of(X, y).to_csv(
        name, sep=";", decimal=",", encoding="utf-8-sig"
    ),
    "csv.gz": lambda name, X, y: frame_of(X, y).to_csv(name, index=False),
    "parquet": lambda name, X, y: pl.DataFrame(frame_of(X, y).to_dict("list")).write_parquet(name),
    "xlsx": lambda name, X, y: frame_of(X, y).to_excel(name, engine="openpyxl"),
    "npy": lambda name, X, y: (np.save(name, X), np.savetxt(f"{name}.txt", y, "%d")),
    "npz": lambda name, X, y: np.savez(name, X=X, digit=y),
    "mat": lambda name, X, y: savemat(name, {"X": X.T, "digit": y}),
    "svm": lambda name, X, y: dump_svmlight_file(X, y, name, zero_based=False),
    "h5ad": lambda name, X, y: AnnData(X, {"digit": y}).write_h5ad(name),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_predictions(suffix, run, digits):
    for name, (X, y) in digits.items():
        frame_of(X, y).to_csv(f"clean_{name}.csv", index=False)
        WRITERS[suffix](f"{name}.{suffix}", X, y)
    run("adapt clean_old.csv clean_new.csv --label digit -o clean.csv")
    labels = {"npy": "--labels old.npy.txt", "svm": ""}.get(suffix, "--label digit")
    run(f"adapt old.{suffix} new.{suffix} {labels} -o out.csv")
    found, clean = table("out.csv"), table("clean.csv")
    numbers = ["confidence", "novelty"]
    assert found.drop(numbers).equals(clean.drop(numbers))
    assert np.allclose(*(out[numbers].cast(pl.Float64) for out in (found, clean)), atol=1e-3)


def test_picture_folders(run, digits):
    for name, (X, y) in digits.items():
        for i, (row, label) in enumerate(zip(X, y, strict=True)):
            Path(name, str(label)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.uint8(row.reshape(8, 8))).save(f"{name}/{label}/{i}.png")
    assert run("adapt old new -o out.csv --save model --report report.html")["accuracy"] > 0.4
    run("apply model new -o again.csv")
    assert table("again.csv").equals(table("out.csv"))
    assert table("out.csv")["id"].to_list() == read("new").ids.tolist()
    assert "inside the input folder" in run("apply model new -o new/out.csv", status=2)


def test_demo(run):
    summary = run("demo -o pictures")
    assert summary["adapt"]["after"] > summary["adapt"]["before"] + 0.05
    assert summary["label"]["after"] > summary["label"]["before"] + 0.02
    assert summary["align"]["after"] > 0.93
    assert all(Image.open(name).width > 500 for name in summary["outputs"])
    files = "pictures/old.csv pictures/harder.csv --known pictures/known.csv"
    again = run(f"adapt {files} --label digit -o p.csv")
    assert (again["n_known"], again["accuracy"] > 0.75) == (10, True)
    sets = "pictures/curve.csv pictures/roll.csv"
    assert run(f"align {sets} --triplets pictures/answers.csv -o out")["cv_score"] > 0.9


def test_labels_that_other_programs_wrote(run, plants):
    for name, frame in plants.items():
        codes = frame["species"].rank(method="dense").astype(int)
        frame.assign(species=codes.where(frame.index > 0) if name == "new" else codes).to_csv(
            f"{name}.csv", index=False
        )
    assert run(ADAPT)["accuracy"] > 0.9
    plants["old"].assign(species=["NA", "ctrl", "Ctrl"] * 30).to_csv("old.csv", index=False)
    first, second = sorted(run(ADAPT)["warnings"])
    assert first == "'Ctrl', 'ctrl' count as different classes."
    assert second.startswith("The label 'NA' counts as a class.")


@pytest.mark.parametrize("command", ["", "demo", "adapt", "align", "apply", "ask", "label"])
def test_help_has_an_example_and_loads_no_numerical_library(command):
    call = [sys.executable, "-X", "importtime", "-m", "maniport", *command.split(), "--help"]
    done = subprocess.run(call, capture_output=True, text=True, check=True)
    assert "Example:" in done.stdout
    assert "numpy" not in done.stderr


def test_apply_matches_columns_that_numbers_name(run, plants):
    old, new = (
        frame[list("abcdef")].set_axis(range(400, 460, 10), axis=1) for frame in plants.values()
    )
    model = maniport.AdaptiveClassifier().fit_domains(
        old, plants["old"]["species"].rank(method="dense"), new
    )
    maniport.save(model, "model")
    new.iloc[:, ::-1].to_csv("turned.csv", index=False)
    run("apply model turned.csv -o out.csv")
    assert pd.read_csv("out.csv")["prediction"].tolist() == model.predict(new).tolist()
