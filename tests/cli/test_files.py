"""What the commands make of awkward files, and how they fail."""

import resource
import signal
import subprocess
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import maniport
from maniport.cli import main

ADAPT = "adapt old.csv new.csv --label species -o out.csv"


def save(plants, change):
    for name, frame in plants.items():
        change(frame, name).to_csv(f"{name}.csv", index=False)


@pytest.fixture
def cells(run):
    """ref.h5ad holds logarithms, and query.h5ad holds counts and lacks two genes."""
    rng = np.random.default_rng(0)
    rates = rng.gamma(1, 4, (3, 40))
    for name, start in [("ref", 0), ("query", 2)]:
        y = rng.integers(3, size=90)
        X = rng.poisson(rates[y])[:, start:].astype(np.float32)
        X = X if start else np.log1p(1e4 * X / X.sum(axis=1, keepdims=True))
        obs = pd.DataFrame({"type": np.array(["B", "T", "NK"])[y]}, [f"c{i}" for i in range(90)])
        var = pd.DataFrame(index=[f"G{j}" for j in range(start, 40)])
        anndata.AnnData(sp.csr_matrix(X), obs, var, uns={"lab": 7}).write_h5ad(f"{name}.h5ad")


def test_everything_left_out_is_named_everywhere(run, plants, capsys):
    wells = {f"Metadata_{i}": i for i in range(12)}
    save(plants, lambda frame, name: frame.assign(**wells, site=[name, f"{name}er"] * 45))
    summary = run(f"{ADAPT} --report report.html")
    page = Path("report.html").read_text("utf-8")
    for name in [*wells, "site"]:
        assert any(line.startswith(f"{name} (") for line in summary["inputs"][0]["ignored"])
        assert name in page
    with pytest.raises(SystemExit):
        main(ADAPT.split())
    assert "and 2 more, which --json lists (metadata; --keep keeps it)" in capsys.readouterr().out


def test_a_category_is_used_saved_and_reported(run, plants):
    rng = np.random.default_rng(0)
    save(
        plants,
        lambda frame, _: frame[["species"]].assign(a=rng.random(90), hue=frame["species"].str[:2]),
    )
    summary = run(f"{ADAPT} --save model --report report.html")
    assert summary["accuracy"] > 0.9
    assert summary["inputs"][1]["categories"] == ["hue"]
    run("apply model new.csv -o again.csv")
    assert Path("again.csv").read_bytes() == Path("out.csv").read_bytes()
    old, new = (pd.read_csv(f"{name}.csv") for name in plants)
    model = maniport.AdaptiveClassifier().fit_domains(
        old[["a", "hue"]], old["species"], new[["a", "hue"]]
    )
    maniport.save(model, "python")
    run("apply python new.csv -o again.csv")
    assert pd.read_csv("again.csv")["prediction"].equals(pd.read_csv("out.csv")["prediction"])
    ignored = run(f"{ADAPT} --method ksvd")["inputs"][0]["ignored"]
    assert ignored == ["hue (text, which --method ksvd does not take)"]


def test_codes_and_blanks(run, plants):
    run(f"{ADAPT} --save model")
    save(
        plants,
        lambda frame, name: frame.assign(
            a=frame["a"].mask(frame.index < 9 * (name == "new"), -9999)
        ),
    )
    for command in (ADAPT, "apply model new.csv -o out.csv"):
        assert "new.csv: -9999 repeats in the column 'a'" in run(command, status=2)
    summary = run(f"{ADAPT} --missing -9999 --save model --report report.html")
    assert (summary["inputs"][1]["blanks"], summary["accuracy"] > 0.9) == (9, True)
    assert run("apply model new.csv -o out.csv")["inputs"][0]["blanks"] == 9
    refusal = run(f"{ADAPT} --missing -9999 --method transport", status=2)
    assert "has no value for 'a', and --method transport takes no blanks" in refusal


def test_apply_takes_absent_and_ignored_features_as_blanks(run, plants):
    run(f"{ADAPT} --save model")
    (entry,) = run("apply model new.csv --ignore a -o ignored.csv")["inputs"]
    assert (entry["ignored"], entry["blanks"]) == (["a (as asked)"], 90)
    plants["new"].drop(columns="a").to_csv("new.csv", index=False)
    assert "lacks 1 of the 6" in run("apply model new.csv -o absent.csv")["inputs"][0]["notes"][0]
    assert Path("absent.csv").read_bytes() == Path("ignored.csv").read_bytes()
    assert Path("absent.csv").read_bytes() != Path("out.csv").read_bytes()


def test_align_takes_blanks_and_shared_categories(run, surfaces):
    for name, side in zip(("curve", "roll"), surfaces[1], strict=True):
        frame = pd.read_csv(f"{name}.csv", index_col=0).assign(
            side=side, lab=[name, f"{name}2"] * 100
        )
        frame.iloc[::20, 0] = np.nan
        frame.to_csv(f"{name}.csv")
    sets = "curve.csv roll.csv --triplets triplets.csv -o out"
    summary = run(f"align {sets} --shared-features --save model --report report.html")
    assert [(e["categories"], e["blanks"]) for e in summary["inputs"]] == [(["side"], 10)] * 2
    run("apply model roll.csv -o placed.csv")
    pd.testing.assert_frame_equal(pd.read_csv("placed.csv"), pd.read_csv("out/roll_embedding.csv"))


def test_h5ad_output_is_the_input_with_results(run, cells):
    summary = run("adapt ref.h5ad query.h5ad --label type -o out.h5ad --save model --report r.html")
    assert summary["accuracy"] > 0.95
    assert "2 of its 40 features are not shared" in summary["inputs"][0]["notes"][0]
    assert "into logarithms" in summary["inputs"][1]["notes"][0]
    query, out = anndata.read_h5ad("query.h5ad"), anndata.read_h5ad("out.h5ad")
    assert ((out.X != query.X).nnz, out.uns["lab"]) == (0, 7)
    assert (out.obs["maniport_prediction"] == query.obs["type"]).mean() == summary["accuracy"]
    query.to_df().assign(donor=["p", "q"] * 45).to_csv("query.csv")
    for name in ("query.h5ad", "query.csv"):
        run(f"apply model {name} -o again.h5ad")
        again = anndata.read_h5ad("again.h5ad")
        assert again.obs["maniport_prediction"].equals(out.obs["maniport_prediction"])
        assert (sp.csr_matrix(again.X) != query.X).nnz == 0
    assert again.obs["donor"].tolist() == ["p", "q"] * 45


def test_an_alignment_goes_to_obsm(run, cells):
    run("align ref.h5ad query.h5ad --label type --dimensions 2 -o out --save model")
    run("apply model query.h5ad -o placed.h5ad")
    expected = pd.read_csv("out/query_embedding.csv", index_col=0)
    assert np.allclose(anndata.read_h5ad("placed.h5ad").obsm["X_maniport"], expected, atol=1e-5)


def test_a_read_only_output_is_kept(run, plants):
    Path("out.csv").write_text("earlier")
    Path("out.csv").chmod(0o444)
    assert "out.csv is read-only" in run(ADAPT, status=2)
    assert Path("out.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("output", "room"), [("out.csv", 100), ("out.h5ad", 100), ("out.h5ad", None)]
)
def test_a_full_disk_is_one_line_that_names_the_file(output, room, run, cells):
    run("adapt ref.h5ad query.h5ad --label type -o first.csv --save model")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)  # Python ignores SIGXFSZ
    resource.setrlimit(
        resource.RLIMIT_FSIZE, (room or Path("query.h5ad").stat().st_size, limits[1])
    )
    try:
        message = run(f"apply model query.h5ad -o {output}", status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message.startswith(f"error: {output}: ")


def test_a_fault_of_ours_is_not_blamed_on_the_user(run, plants, monkeypatch):
    def fail(*args):
        raise ValueError("a bug")

    monkeypatch.setattr("maniport.io._sheets.assign_roles", fail)
    with pytest.raises(ValueError, match="a bug") as caught:
        main(ADAPT.split())
    assert type(caught.value) is ValueError


@pytest.mark.parametrize("module", ["typer", "numpy"])
def test_ctrl_c_at_start_up_is_quiet(module, run):
    code = f"""
import os, sys
import maniport
from maniport.cli import main
def hook(event, args):
    if event == "import" and args[0] == {module!r}:
        try:
            os.kill(os.getpid(), {int(signal.SIGINT)})
            sum(range(1000))
        except KeyboardInterrupt:
            raise ImportError("as an extension reports it")
sys.addaudithook(hook)
main()
"""
    done = subprocess.run([sys.executable, "-c", code, *ADAPT.split()], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")
