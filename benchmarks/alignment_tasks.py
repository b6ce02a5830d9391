"""The alignment tasks."""

from functools import cache

import numpy as np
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
