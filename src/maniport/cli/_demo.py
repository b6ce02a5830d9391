"""``maniport demo``."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.manifold import SpectralEmbedding
from sklearn.svm import SVC

from maniport import plot
from maniport._progress import announce
from maniport._types import Array
from maniport.adapt._classifier import AdaptiveClassifier
from maniport.align._manifold import ManifoldAligner
from maniport.cli._console import Summary
from maniport.cli._results import Columns
from maniport.datasets import make_surfaces, make_triplets, make_typed_digits
from maniport.io._comparisons import TRIPLET_COLUMNS
from maniport.io._known import KNOWN_COLUMNS
from maniport.io._output import check_outputs, staged
from maniport.metrics import triplet_accuracy

_SAMPLES = ("old", "new", "known", "curve", "roll", "answers")


def run(folder: Path, seed: int, summary: Summary) -> None:
    pictures = [folder / "adapt.png", folder / "align.png"]
    samples = [folder / f"{name}.csv" for name in _SAMPLES]
    check_outputs(pictures + samples, [])
    (digits, adapted), (surfaces, aligned) = _adapt(seed, summary), _align(seed, summary)
    with staged() as staging:
        for path, figure in zip(pictures, (adapted, aligned), strict=True):
            with staging.open(path) as file:
                figure.savefig(file, format="png", dpi=110)
        # A user's own table may have one of these names.
        fresh = not any(path.exists() for path in samples)
        for path, columns in zip(samples, digits + surfaces, strict=True) if fresh else ():
            staging.table(path, [columns])
    summary.wrote(pictures)
    if fresh:
        summary.add(f"The same data is there as sample files. In {folder}, try:")
        adapt = "  maniport adapt old.csv new.csv --label digit"
        summary.add(f"{adapt} -o predictions.csv")
        summary.add(f"{adapt} --known known.csv -o predictions.csv")
        summary.add("  maniport align curve.csv roll.csv --triplets answers.csv -o aligned")


def _table(prefix: str, X: Array, names: Iterable[str]) -> Columns:
    return {
        "id": [f"{prefix}{i}" for i in range(len(X))],
        **dict(zip(names, X.T.round(4), strict=True)),
    }


def _adapt(seed: int, summary: Summary) -> tuple[list[Columns], Figure]:
    announce("Adapting handwritten digits to typed ones (the first run also compiles)")
    pixels, labels = load_digits(return_X_y=True)
    handwritten, (typed, truth) = pixels / 16, make_typed_digits()
    before = SVC().fit(handwritten, labels).score(typed, truth)
    model = AdaptiveClassifier(warm_start=True, random_state=seed)
    after = model.fit_domains(handwritten, labels, typed).score(typed, truth)
    first_estimate, given, asked = _estimate(model), np.full(len(typed), np.nan), []
    announce("Learning from ten labels")
    for _ in range(2):
        asked += model.suggest(typed, 5).tolist()
        given[asked] = truth[asked]
        model.fit_domains(handwritten, labels, typed, given)
    predicted = model.predict(typed)
    labelled = float(np.mean((predicted == truth)[np.isnan(given)]))
    summary.add(
        f"Adapt: trained on handwritten digits, tested on {len(typed):,} typed ones.",
        adapt={"before": before, "after": after, "with_ten_labels": labelled},
    )
    summary.add(f"  Accuracy before (an ordinary SVM): {before:.1%}.")
    summary.add(f"  After adapting: {after:.1%}. {first_estimate}")
    summary.add(f"  With ten labels that it chose, on the rest: {labelled:.1%}. {_estimate(model)}")
    rng = np.random.default_rng(seed)

    def one_of_each(X: Array, y: Array) -> Array:
        rows = [rng.choice(np.flatnonzero(y == digit)) for digit in range(10)]
        return 1 - X[rows].reshape(-1, 8, 8)

    strips = {"handwritten,\nlabelled": one_of_each(handwritten, labels)}
    strips["typed, the ten\nit asked about"] = 1 - typed[asked].reshape(-1, 8, 8)
    strips |= {
        f"typed, sorted\nby prediction{' ' * i}": one_of_each(typed, predicted) for i in range(3)
    }
    title = (
        f"Accuracy on typed digits: {before:.0%} before adapting, {after:.0%} after, "
        f"{labelled:.0%} with ten labels"
    )
    names = [f"pixel{i}" for i in range(64)]
    old, new = _table("hand", handwritten, names), _table("typed", typed, names)
    known = dict(zip(KNOWN_COLUMNS, (np.array(new["id"])[asked], truth[asked]), strict=True))
    tables = [old | {"digit": labels}, new | {"digit": truth}, known]
    return tables, plot.image_strips(strips, title=title)


def _estimate(model: AdaptiveClassifier) -> str:
    low, high = model.accuracy_range_
    return f"It expected {low:.0%} to {high:.0%}."


def _align(seed: int, summary: Summary) -> tuple[list[Columns], Figure]:
    announce("Aligning an S-curve with a Swiss roll")
    rng, names = np.random.default_rng(seed), ["S-curve", "Swiss roll"]
    surfaces, places = make_surfaces(random_state=rng)
    answers, test = (make_triplets(places, n, random_state=rng) for n in (400, 5000))
    apart = [SpectralEmbedding(n_neighbors=8, random_state=seed).fit_transform(X) for X in surfaces]
    model = ManifoldAligner(random_state=seed).fit(
        dict(zip(names, surfaces, strict=True)), triplets=answers
    )
    before, after = triplet_accuracy(apart, test), model.score(test)
    summary.add(
        "Align: an S-curve and a Swiss roll, from 400 comparisons.",
        align={"before": before, "after": after},
    )
    summary.add(
        f"  New comparisons right before (each embedded alone): {before:.1%}. "
        f"After aligning: {after:.1%}."
    )

    figure = Figure((12, 3.8), layout="constrained")
    shades = [own[:, 0] for own in places]
    cells = figure.add_gridspec(1, 3, width_ratios=[1, 1, 1.5])
    for s, name in enumerate(names):
        ax = figure.add_subplot(cells[s], projection="3d", title=name)
        ax.scatter(*surfaces[s].T, c=shades[s], s=10)
        ax.set(xticks=[], yticks=[], zticks=[])
        ax.view_init(10, -75)
    title = f"Aligned from 400 comparisons: {after:.0%} of new ones hold"
    plot.embeddings(model, shades, title=title, ax=figure.add_subplot(cells[2]))
    curve, roll = _table("c", surfaces[0], "xyz"), _table("r", surfaces[1], "xyz")
    named = np.array(curve["id"] + roll["id"])[answers]
    return [curve, roll, dict(zip(TRIPLET_COLUMNS, named.T, strict=True))], figure
