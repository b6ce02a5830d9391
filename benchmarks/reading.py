"""Reading a 200 MB CSV file against Polars alone, and how the time grows with the columns."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import print_header, print_row, race
from maniport import read


def long_files(folder):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(100_000, 100)))
    frame = frame.with_columns(id=pl.format("row{}", pl.row_index()), kind=pl.lit("a"))
    gaps = frame.with_columns(pl.when(pl.row_index() % 50 > 0).then(pl.nth(range(0, 100, 9))))
    print_header("file", "MB", "maniport.read, s", "polars.read_csv, s", "ratio")
    for name, table, options in [
        ("clean", frame, {}),
        ("with blanks", gaps, {}),
        ("with quoted text", frame, {"quote_style": "non_numeric"}),
    ]:
        table.write_csv(path := folder / "long.csv", **options)
        rivals = partial(read, path, label="kind"), partial(pl.read_csv, path)
        (ours, _), (plain, _) = race(*rivals, repeats=15)
        size = path.stat().st_size // 10**6
        print_row(name, size, f"{ours:.2f}", f"{plain:.2f}", f"{ours / plain:.2f}")


def wide_files(folder):
    print_header("columns", "clean, s", "one blank, s", "one NA, s", "clean, µs a column")
    for width in (5_000, 20_000, 80_000):
        counts = np.random.default_rng(0).integers(9, size=(20, width)).astype(str).tolist()
        rivals = []
        for cell in ("1", "", "NA"):
            counts[-1][width // 2] = cell
            lines = [[f"gene{j}" for j in range(width)], *counts]
            (path := folder / f"wide{cell}.csv").write_text("\n".join(map(",".join, lines)))
            rivals.append(partial(read, path))
        times = [seconds for seconds, _ in race(*rivals, repeats=3)]
        print_row(f"{width:,}", *(f"{t:.2f}" for t in times), f"{1e6 * times[0] / width:.0f}")


with tempfile.TemporaryDirectory() as name:
    long_files(Path(name))
    wide_files(Path(name))
