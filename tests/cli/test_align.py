from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

ALIGN = "align curve.csv roll.csv -o out"


def match_error(places):
    matches = pd.read_csv("out/matches.csv").query("dataset == 'curve'")
    assert matches["id"].tolist() == [f"c{i}" for i in range(200)]
    return np.linalg.norm(
        places[0] - places[1][matches["match_id"].str[1:].astype(int)], axis=1
    ).mean()


def test_align_save_and_apply(run, surfaces):
    places, side = surfaces
    summary = run(f"{ALIGN} --triplets triplets.csv --label side --save model --report report.html")
    assert summary["cv_score"] > 0.85
    assert match_error(places) < 0.09
    assert np.mean(pd.read_csv("out/transferred_labels.csv")["label"] == side[1]) > 0.9
    suspects, answers = pd.read_csv("out/suspect_answers.csv"), pd.read_csv("triplets.csv")
    assert len(suspects) == summary["n_suspects"] > 5
    assert suspects["anchor"][0].endswith(answers["anchor"][suspects["line"][0] - 2])

    Path("later.csv").write_text(Path("roll.csv").read_text())
    assert "--dataset" in run("apply model later.csv -o placed.csv", status=2)
    run("apply model later.csv --dataset roll -o placed.csv")
    pd.testing.assert_frame_equal(pd.read_csv("placed.csv"), pd.read_csv("out/roll_embedding.csv"))


@pytest.mark.parametrize(
    "options",
    [
        "--pairs pairs.csv",
        "--pairs pairs.csv --method laplacian --dimensions 4",
        "--triplets triplets.csv --method sdma",
    ],
)
def test_other_evidence_and_methods(options, run, surfaces):
    places, _ = surfaces
    partners = cdist(places[0][:60], places[1]).argmin(axis=1)
    Path("pairs.csv").write_text(
        "curve,roll\n" + "".join(f"c{i},r{j}\n" for i, j in enumerate(partners))
    )
    run(f"{ALIGN} {options} --save model --report report.html")
    assert match_error(places) < 0.2
    if "method" in options:
        assert "cannot place new rows" in run("apply model roll.csv -o placed.csv", status=2)


def test_shared_features(run, surfaces):
    places, _ = surfaces
    for name, own, columns in zip(("curve", "roll"), places, ("uv", "UV"), strict=True):
        frame = pd.read_csv(f"{name}.csv", index_col=0).add_prefix(name)
        frame[list(columns)] = own
        frame.to_csv(f"{name}.csv")
    assert run(f"{ALIGN} --shared-features")["pairs"] > 100
    assert match_error(places) < 0.09


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{ALIGN} --label side", "Nothing says which rows belong together"),
        ("align curve.csv curve.csv -o out", "as in NAME="),
        (
            "align curve.csv -o out --triplets triplets.csv",
            "triplets.csv, line 2: no row has the ID",
        ),
        (f"{ALIGN} --triplets roll.csv", "needs a header"),
        (f"{ALIGN} --triplets triplets.csv --metric far", "metric must be one of"),
        (f"{ALIGN} --triplets triplets.csv --save triplets.csv", "is also an input"),
        ("align a=curve.csv b=roll.csv -o roll.csv --shared-features", "not a folder"),
    ],
)
def test_mistakes_give_one_line_and_write_nothing(command, message, run, surfaces):
    assert message in run(command, status=2)


def test_a_table_of_an_earlier_run_is_pointed_out(run, surfaces):
    run("align curve.csv roll.csv --triplets triplets.csv --label side -o out")
    summary = run("align curve.csv roll.csv --triplets triplets.csv -o out")
    (warning,) = summary["warnings"]
    assert "transferred_labels.csv was there before" in warning
    assert Path("out/transferred_labels.csv").exists()


def test_found_pairs_are_not_called_good(run, surfaces):
    run("align curve.csv roll.csv --shared-features -o out --report r.html")
    assert "only that it agrees with the pairs found" in Path("r.html").read_text()
