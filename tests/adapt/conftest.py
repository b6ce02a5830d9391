from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="session")
def shifted():
    """Four classes in 24 features, with a target that is moved and stretched."""
    rng = np.random.default_rng(0)
    centres = 1.2 * rng.normal(size=(4, 24))
    y, truth = np.arange(160) % 4, np.arange(120) % 4
    X = centres[y] + rng.normal(size=(160, 24))
    target = (centres[truth] + rng.normal(size=(120, 24))) * rng.uniform(0.6, 1.6, 24)
    target += 3 * rng.normal(size=24)
    for array in (X, y, target, truth):
        array.flags.writeable = False
    return SimpleNamespace(X=X, y=y, target=target, truth=truth, data=(X, y, target))
