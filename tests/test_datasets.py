import hashlib
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest

from maniport import datasets
from maniport.datasets import _files
from maniport.metrics import triplet_accuracy


def test_triplets_follow_their_coordinates():
    _, places = datasets.make_surfaces(100, random_state=0)
    grid = [np.round(4 * own) for own in places]
    clean, noisy = (
        datasets.make_triplets(grid, 4000, flip=flip, random_state=0) for flip in (0, 0.2)
    )
    assert triplet_accuracy(grid, clean) == 1
    assert triplet_accuracy(grid, noisy) == pytest.approx(0.8, abs=0.02)
    owners = clean // 100
    assert np.all((owners[:, 0] != owners[:, 1]) & (owners[:, 1] == owners[:, 2]))
    with pytest.raises(ValueError, match="nothing but ties"):
        datasets.make_triplets([np.zeros(5)], 3)


def test_a_download_is_checked_and_kept(tmp_path, monkeypatch):
    (served := tmp_path / "host/owner/commit/dir").mkdir(parents=True)
    for name in ("good", "changed"):
        (served / name).write_text(name)
    hashes = dict.fromkeys(["good", "changed"], hashlib.sha256(b"good").hexdigest())
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "host")
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(_files, "_HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(_files, "_ORIGINS", {"set": ("owner", "commit", "dir", hashes)})
    monkeypatch.setenv("MANIPORT_DATA", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert _files.locate("set", "good").read_text() == "good"
    with pytest.raises(ValueError, match="does not match"):
        _files.locate("set", "changed")
    server.shutdown()
    server.server_close()
    assert [path.name for path in (tmp_path / "home/set").iterdir()] == ["good"]
    assert _files.locate("set", "good").exists()
    with pytest.raises(FileNotFoundError, match="no public copy"):
        datasets.load_frey()


def test_the_pinned_hashes_are_those_of_the_files(real_data):
    for folder, (*_, hashes) in _files._ORIGINS.items():
        for name, expected in hashes.items():
            content = Path(os.environ["MANIPORT_DATA"], folder, name).read_bytes()
            assert hashlib.sha256(content).hexdigest() == expected


def test_shapes(real_data):
    assert datasets.fetch_usps()[0].shape == (7291, 256)
    assert datasets.fetch_yale(15)[0].shape == (11, 100, 100)
    assert datasets.load_frey().shape == (1965, 28, 20)
