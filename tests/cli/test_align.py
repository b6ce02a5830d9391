from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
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
        (f"{ALIGN} --shared-features --metric precomputed", "needs features"),
        (f"{ALIGN} --triplets triplets.csv --metric precomputed", "must be square"),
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


def write_pairs(first, second):
    pd.DataFrame({"a": first, "b": second}).to_csv("pairs.csv", index=False)


def matches_of_a():
    return pd.read_csv("out/matches.csv").query("dataset == 'a'")["match_id"].to_numpy()


def test_shared_features_with_blanks_and_categories(run):
    rng, kinds = np.random.default_rng(0), np.arange(120) % 3
    for name, levels in [("a", ["red", "green", "blue"]), ("b", ["Red", "Green", "Blue"])]:
        size = np.where(rng.random(120) < 0.1, np.nan, rng.normal(size=120))
        frame = pd.DataFrame({"size": size, "hue": np.array(levels)[kinds]})
        frame.assign(**{f"own_{name}": rng.normal(size=120)}).to_csv(f"{name}.csv", index=False)
    assert run("align a.csv b.csv --shared-features -o out")["pairs"] > 20
    assert np.mean(kinds[matches_of_a()] == kinds) > 0.9


def test_guessed_pairs(run):
    X = np.random.default_rng(0).exponential(size=(200, 2)) * [3, 1]
    np.save("a.npy", X)
    np.save("b.npy", X[::-1] @ [[0.6, 0.8, 0], [0, 0, 1]])
    assert "--guess-pairs" in run("align a.npy b.npy -o out", status=2)
    summary = run("align a.npy b.npy --guess-pairs -o out")
    assert summary["agreement"] > 0.8
    assert "only that it follows the guess" in summary["verdict"]
    assert np.corrcoef(X[:, 0], X[::-1][matches_of_a(), 0])[0, 1] > 0.9


def test_a_guess_between_rings_is_doubted_until_pairs_settle_it(run):
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    np.save("a.npy", ring := np.c_[np.cos(angles), np.sin(angles)])
    np.save("b.npy", 2 * ring)
    summary = run("align a.npy b.npy --guess-pairs -o out --report r.html")
    assert "do not rely" in summary["verdict"]
    assert "the restarts disagree" in Path("r.html").read_text("utf-8")
    write_pairs([0, 20, 45, 70], [0, 20, 45, 70])
    run("align a.npy b.npy --guess-pairs --pairs pairs.csv -o out")
    assert np.cos(angles[matches_of_a()] - angles).mean() > 0.95


@pytest.mark.parametrize("suffix", ["npy", "csv"])
def test_precomputed_distances(suffix, run):
    points = np.random.default_rng(0).random((40, 2))
    for name, own in [("a", points), ("b", 3 * points[::-1])]:
        np.save(f"{name}.npy", cdist(own, own))
        pd.DataFrame(cdist(own, own)).to_csv(f"{name}.csv")
    write_pairs(range(15), range(39, 24, -1))
    run(f"align a.{suffix} b.{suffix} --metric precomputed --pairs pairs.csv -o out --save model")
    assert np.linalg.norm(points - points[::-1][matches_of_a()], axis=1).mean() < 0.1
    run(f"apply model b.{suffix} -o placed.csv")
    assert np.allclose(pd.read_csv("placed.csv"), pd.read_csv("out/b_embedding.csv"), atol=1e-3)


def test_unequal_proportions(run):
    rng = np.random.default_rng(0)
    centres = 3 * rng.normal(size=(3, 8))
    kinds = [
        np.r_[np.arange(15) % 3, rng.choice(3, 185, p=shares)]
        for shares in ([0.85, 0.1, 0.05], [0.05, 0.1, 0.85])
    ]
    a, b = ((centres[y] + rng.normal(size=(200, 8))) @ rng.normal(size=(8, 8)) for y in kinds)
    pd.DataFrame(a).add_prefix("g").assign(kind=kinds[0]).to_csv("a.csv")
    pd.DataFrame(b).add_prefix("p").to_csv("b.csv")
    write_pairs(range(15), range(15))
    run("align a.csv b.csv --pairs pairs.csv --label kind -o out")
    assert np.mean(pd.read_csv("out/transferred_labels.csv")["label"] == kinds[1]) > 0.9


def test_many_labels_do_not_hide_shuffled_pairs(run):
    rng, kinds = np.random.default_rng(0), np.arange(300) % 4
    for name in "ab":
        X = 4 * np.eye(4)[kinds] + rng.normal(size=(300, 4))
        pd.DataFrame(X).add_prefix(name).assign(kind=kinds).to_csv(f"{name}.csv")
    write_pairs(range(60), rng.permutation(300)[:60])
    summary = run("align a.csv b.csv --pairs pairs.csv --label kind -o out --report r.html")
    scores, page = summary["cv_scores"], Path("r.html").read_text("utf-8")
    assert scores["labels"] > 0.9 > 0.6 > scores["pairs"] > 0.1 > scores["partners_found"]
    assert "weak" in summary["verdict"]
    assert summary["warnings"][0] in page
    assert all(f"{score:.1%}" in page for score in scores.values())


def test_hard_questions_are_not_held_against_the_alignment(run, surfaces):
    rng, places = np.random.default_rng(0), np.vstack(surfaces[0])
    drawn = np.c_[rng.integers(200, size=9000), rng.integers(200, 400, (9000, 2))]
    drawn = drawn[drawn[:, 1] != drawn[:, 2]]
    gaps = np.diff(np.linalg.norm(places[drawn[:, 1:]] - places[drawn[:, :1]], axis=2))
    drawn = np.where(gaps > 0, drawn, drawn[:, [0, 2, 1]])
    chosen = np.r_[:150, 150 + np.argsort(np.abs(gaps[150:, 0]))[:450]]
    ids = np.array([f"{name}{i}" for name in "cr" for i in range(200)])
    answers = pd.DataFrame(ids[drawn[chosen]], columns=["anchor", "closer", "farther"])
    answers.assign(time="", participant="").to_csv("old.csv", index=False)
    answers.assign(spot_check=np.where(chosen < 150, "yes", "no")).to_csv("new.csv", index=False)
    old, new = (run(f"{ALIGN} --triplets {name}.csv") for name in ("old", "new"))
    assert old["cv_score"] < 0.7 < 0.85 < new["cv_score"]
    assert "may understate" in old["verdict"]
    assert (new["spot_checks"], new["triplets"], new["verdict"]) == (150, 600, "That is good.")


def test_random_odd_ones_out_do_not_score_above_chance(run):
    rng = np.random.default_rng(0)
    Path("items").mkdir()
    for i in range(30):
        Image.fromarray(rng.integers(256, size=(8, 8), dtype=np.uint8)).save(f"items/{i}.png")
    shown = [[f"{i}.png" for i in rng.permutation(30)[:3]] for _ in range(150)]
    answers = pd.DataFrame(shown, columns=["image1", "image2", "image3"])
    answers.assign(odd=answers["image2"]).to_csv("answers.csv", index=False)
    summary = run("align items --triplets answers.csv -o out")
    assert summary["triplets"] == 300
    assert summary["cv_scores"]["triplets"] < 0.6
