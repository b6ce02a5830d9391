"""The real shifts: ``python -m benchmarks.shifts [trust|labels|ablation] [FIGURES]``.

FIGURES is a folder for the pictures.
"""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.shift_tasks import classics, real
from benchmarks.timing import print_header, print_row
from maniport import AdaptiveClassifier, DoubtfulFitWarning
from maniport.adapt._recipe import Recipe

COUNTS = (0, 5, 10, 20)
ABLATIONS = {
    "all stages": {},
    "no roots": {"roots": False},
    "kernel ridge alone": {"learners": ("kernel",)},
    "no screening of new rows": {"screen_novelty": False},
    "no rotation": {"rotate": False},
    "no geodesic features": {"geodesic": False},
    "no smoothing over the graph": {"smooth": False},
    "no self-training": {"self_train": False},
}


def fit(model, task, given=None):
    with warnings.catch_warnings(action="ignore", category=DoubtfulFitWarning):
        return model.fit_domains(task.X, task.y, task.target, given)


def scores(model, task, unlabelled=True):
    """Accuracy on the unlabelled rows of the source's classes, and what the model expected."""
    right, known = model.predict(task.target) == task.truth, task.known
    novelty, (low, high) = model.novelty(task.target), model.accuracy_range_
    row = {"family": task.family, "kind": task.kind, "unadapted": task.unadapted}
    row |= {"accuracy": 100 * right[known & unlabelled].mean(), "true": 100 * right.mean()}
    row |= {"expected": 100 * model.expected_accuracy_, "low": 100 * low, "high": 100 * high}
    row |= {"false_new": np.mean(novelty[known] > 0.5)}
    if not known.all():
        row |= {"auroc": roc_auc_score(~known, novelty), "found": np.mean(novelty[~known] > 0.5)}
    return row


def headline(table):
    families = table.groupby("family")[["accuracy", "unadapted"]].mean()
    loss, within = table.unadapted - table.accuracy, table.true.between(table.low, table.high)
    return {
        "accuracy": families.accuracy.mean(),
        "% harmed": 100 * np.mean(loss > 5),
        "worst loss": loss.max(),
        "worst family": (families.unadapted - families.accuracy).max(),
        "estimate's error": (table.expected - table.true).abs().mean(),
        "% in range": 100 * within.mean(),
        "width": (table.high - table.low).mean(),
    }


def run(function, tasks):
    return pd.concat(map(pd.DataFrame, Parallel(-1)(map(delayed(function), tasks))))


def print_table(title, rows):
    print_header(title, *next(iter(rows.values())))
    for name, cells in rows.items():
        print_row(name, *(f"{value:.1f}" for value in cells.values()))


def report_trust(folder):
    table = run(lambda task: [scores(fit(AdaptiveClassifier(), task), task)], real())
    families = table.groupby("family")[["unadapted", "accuracy", "expected", "true"]].mean()
    print_table("family", families.to_dict("index"))
    print_table("labels", {0: headline(table)})
    print(table[["auroc", "found", "false_new"]].mean().round(3).to_dict())
    figure = Figure((5.5, 5.2), layout="constrained")
    ax = figure.subplots()
    within = table.true.between(table.low, table.high).to_numpy()
    for rows, colour, name in (within, "#2668ad", "in"), (~within, "#d65428", "outside"):
        own = table[rows]
        ax.vlines(own.true, own.low, own.high, colour, alpha=0.25, linewidth=1)
        ax.scatter(own.true, own.expected, 14, colour, label=f"truth {name} the range: {len(own)}")
    ax.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    ax.set(xlim=(0, 102), ylim=(0, 102), title="Real shifts, with no target label")
    ax.set(xlabel="True accuracy, %", ylabel="Expected accuracy and its range, %")
    ax.legend(loc="lower right")
    figure.savefig(Path(folder, "expected.png"), dpi=110)


def plain_accuracy(task, rows):
    """Logistic regression on the source and the labelled rows, which weigh at least a tenth."""
    X, target = pd.DataFrame(task.X), pd.DataFrame(task.target)
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        remainder=make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler()),
    )
    weights = np.r_[np.ones(len(X)), np.full(len(rows), max(1, len(X) / 10 / max(len(rows), 1)))]
    stacked, y = pd.concat([X, target.iloc[rows]]), np.r_[task.y, task.truth[rows]]
    model = LogisticRegression(max_iter=300).fit(encode.fit_transform(stacked), y, weights)
    right = model.predict(encode.transform(target)) == task.truth
    return 100 * right[task.known & ~np.isin(np.arange(len(right)), rows)].mean()


def curves(task):
    """Scores after each of `COUNTS` labels: suggested five at a time, or drawn at random."""
    model, found, n_rows = AdaptiveClassifier(warm_start=True), [], len(task.truth)
    drawn = np.random.default_rng(0).permutation(n_rows)
    for way in ("suggested", "random"):
        given = np.full(n_rows, None)
        for count in range(0, min(max(COUNTS), n_rows // 2) + 1, 5):
            if count:
                rows = model.suggest(task.target, 5) if way == "suggested" else drawn[:count]
                given[rows] = task.truth[rows].tolist()
            if way == "suggested" or count in COUNTS:
                fit(model, task, given)
            if count in COUNTS:
                row = scores(model, task, pd.isna(given)) | {"way": way, "labels": count}
                found.append(row)
                if way == "suggested":
                    plain = plain_accuracy(task, np.flatnonzero(~pd.isna(given)))
                    found.append(row | {"way": "plain", "accuracy": plain})
    return found


def report_labels(folder):
    table = run(curves, [task for task in real() if len(task.truth) >= 2 * max(COUNTS)])
    suggested = table[table.way == "suggested"]
    print_table("labels", {n: headline(own) for n, own in suggested.groupby("labels")})
    means = table.groupby(["way", "labels", "family"]).accuracy.mean().groupby(level=[0, 1]).mean()
    print_table("way", means.unstack().to_dict("index"))
    figure = Figure((6, 4), layout="constrained")
    ax = figure.subplots()
    for way, name, style in [
        ("suggested", "maniport, suggested rows", "o-"),
        ("random", "maniport, random rows", "s--"),
        ("plain", "logistic regression, the suggested rows", "^:"),
    ]:
        ax.plot(means[way], style, label=name)
    ax.set(xticks=COUNTS, xlabel="Target labels", ylabel="Accuracy on the other rows, %")
    ax.grid(alpha=0.3)
    ax.legend(loc="lower right")
    figure.savefig(Path(folder, "labels.png"), dpi=110)


def ablated(task):
    found = []
    for name, stages in ABLATIONS.items():
        model = AdaptiveClassifier(warm_start=True)
        model._recipe = replace(Recipe(), **stages)
        for shift in ("auto", "none", "proportions", "features", "both")[: 1 if stages else 5]:
            right = fit(model.set_params(shift=shift), task).predict(task.target) == task.truth
            variant = name if shift == "auto" else f'shift="{shift}"'
            row = {"variant": variant, "kind": task.kind, "family": task.family}
            found.append(row | {"accuracy": 100 * right[task.known].mean()})
    return found


def report_ablation(_):
    """Each stage's gain, and the least that is left of it when any one family is left out."""
    tasks = [*real(), *(task for task in classics() if task.family != "missing classes")]
    families = {}
    for task in tasks:
        families.setdefault(task.family, []).append(task)
    table = run(ablated, [task for own in families.values() for task in own[:: -(-len(own) // 3)]])
    means = table.pivot_table("accuracy", "family", "variant", sort=False)
    gains = means.rsub(means["all stages"], axis=0)
    without_one = (gains.sum() - gains) / (len(gains) - 1)
    print_header(
        "variant", "accuracy", "loss", "least loss, one family out", "families worse, better"
    )
    for name in means:
        cells = means[name].mean(), gains[name].mean(), without_one[name].min()
        counts = f"{(gains[name] > 0.5).sum()}, {(gains[name] < -0.5).sum()}"
        print_row(name, *(f"{cell:.2f}" for cell in cells), counts)


if __name__ == "__main__":
    for part in sys.argv[1:2] or ["trust", "labels", "ablation"]:
        globals()[f"report_{part}"](sys.argv[2] if sys.argv[2:] else ".")
