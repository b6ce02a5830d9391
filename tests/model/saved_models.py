"""A small model of each estimator, and what it gives.

``python -m tests.model.saved_models FOLDER`` writes them. Do that once for each new format version,
into a new folder. Never write over an old one: those files stand for what users have stored.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import maniport as mp
from maniport.datasets import make_triplets
from maniport.numerics.rows import dense

STEPS = np.arange(24)
ROWS = np.column_stack([np.sin(STEPS * k) + STEPS % 3 * (k % 2 + 1) for k in range(1, 5)])
NAMES = [name for name in mp.__all__ if hasattr(getattr(mp, name), "fit")]


def fitted(name):
    model = getattr(mp, name)()
    if hasattr(model, "fit_domains"):
        source = pd.DataFrame(ROWS, columns=list("abcd"))
        return model.fit_domains(
            source, np.array(["x", "é", "007"], object)[STEPS % 3], 2 * ROWS + 3
        )
    sets = {"one": ROWS, 2: ROWS[:, :3] ** 2}
    if name == "SDMA":
        return model.fit(sets, triplets=make_triplets([ROWS[:, :2]] * 2, 400, random_state=0))
    return model.fit(sets, pairs={("one", 2): np.column_stack([STEPS, STEPS])})


def outputs(model):
    found = {}
    if hasattr(model, "embeddings_"):
        found = {
            "embedding": np.vstack(model.embeddings_),
            "match": model.match("one", 2).distances,
        }
        return found | (
            {"transform": model.transform(ROWS + 0.1, "one")} if hasattr(model, "transform") else {}
        )
    for method in ("decision_function", "predict_proba", "transform"):
        if hasattr(model, method):
            found[method] = dense(getattr(model, method)(ROWS, sample_domain=-(STEPS % 2)))
    return found


def every_step():
    """A classifier whose steps route, use trees and geodesics, and know a new class; and rows."""
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    X, *targets = np.abs(rng.normal(size=(3, 90, 50)) + 3 * np.eye(50)[y])
    given = [np.where(np.arange(90) < 6, y + (y == 2), np.nan), None]
    targets = [targets[0] ** 2, 9 * targets[1]]
    model = mp.AdaptiveClassifier().fit_domains(X, y, targets, given)
    return model, np.r_[targets[0][:4], targets[1][:4]]


if __name__ == "__main__":
    model, rows = every_step()
    mp.save(model, Path(sys.argv[1], "every_step.maniport"))
    methods = "predict_proba", "transform", "novelty", "predict_unadapted"
    found = {f"{method} pooled": getattr(model, method)(rows) for method in methods}
    np.savez_compressed(Path(sys.argv[1], "every_step.npz"), rows=rows, **found)
    for name in NAMES:
        mp.save(model := fitted(name), Path(sys.argv[1], f"{name}.maniport"))
        np.savez_compressed(Path(sys.argv[1], f"{name}.npz"), **outputs(model))
