"""What `adapt` says of its own predictions, and the labels that `--known` gives it."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from typer.main import get_command

import maniport
from maniport.cli import main
from maniport.cli._commands import app

ADAPT = "adapt old.csv new.csv --label species -o out.csv"


def write(name, X, y):
    frame = pd.DataFrame(X, columns=[f"f{j}" for j in range(X.shape[1])]).assign(species=y)
    frame.rename("r{}".format).to_csv(name, index_label="id")


@pytest.fixture
def strangers(run):
    """The target has a fourth class, in its last 30 rows."""
    rng = np.random.default_rng(0)
    centres = 3 * rng.normal(size=(4, 12))
    for name, n_classes in [("old.csv", 3), ("new.csv", 4)]:
        y = np.repeat(range(n_classes), 30)
        write(name, centres[y] + rng.normal(size=(len(y), 12)), np.array(list("ABCD"))[y])


def test_an_unknown_class_is_flagged_and_then_learnt(run, strangers):
    summary = run(f"{ADAPT} --save model --report report.html")
    is_new = (out := pd.read_csv("out.csv"))["novelty"] > 0.5
    assert is_new[90:].mean() > 0.8 > 0.1 > is_new[:90].mean()
    assert out["confidence"][90:].mean() < 0.6
    assert summary["n_new"] == is_new.sum() == run("apply model new.csv -o again.csv")["n_new"]
    page = Path("report.html").read_text("utf-8")
    assert f"expects <strong>{summary['expected_accuracy']:.0%}</strong>" in page
    assert summary["in_doubt"]
    assert summary["next_commands"][0] in page

    Path("new_known.csv").write_text("id,label\nr0,A\nr30,b\nr60,C\nr90,D\nr91,D\nr92,D\n")
    after = run(summary["next_commands"][1].removeprefix("maniport"))
    assert (after["n_known"], after["new_classes"]) == (6, ["D"])
    assert after["accuracy"] > 0.9 > summary["accuracy"]


def test_a_target_that_is_wholly_new_is_doubted(run, strangers):
    pd.read_csv("new.csv")[90:].to_csv("new.csv", index=False)
    summary = run(f"{ADAPT} --report report.html")
    page = Path("report.html").read_text("utf-8")
    assert summary["in_doubt"]
    assert summary["accuracy_range"][0] < 0.1
    assert len(summary["warnings"]) == page.count("Warning.") == 1
    assert "No row looks like a new class" not in page


def test_the_advice_is_a_command_that_reads_the_same_way(run, strangers, capsys):
    shutil.move("new.csv", "it's $new.csv")
    Path("few.tsv").write_text("r0\tA\n")
    options = "--label species --ignore f0 --missing -9 --header --known few.tsv --shift none"
    with pytest.raises(SystemExit):
        main(["adapt", "old.csv", "it's $new.csv", *options.split(), "-o", "out.csv"])
    lines = capsys.readouterr().out.splitlines()
    assert any(line.startswith("Expected accuracy") for line in lines)
    assert "about ten more rows" in lines[-3]
    _, name, *words = shlex.split(lines[-2])
    given = get_command(app).commands[name].make_context(name, words).params
    assert [list(given[key]) for key in ("files", "ignore", "missing", "known")] == [
        ["old.csv", "it's $new.csv"],
        ["f0"],
        ["-9"],
        ["few.tsv"],
    ]
    assert (given["header"], given["shift"]) == (True, "none")


def test_faint_spectra(run):
    rng, axis = np.random.default_rng(0), np.linspace(0, 1, 100)
    peaks = 0.004 * np.exp(-(((axis - np.linspace(0.1, 0.9, 6)[:, None]) / 0.04) ** 2))
    y = np.tile(range(6), 24)
    X = rng.normal(size=(144, 3)) @ [axis**0, axis, axis**2] / 10 + peaks[y]
    X += rng.normal(0, 5e-4, X.shape)
    write("old.csv", X[:72], y[:72])
    write("new.csv", X[72:], y[72:])
    reference = LinearDiscriminantAnalysis().fit(X[:72], y[:72]).score(X[72:], y[72:])
    assert run(ADAPT)["accuracy"] > max(reference - 0.05, 0.8)


def test_one_feature_with_an_offset(run):
    rng, y = np.random.default_rng(0), np.tile(range(3), 50)
    for name, offset in [("old.csv", 0), ("new.csv", 2.5)]:
        write(name, (2 * y + offset + rng.normal(0, 0.4, 150))[:, None], y)
    told = run(f"{ADAPT} --shift features")
    assert told["accuracy"] > 0.9
    assert told["explanations"]["features"] == pytest.approx(1)
    unadapted = pd.read_csv("out.csv")["unadapted"]
    assert run(f"{ADAPT} --shift none")["accuracy"] == pytest.approx(np.mean(unadapted == y))
    summary = run(ADAPT)
    low, high = summary["accuracy_range"]
    assert low <= summary["accuracy"] <= high + 0.02


@pytest.mark.parametrize(
    ("labels", "is_refused"),
    [
        (np.linspace(10, 15, 60).round(2), True),
        (np.arange(60) ** 2, True),
        (np.arange(60) // 5 * 10, False),
        (np.arange(60) % 3 / 2, False),
    ],
)
def test_a_measurement_is_no_class(labels, is_refused, run):
    for name in ("old.csv", "new.csv"):
        write(name, labels[:, None] + np.random.default_rng(0).normal(0, 0.1, (60, 2)), labels)
    if is_refused:
        assert "'species' has 60 different numbers" in run(ADAPT, status=2)
    else:
        assert run(ADAPT)["accuracy"] > 0.8


def test_given_labels_are_not_scored_and_the_targets_own_teach_nothing(run, plants):
    new = plants["new"]
    new[["id", "species"]][:10].to_csv("known.csv", index=False)
    summary, out = run(f"{ADAPT} --known known.csv"), pd.read_csv("out.csv")
    assert summary["n_known"] == 10
    new.assign(species=["wrong"] * 10 + ["café"] * 80).to_csv("new.csv", index=False)
    accuracy = run(f"{ADAPT} --known known.csv")["accuracy"]
    assert pd.read_csv("out.csv").equals(out)
    assert accuracy == pytest.approx(np.mean(out["prediction"][10:] == "café"))


@pytest.mark.parametrize(
    "text",
    [
        "r1,A\nr31,B\n",
        "sample;kind\nr1;A\nr2;\nr31;B\nr31;B\n",
        "Label,note,ID\na,,r1\nNA,unsure,r2\nB,,r31\n",
        '"","species","by"\n"r1","A","x"\n"r31","B","x"\n',
    ],
)
def test_any_file_of_ids_and_labels(text, run, strangers):
    Path("known.csv").write_text(text)
    summary = run(f"{ADAPT} --known known.csv")
    assert (summary["n_known"], summary["new_classes"], summary["overruled"]) == (2, [], [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\nr1,A\n\nr999,B\n", "line 4: no row has the ID 'r999'"),
        ("oops,A\nr1,A\n", "line 1: no row has the ID 'oops'"),
        ("id,label\nr1,A\nr5,A\n", "line 3: several rows of new.csv have the ID 'r5'"),
        ("id,label\nr1,A\nr1,B\n", "line 3: 'r1' is labelled 'B', but was 'A'"),
        ("id,label\nr1,A\n,B\n", "line 3: an ID is missing"),
        ("a,b,c\nr1,A,B\n", "needs the columns 'id', 'label'"),
    ],
)
def test_faults_in_the_known_labels(text, message, run, strangers):
    Path("new.csv").write_text(Path("new.csv").read_text().replace("r6,", "r5,"))
    Path("known.csv").write_text(text)
    assert message in run(f"{ADAPT} --id id --known known.csv", status=2)


def test_the_known_labels_are_not_overwritten(run, strangers):
    Path("out.csv").write_text("id,label\nr1,A\n")
    assert "is also an input" in run(f"{ADAPT} --known out.csv", status=2)


def test_a_model_of_the_first_version_gives_its_own_columns(run):
    path = Path(__file__).parents[1] / "model" / "models_v1" / "AdaptiveClassifier.maniport"
    np.save("rows.npy", np.random.default_rng(0).random((5, maniport.load(path).n_features_in_)))
    assert "n_new" not in run(f"apply {shlex.quote(str(path))} rows.npy -o out.csv")
    assert list(pd.read_csv("out.csv")) == ["id", "prediction", "confidence"]
