from types import SimpleNamespace

import numpy as np
import pytest

from maniport.datasets import make_surfaces, make_triplets


@pytest.fixture(scope="session")
def sheets():
    """Two small, gently bent sheets in 3 and 5 features, whose row i is the same place."""
    rng = np.random.default_rng(0)
    places = rng.random((120, 2))
    u, v = places.T
    sets = [
        np.column_stack([np.cos(2 * u), 2 * v, np.sin(2 * u)]),
        np.column_stack([u + v, u - v, u * v, u**2, np.sin(v)]),
    ]
    triplets, test = (make_triplets([places] * 2, n, random_state=rng) for n in (1200, 2000))
    for array in (*sets, triplets, test):
        array.flags.writeable = False
    pairs = {(0, 1): np.arange(30)[:, None].repeat(2, axis=1)}
    return SimpleNamespace(sets=sets, places=places, triplets=triplets, test=test, pairs=pairs)


@pytest.fixture(scope="session")
def surfaces():
    sets, places = make_surfaces(random_state=0)
    return SimpleNamespace(
        sets=sets, places=places, test=make_triplets(places, 3000, random_state=9)
    )


@pytest.fixture(scope="session")
def models():
    """Two noisy linear views, 60 and 80 wide, of the same 900 clustered rows in 40 dimensions."""
    rng = np.random.default_rng(0)
    classes = rng.integers(12, size=900)
    hidden = (rng.normal(size=(12, 40))[classes] + rng.normal(size=(900, 40))) / np.arange(
        4, 44
    ) ** 0.5
    views = [
        hidden @ np.linalg.qr(rng.normal(size=(width, 40)))[0].T
        + 0.05 * rng.normal(size=(900, width))
        + 1
        for width in (60, 80)
    ]
    for view in views:
        view.flags.writeable = False
    return SimpleNamespace(
        hidden=hidden,
        classes=classes[:600],
        sets=[X[:600] for X in views],
        new=[X[600:] for X in views],
    )
