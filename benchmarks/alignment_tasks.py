"""The alignment tasks."""

from functools import cache

import numpy as np
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize, scale

from maniport import datasets
from maniport.datasets._files import locate


@cache
def coil(items=(1, 3, 6)):
    views, angles = zip(*map(datasets.fetch_coil20, items), strict=True)
    circles = [np.column_stack([np.cos(a), np.sin(a)]) for a in np.radians(angles)]
    return [v.reshape(len(v), -1) for v in views], circles


@cache
def heads(people=(1, 2, 3)):
    faces, poses = zip(*map(datasets.load_pointing04, people), strict=True)
    return [scale(f.reshape(len(f), -1), axis=1) for f in faces], list(poses)


def shuffled(task, rng, **options):
    """Shuffled data sets, their hidden coordinates, and 5,000 test triplets."""
    if task == "surfaces":
        sets, hidden = datasets.make_surfaces(**options, random_state=rng)
    else:
        sets, hidden = {"coil": coil, "heads": heads}[task](**options)
    orders = [rng.permutation(len(X)) for X in sets]
    sets, hidden = ([X[o] for X, o in zip(part, orders, strict=True)] for part in (sets, hidden))
    return sets, hidden, datasets.make_triplets(hidden, 5000, random_state=rng)


def comparisons(task, seed, n_triplets=400, flip=0.0, **options):
    """Data sets, training triplets and test triplets."""
    rng = np.random.default_rng(seed)
    sets, hidden, test = shuffled(task, rng, **options)
    return sets, datasets.make_triplets(hidden, n_triplets, flip=flip, random_state=rng), test


def material(seed, n_triplets):
    """People's answers on the similarity of materials (Lagunas et al., 2019)."""
    with np.load(locate("material", "material.npz")) as file:
        images, train, test = file["img_ennis"], file["triplets_train"], file["triplets_test"]
        votes = file["votes_test"]
    drawn = np.random.default_rng(seed).permutation(len(train))[:n_triplets]
    return [images.reshape(len(images), -1) / 255], train[drawn], test[votes[:, 0] > votes[:, 1]]


@cache
def cells(task):
    """Two views of the same cells, with rows of length 1."""
    if task == "snareseq":
        views = datasets.fetch_snareseq()[:2]
    else:
        with np.load(locate("pbmc_multiome", "pbmc_multiome.npz")) as file:
            views = file["rna"], file["atac"]
    return [normalize(view.astype(np.float64)) for view in views]


def pairs(task, seed, n_pairs):
    """Two data sets, one of them shuffled; the given pairs; and the pairs to score on."""
    rng = np.random.default_rng(seed)
    first, second = cells(task)
    order = rng.permutation(len(second))
    known = np.column_stack([order, np.arange(len(order))])[rng.permutation(len(order))]
    return [first, second[order]], known[:n_pairs], known[n_pairs:]


@cache
def embeddings(task):
    """Two views of the same rows, and how many of the last are kept for testing.

    "news" is AG News through two sentence models; "digits" and "faces" are the top and bottom
    halves of pictures. Any other task is the path of an npz file with two arrays.
    """
    if task in ("digits", "faces"):
        images = datasets.fetch_usps()[0] if task == "digits" else datasets.load_frey()
        rows = np.random.default_rng(0).permutation(images.reshape(len(images), -1))[:4000]
        return np.hsplit(rows.astype(np.float32), 2), 400
    with np.load(
        locate("news_embeddings", "news_embeddings.npz") if task == "news" else task
    ) as file:
        views = [X.astype(np.float32) for X in file.values()]
    return views, 2000 if task == "news" else 400


def retrieval(task, n_pairs, same_rows):
    """Two data sets whose first `n_pairs` rows correspond, and new rows of both that all do.

    Their other rows are the same ones in another order, or else different ones.
    """
    (A, B), n_test = embeddings(task)
    rest = n_pairs + np.random.default_rng(0).permutation(len(A) - n_test - n_pairs)
    a, b = (np.sort(rest), rest) if same_rows else np.array_split(rest, 2)
    paired = np.arange(n_pairs)
    return [A[np.r_[paired, a]], B[np.r_[paired, b]]], [A[-n_test:], B[-n_test:]]


@cache
def classed(task):
    """Two views of the same rows, and their classes."""
    if task == "snareseq":
        return *cells(task), datasets.fetch_snareseq()[2]
    if task == "digits":
        X, y = load_digits(n_class=6, return_X_y=True)
        return *np.hsplit(X, 2), y
    with np.load(locate("pbmc_multiome", "pbmc_multiome.npz")) as file:
        y = file["celltype"]
    common = np.isin(y, np.argsort(-np.bincount(y))[:6])
    return *(X[common] for X in cells(task)), y[common]


def unequal(task, seed):
    """Two data sets, each rich in the classes that are rare in the other; their classes; and the
    number of their first rows that are paired, five for each class."""
    A, B, y = classed(task)
    rng, (classes, codes) = np.random.default_rng(seed), np.unique(y, return_inverse=True)
    paired = np.concatenate([rng.choice(np.flatnonzero(y == c), 5, replace=False) for c in classes])
    rest, chances = np.setdiff1d(np.arange(len(y)), paired), np.geomspace(1, 0.03, len(classes))
    a, b = (
        np.r_[paired, rest[rng.random(len(rest)) < own[codes[rest]]]]
        for own in (chances, chances[::-1])
    )
    return [A[a], B[b]], [y[a], y[b]], len(paired)


def unpaired(task, seed, n_rows=None):
    """Two views with rows of length 1, the second shuffled, and the order that undoes that."""
    views = cells(task) if task in ("snareseq", "pbmc") else map(normalize, embeddings(task)[0])
    first, second = (X[:n_rows] for X in views)
    order = np.random.default_rng(seed).permutation(len(second))
    return [first, second[order]], np.argsort(order)


def first_rows(n_pairs):
    """Pairs of each of the first rows with the same row of the other data set."""
    return {(0, 1): np.arange(n_pairs)[:, None].repeat(2, axis=1)}
