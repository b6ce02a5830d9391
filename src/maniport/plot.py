"""Pictures of alignments. Each function returns a Matplotlib figure, and leaves pyplot alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.spatial.distance import cdist

from maniport._checks import is_missing, stack_sets
from maniport._errors import InputError
from maniport._settings import check_number
from maniport._types import Array

__all__ = ["embeddings", "image_strips", "matched_images"]

_MARKERS = "o^sDvPX*"
_MOST_POINTS = 5000
_UNKNOWN = (0.75, 0.75, 0.75, 1.0)


def embeddings(embeddings: Any, color: Any = None, *, title: str = "", ax: Any = None) -> Figure:
    """Scatter the first two dimensions of aligned data sets, each with its own marker.

    Parameters
    ----------
    embeddings : fitted aligner, or list or dict of ndarray
        At most 5,000 rows of each are drawn.
    color : list or dict, optional
        For each data set, its rows' values or None. Floats are shaded, and anything else is a
        class. By default, colour shows the data set.
    title : str
    ax : matplotlib Axes, optional
        Draw here, rather than in a new figure.
    """
    names, sets = _named(embeddings)
    ax = ax or Figure((6.4, 4.8), layout="constrained").add_subplot()
    bounds = np.cumsum([0] + [len(points) for points in sets])
    if color is None:
        colours = np.repeat(colormaps["tab10"](np.arange(len(sets)) % 10), np.diff(bounds), axis=0)
        classes: dict[Any, Any] = {}
    else:
        color = [color.get(name) for name in names] if isinstance(color, Mapping) else color
        colours, classes = _colours(color, np.diff(bounds))
    size = np.clip(14000 / min(bounds[-1], _MOST_POINTS * len(sets)), 5, 30)
    keys = []
    for s, (name, points) in enumerate(zip(names, sets, strict=True)):
        rows = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
        x, y = np.pad(points[rows], ((0, 0), (0, 1)))[:, :2].T
        own, marker = colours[bounds[s] : bounds[s + 1]][rows], _MARKERS[s % len(_MARKERS)]
        ax.scatter(x, y, size, own, marker=marker, alpha=0.7, linewidths=0)
        keys += [(name, marker, own[0] if color is None else "0.3")] * (len(sets) > 1)
    keys += [(label, "s", shade) for label, shade in classes.items()]
    if keys:
        handles = [Line2D([], [], marker=m, color=shade, linestyle="") for _, m, shade in keys]
        legend = ax.legend(
            handles,
            ["."] * len(keys),
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            fontsize="small",
        )
        for text, (label, _, _) in zip(legend.get_texts(), keys, strict=True):
            text.set(text=str(label)[:30], parse_math=False)
    ax.set_title(title, parse_math=False)
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", "datalim")
    return ax.get_figure(root=True)


def matched_images(embeddings: Any, images: Sequence[Any], rows: Any = 10) -> Figure:
    """Some images of the first data set, and under each its match in every other data set.

    Parameters
    ----------
    embeddings : fitted aligner, or list or dict of ndarray
    images : list of array-like of shape (n_rows, height, width) or (n_rows, height, width, 3)
    rows : int or sequence of int, default=10
        Which rows of the first data set to show, or how many, spread along the embedding.
    """
    names, sets = _named(embeddings)
    if [len(own) for own in images] != [len(points) for points in sets]:
        raise InputError("images needs an image for every row of every data set.")
    if np.ndim(rows) == 0:
        check_number("rows", rows, 1)
        rows = spread_rows(sets[0], rows)
    shown = [np.asarray(rows)] + [cdist(sets[0][rows], other).argmin(axis=1) for other in sets[1:]]
    strips = [np.asarray(own)[at] for own, at in zip(images, shown, strict=True)]
    return image_strips(dict(zip(names, strips, strict=True)))


def image_strips(strips: Mapping[Any, Any], *, title: str = "") -> Figure:
    """A named strip of images for each entry of `strips`, one under the other."""
    n_columns = max(len(strip) for strip in strips.values())
    figure = Figure((0.8 * n_columns + 1.6, 0.85 * len(strips) + 0.4), layout="constrained")
    for ax, (name, strip) in zip(
        figure.subplots(len(strips), squeeze=False)[:, 0], strips.items(), strict=True
    ):
        values = np.asarray(strip, dtype=float)
        values = (values - values.min()) / (np.ptp(values) or 1)
        gap = [(0, 0), (0, 0), (0, 1 + values.shape[2] // 16)] + [(0, 0)] * (values.ndim - 3)
        ax.imshow(np.hstack(list(np.pad(values, gap, constant_values=1))), cmap="gray")
        ax.set_ylabel(str(name), rotation=0, ha="right", va="center", parse_math=False)
        ax.set(xticks=[], yticks=[], frame_on=False)
    figure.suptitle(title, parse_math=False)
    return figure


def spread_rows(embedding: Array, n_rows: int) -> Array:
    """Up to `n_rows` rows, from one end of the widest dimension to the other."""
    order = np.argsort(embedding[:, 0])
    return order[np.linspace(0, len(order) - 1, min(n_rows, len(order))).astype(int)]


def _named(embeddings: Any) -> tuple[list[Any], list[Array]]:
    if hasattr(embeddings, "embeddings_"):
        embeddings = dict(zip(embeddings.dataset_names_, embeddings.embeddings_, strict=True))
    sets = stack_sets("embeddings", embeddings)[0]
    return list(embeddings) if isinstance(embeddings, Mapping) else list(range(len(sets))), sets


def _colours(color: Sequence[Any], sizes: Array) -> tuple[Array, dict[Any, Any]]:
    """A colour for each stacked row and, unless they are too many, for each class."""
    if len(color) == sum(sizes) != len(sizes):  # the stacked rows' values
        color = np.split(np.asarray(color, dtype=object), np.cumsum(sizes)[:-1])
    given = zip(color, sizes, strict=False)
    columns = [[None] * n if own is None else np.ravel(np.array(own, object)) for own, n in given]
    if [len(column) for column in columns] != list(sizes):
        raise InputError("color needs, for each data set, a value for every row or else None.")
    values = np.array([value for column in columns for value in column], dtype=object)
    known, colours = ~is_missing(values), np.tile(_UNKNOWN, (len(values), 1))
    if known.any() and all(isinstance(value, float | np.floating) for value in values[known]):
        numbers = values[known].astype(float)
        colours[known] = colormaps["viridis"]((numbers - numbers.min()) / (np.ptp(numbers) or 1))
        return colours, {}
    classes, codes = np.unique(values[known].astype(str), return_inverse=True)
    palette = colormaps["tab10" if len(classes) <= 10 else "tab20"](np.arange(len(classes)) % 20)
    colours[known] = palette[codes]
    return colours, dict(zip(classes, palette, strict=True)) if len(classes) <= 20 else {}
