import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

from maniport import plot


def test_embeddings_draws_every_row_and_keeps_text_as_text(rng):
    sets = {"$a^": rng.normal(size=(30, 3)), "_b": rng.normal(size=(20, 3))}
    figure = plot.embeddings(sets, [["$x_", None] * 15, None], title=r"$\oops$")
    figure.savefig(io.BytesIO())
    (ax,) = figure.axes
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$a^", "_b", "$x_"]
    assert_allclose(
        np.sort(ax.collections[1].get_offsets(), axis=0), np.sort(sets["_b"][:, :2], axis=0)
    )
    with pytest.raises(ValueError, match="a value for every row"):
        plot.embeddings(sets, [[1], [2]])


def test_matched_images_shows_the_nearest():
    line = np.arange(5.0)[:, None]
    images = np.arange(5.0)[:, None, None] * np.ones((5, 4, 4))
    figure = plot.matched_images([line, line[::-1]], [images, images], rows=[0, 1, 4])
    assert_allclose(figure.axes[1].images[0].get_array()[0, ::5], [1, 0.75, 0])


def test_colours_may_be_a_dict_or_stacked(rng):
    sets, y = {"a": rng.normal(size=(4, 2)), "b": rng.normal(size=(3, 2))}, np.arange(7) % 2
    figures = [plot.embeddings(sets, c) for c in ([y[:4], y[4:]], {"b": y[4:], "a": y[:4]}, y)]
    listed, *others = (figure.axes[0].collections[1].get_facecolors() for figure in figures)
    assert_allclose(others, [listed, listed])
