"""Reading a 200 MB CSV file, against Polars alone."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import print_header, print_row, race
from maniport import read

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "large.csv")
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(100_000, 100)))
    frame.with_columns(id=pl.format("row{}", pl.row_index()), kind=pl.lit("a")).write_csv(path)
    (ours, _), (plain, _) = race(
        lambda: read(path, label="kind"), lambda: pl.read_csv(path), repeats=15
    )
    print_header("MB", "maniport.read, s", "polars.read_csv, s", "ratio")
    print_row(path.stat().st_size // 10**6, f"{ours:.2f}", f"{plain:.2f}", f"{ours / plain:.2f}")
