import subprocess
import sys
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import maniport
from maniport._chunks import map_chunks, serial_blas


def python(code):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout


def test_every_public_name_loads():
    assert all(getattr(maniport, name) for name in maniport.__all__)
    with pytest.raises(AttributeError):
        _ = maniport.nothing


def test_importing_changes_no_global_setting():
    settings = (
        "sklearn.get_config(), np.geterr(), dict(matplotlib.rcParams), dict(os.environ), "
        "logging.root.handlers[:], np.random.get_state()[1].sum()"
    )
    code = f"""
import logging, os, matplotlib, numba, polars, sklearn, numpy as np
matplotlib.use("agg")
before = {settings}
from maniport import *
print(before == ({settings}))
"""
    assert python(code) == "True\n"


def test_chunks_cover_the_rows_and_give_the_threads_back():
    before = threadpool_info()
    for n_rows in (0, 1, 39, 1000, 12_345):
        parts = map_chunks(lambda rows: np.arange(rows.start, rows.stop), n_rows, 5000)
        assert np.concatenate(parts).tolist() == list(range(n_rows))
    callers = [threading.Thread(target=map_chunks, args=(str, 10**6, 100)) for _ in range(8)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert [lib["num_threads"] for lib in threadpool_info()][: len(before)] == [
        lib["num_threads"] for lib in before
    ]
    with threadpool_limits(1), serial_blas() as budget:
        assert budget == 1
