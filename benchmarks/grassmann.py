"""Batched Grassmann operations against Pymanopt's."""

import numpy as np
from pymanopt.manifolds import Grassmann

from benchmarks.timing import print_header, print_row, race
from maniport import grassmann

SHAPES = [(200, 800, 10), (1000, 800, 10), (2000, 100, 5), (50, 2000, 40)]
CALLS = 8  # one call is too short to time


def repeated(function, *args):
    def run():
        for _ in range(CALLS):
            function(*args)

    return run


def main():
    rng = np.random.default_rng(0)
    print_header("batch, n, d", "operation", "maniport, ms", "Pymanopt, ms", "ratio")
    for shape in SHAPES:
        X, Y = np.linalg.qr(rng.normal(size=(2, *shape)))[0]
        peer = Grassmann(*shape[1:], k=shape[0])
        for name, ours, theirs, second in [
            ("exp", grassmann.exp, peer.exp, grassmann.log(X, Y)),
            ("log", grassmann.log, peer.log, Y),
            ("distance", grassmann.distance, peer.dist, Y),
        ]:
            (a, _), (b, _) = race(repeated(ours, X, second), repeated(theirs, X, second), repeats=3)
            a, b = a / CALLS, b / CALLS
            print_row(shape, name, f"{1e3 * a:.1f}", f"{1e3 * b:.1f}", f"{b / a:.1f}")


if __name__ == "__main__":
    main()
