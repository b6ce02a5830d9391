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

_SAMPLES = ("old", "new", "harder", "known", "curve", "roll", "answers")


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
        summary.add("  maniport adapt old.csv new.csv --label digit -o predictions.csv")
        summary.add("  maniport adapt old.csv harder.csv --label digit --known known.csv -o p.csv")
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
    model = AdaptiveClassifier(random_state=seed).fit_domains(handwritten, labels, typed)
    after = float(np.mean((predicted := model.predict(typed)) == truth))
    summary.add(
        f"Adapt: trained on handwritten digits, tested on {len(typed):,} typed ones.",
        adapt={"before": before, "after": after},
    )
    summary.add(f"  Accuracy before (an ordinary SVM): {before:.1%}. After adapting: {after:.1%}.")
    few = np.flatnonzero(truth < 5)
    chosen, alone, helped = _label(handwritten, labels, typed[few], truth[few], seed)
    asked = few[chosen]
    summary.add(
        "Label: a harder target, which has only the typed digits 0 to 4.",
        label={"before": alone, "after": helped},
    )
    summary.add(f"  Adapting alone: {alone:.1%}. With ten labels that it chose: {helped:.1%}.")
    rng = np.random.default_rng(seed)

    def one_of_each(X: Array, y: Array) -> Array:
        rows = [rng.choice(np.flatnonzero(y == digit)) for digit in range(10)]
        return 1 - X[rows].reshape(-1, 8, 8)

    strips = {"handwritten,\nlabelled": one_of_each(handwritten, labels)}
    strips |= {
        f"typed, sorted\nby prediction{' ' * i}": one_of_each(typed, predicted) for i in range(3)
    }
    strips["only 0 to 4: the ten\nthat it asked about"] = 1 - typed[asked].reshape(-1, 8, 8)
    title = (
        f"Accuracy on typed digits: {before:.0%} before adapting, {after:.0%} after\n"
        f"If there are only 0 to 4: {alone:.0%} after adapting, {helped:.0%} with ten labels"
    )
    names = [f"pixel{i}" for i in range(64)]
    old, new = _table("hand", handwritten, names), _table("typed", typed, names)
    known = dict(zip(KNOWN_COLUMNS, (np.array(new["id"])[asked], truth[asked]), strict=True))
    harder = {name: np.asarray(column)[few] for name, column in new.items()}
    tables = [
        old | {"digit": labels},
        new | {"digit": truth},
        harder | {"digit": truth[few]},
        known,
    ]
    return tables, plot.image_strips(strips, title=title)


def _label(
    X: Array, y: Array, target: Array, truth: Array, seed: int
) -> tuple[Array, float, float]:
    """Ten suggested rows, and the accuracy on the others without and with their labels."""
    announce("Learning from ten labels")
    model = AdaptiveClassifier(warm_start=True, random_state=seed).fit_domains(X, y, target)
    unaided, given = model.predict(target), np.full(len(target), np.nan)
    for _ in range(2):
        rows = model.suggest(target, 5)
        given[rows] = truth[rows]
        model.fit_domains(X, y, target, given)
    rest = np.isnan(given)
    alone, helped = (
        float(np.mean((own == truth)[rest])) for own in (unaided, model.predict(target))
    )
    return np.flatnonzero(~rest), alone, helped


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
