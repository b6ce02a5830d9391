"""Data that is made on the spot, with no download."""

from itertools import product
from pathlib import Path

import numpy as np

from maniport._checks import stack_sets
from maniport._errors import InputError
from maniport._settings import check_number, generator
from maniport._types import Array, Seed

#: The families that Matplotlib ships which have ordinary digits.
_FONT_PATTERNS = (
    "DejaVuSans.ttf",
    "DejaVuSans-*",
    "DejaVuSansMono*",
    "DejaVuSerif.ttf",
    "DejaVuSerif-*",
    "STIXGeneral*",
    "cmb10.ttf",
    "cmr10.ttf",
    "cmss10.ttf",
    "cmtt10.ttf",
)


def make_surfaces(
    n_rows: int = 500, *, random_state: Seed = None
) -> tuple[list[Array], list[Array]]:
    """An S-curve and a Swiss roll, each from its own uniform sample of the unit square.

    Returns
    -------
    surfaces : two arrays of shape (n_rows, 3)
    coordinates : two arrays of shape (n_rows, 2)
        Each row's place in the square.
    """
    check_number("n_rows", n_rows, 1)
    flat, rolled = generator(random_state).random((2, n_rows, 2))
    s = 3 * np.pi * (flat[:, 0] - 0.5)
    r = 1.5 * np.pi * (1 + 2 * rolled[:, 0])
    s_curve = np.column_stack([np.sin(s), 4 * flat[:, 1], np.sign(s) * (np.cos(s) - 1)])
    swiss_roll = np.column_stack([r * np.cos(r), 21 * rolled[:, 1], r * np.sin(r)])
    return [s_curve, swiss_roll], [flat, rolled]


def make_typed_digits(size: int = 8) -> tuple[Array, Array]:
    """The ten digits, typed in Matplotlib's fonts at three slants and two weights.

    Each digit fills the height of its image and keeps its proportions.

    Returns
    -------
    X : ndarray of shape (n_rows, size * size)
        Ink, from 0 to 1.
    y : ndarray of shape (n_rows,)
    """
    import matplotlib
    from PIL import Image, ImageDraw, ImageFont, ImageOps

    check_number("size", size, 1)
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    paths = sorted(path for pattern in _FONT_PATTERNS for path in folder.glob(pattern))
    fonts = [ImageFont.truetype(str(path), 64) for path in paths]
    rows, labels = [], []
    for font, stroke, digit in product(fonts, (0, 2), range(10)):
        upright = Image.new("L", (96, 96))
        ImageDraw.Draw(upright).text((48, 48), str(digit), 255, font, "mm", stroke_width=stroke)
        for slant in (-0.15, 0, 0.15):
            shear = (1, slant, -48 * slant, 0, 1, 0)
            glyph = upright.transform(upright.size, Image.Transform.AFFINE, shear)
            square = ImageOps.pad(glyph.crop(glyph.getbbox()), (4 * size, 4 * size))
            rows.append(np.asarray(square.reduce(4)).ravel() / 255)
            labels.append(digit)
    return np.array(rows), np.array(labels)


def make_triplets(
    coordinates: list[Array], n_triplets: int, *, flip: float = 0.0, random_state: Seed = None
) -> Array:
    """Draw comparisons, and answer them from coordinates that the data sets share.

    The anchor comes from one data set and both candidates from another; with a single data set,
    all three come from it. Ties are drawn again.

    Parameters
    ----------
    coordinates : list of array-like, each of shape (n_rows, n_coordinates) or (n_rows,)
    n_triplets : int
    flip : float, default=0
        The chance that an answer is wrong.
    random_state : int, Generator or None

    Returns
    -------
    ndarray of shape (n_triplets, 3)
        Anchor, closer and farther, as indices into the stacked rows.
    """
    check_number("n_triplets", n_triplets, 1)
    check_number("flip", flip, 0, 1, integer=False)
    rng = generator(random_state)
    sets, points = stack_sets("coordinates", coordinates)
    sizes = np.array([len(rows) for rows in sets])
    starts = np.cumsum(sizes) - sizes
    triplets = np.empty((0, 3), dtype=np.intp)
    while len(triplets) < n_triplets:
        n_draws = max(n_triplets, 1000)
        own = rng.integers(len(sets), size=n_draws)
        other = (own + rng.integers(1, max(len(sets), 2), size=n_draws)) % len(sets)
        owners = np.column_stack([own, other, other])
        drawn = starts[owners] + rng.integers(sizes[owners])
        gaps = np.linalg.norm(points[drawn[:, 1:]] - points[drawn[:, :1]], axis=2)
        wrong = rng.random(n_draws) < flip
        swap = (gaps[:, 0] > gaps[:, 1]) != wrong
        drawn[swap] = drawn[swap][:, [0, 2, 1]]
        distinct = (drawn[:, 1:] != drawn[:, :1]).all(axis=1)
        clear = distinct & ~np.isclose(gaps[:, 0], gaps[:, 1], rtol=1e-9, atol=0)
        if not clear.any():
            raise InputError("coordinates give nothing but ties: there are too few distinct rows.")
        triplets = np.concatenate([triplets, drawn[clear]])
    return triplets[:n_triplets]
