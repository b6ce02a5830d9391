import os

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def real_data():
    if not os.environ.get("MANIPORT_DATA"):
        pytest.skip("set MANIPORT_DATA to the folder of public data sets (see docs/data.md)")
