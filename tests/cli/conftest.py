import json
import shlex

import numpy as np
import pandas as pd
import pytest

from maniport.cli import main
from maniport.datasets import make_surfaces, make_triplets


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder. Gives its JSON summary or, on a mistake, its one line."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        before = set(tmp_path.rglob("*"))
        with pytest.raises(SystemExit) as stop:
            main([*shlex.split(command), "--json"])
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        if status:
            assert set(tmp_path.rglob("*")) == before
            assert err.count("\n") <= 1
        return err if status else json.loads(out)

    return run


@pytest.fixture
def plants(run):
    """old.csv and new.csv: three species, whose names are awkward, before and after a shift."""
    rng = np.random.default_rng(0)
    centres, names = 2 * rng.normal(size=(3, 6)), np.array(["=1+1", "<b>007</b>", "café"])
    frames = {}
    for name, shift in [("old", 0), ("new", 4)]:
        y = rng.integers(3, size=90)
        frame = pd.DataFrame(centres[y] + rng.normal(size=(90, 6)) + shift, columns=list("abcdef"))
        frame.insert(0, "id", [f"{i:03}" for i in rng.permutation(90)])
        frames[name] = frame.assign(species=names[y])
        frames[name].to_csv(f"{name}.csv", index=False)
    return frames


@pytest.fixture
def surfaces(run):
    """curve.csv, roll.csv and triplets.csv. Only the curve has labels."""
    sets, places = make_surfaces(200, random_state=0)
    ids = np.array([f"{name}{i}" for name in "cr" for i in range(200)])
    side = [np.where(own[:, 0] > 0.5, "right", "left") for own in places]
    pd.DataFrame(sets[0], ids[:200], list("xyz")).assign(side=side[0]).to_csv("curve.csv")
    pd.DataFrame(sets[1], ids[200:], list("xyz")).to_csv("roll.csv")
    triplets = make_triplets(places, 900, flip=0.03, random_state=0)
    pd.DataFrame(ids[triplets], columns=["anchor", "closer", "farther"]).to_csv(
        "triplets.csv", index=False
    )
    return places, side
