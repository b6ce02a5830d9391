"""Encode 20,000 SURF rows on the paper's dictionaries, against SPAMS and scikit-learn."""

import os
import warnings

import numpy as np
import spams
from sklearn.decomposition import sparse_encode
from sklearn.preprocessing import normalize

from benchmarks.adaptation_tasks import office
from benchmarks.timing import print_header, print_row, race, timed
from maniport import ParallelTransportEncoder

N_ROWS, N_NONZERO = 20_000, 10


def main():
    (source, labels), (target, _) = office("amazon"), office("caltech")
    source, target = np.sqrt(normalize(source, "l1")), np.sqrt(normalize(target, "l1"))
    X = target[np.random.default_rng(0).integers(len(target), size=N_ROWS)]
    encoder = ParallelTransportEncoder(10, n_nonzero=N_NONZERO).fit_domains(source, labels, target)
    dictionaries = encoder.dictionaries_
    first, _ = timed(lambda: encoder.transform(X))

    def with_spams():
        return [spams.omp(X.T, D.T, L=N_NONZERO, numThreads=os.cpu_count()).T for D in dictionaries]

    def with_sklearn():
        with warnings.catch_warnings(action="ignore"):
            return [
                sparse_encode(X, D, algorithm="omp", n_nonzero_coefs=N_NONZERO)
                for D in dictionaries
            ]

    def residual(codes):
        pairs = zip(codes, dictionaries, strict=True)
        return np.mean([np.linalg.norm(X[:500] - Z[:500] @ D, axis=1) for Z, D in pairs])

    (ours, codes), theirs = race(lambda: encoder.transform(X), with_spams)
    print(f"{len(dictionaries)} dictionaries of {dictionaries.shape[1]} atoms")
    print(f"first call: {first:.2f} s")
    print_header("encoder", "seconds", "ratio", "mean residual")
    for name, (seconds, parts) in {
        "maniport": (ours, np.split(codes[:500].toarray(), len(dictionaries), axis=1)),
        "SPAMS": theirs,
        "scikit-learn": timed(with_sklearn),
    }.items():
        print_row(name, f"{seconds:.2f}", f"{seconds / ours:.1f}", f"{residual(parts):.4f}")


if __name__ == "__main__":
    main()
