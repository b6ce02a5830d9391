"""Kernel ridge regression on the source's labels, with a fixed number of centres."""

from dataclasses import dataclass

import numpy as np

from maniport._arrays import beside
from maniport._chunks import map_threads, stack_chunks
from maniport._types import Array
from maniport.adapt._domains import Domains
from maniport.adapt._features import Shared
from maniport.numerics.calibration import fit_correction, fit_temperature
from maniport.numerics.discrepancy import shares
from maniport.numerics.kernels import gaussian, leave_one_out, whitener
from maniport.numerics.rows import sample_indices

#: The fewest kernel centres, and the most that a large source gets: one for every ten rows.
_N_CENTRES = (800, 1600)
#: The ridge for 500 source rows. It grows with the square root of their number.
_RIDGE = 0.3
#: Enough to hold a few rows of a class that is one in a hundred.
_CALIBRATION_ROWS = 1000


@dataclass(frozen=True)
class KernelModel:
    """Class logits, ``gaussian(features, centres) @ coefficients + intercept``."""

    centres: Array
    coefficients: Array
    intercept: Array

    def __call__(self, features: Array) -> Array:
        kernel = gaussian(features, beside(features, self.centres))
        return kernel @ beside(features, self.coefficients) + beside(features, self.intercept)


@dataclass(frozen=True)
class _Basis:
    """Nystrom features: their dot products approximate the kernel."""

    centres: Array
    whitening: Array

    def __call__(self, features: Array) -> Array:
        return gaussian(features.astype(np.float32, copy=False), self.centres) @ self.whitening

    def in_chunks(self, features: Array) -> Array:
        return stack_chunks(lambda rows: self(features[rows]), len(features), len(self.centres))


@dataclass(frozen=True)
class _Decoder:
    """Logits are ``(scores @ mixing + offset) / temperature``.

    Least squares alone hides a rare class, and one that lies between two others.
    """

    mixing: Array
    offset: Array
    temperature: float

    def __call__(self, scores: Array) -> Array:
        return scores @ self.mixing + self.offset


@dataclass(frozen=True)
class SourceFit:
    """The solution of ``(gram + ridge I) weights = moment``, for labels less their `prior`."""

    basis: _Basis
    prior: Array
    n_rows: int
    gram: Array
    moment: Array
    ridge: float
    weights: Array
    decoder: _Decoder

    def model(self, weights: Array, temperature: float) -> KernelModel:
        """The model that has these weights on the same basis."""
        coefficients = self.basis.whitening @ (weights @ self.decoder.mixing) / temperature
        return KernelModel(self.basis.centres, coefficients, self.decoder.offset / temperature)

    def unadapted(self) -> KernelModel:
        return self.model(self.weights, self.decoder.temperature)


def fit_source(domains: Domains, shared: Shared, rng: np.random.Generator) -> SourceFit:
    """Fit to all of the source's rows, and calibrate on some."""
    y = domains.source_labels()
    prior = shares(y, len(domains.classes)).astype(np.float32)
    basis = _choose_basis(shared.sample, len(y), rng)
    gram, moment = _normal_equations(domains, shared, basis, prior)
    ridge = _RIDGE * (len(y) / 500) ** 0.5
    solver = whitener(gram, ridge)
    weights = solver @ (solver.T @ moment)
    decoder = _calibrate(shared.sample, basis, solver, weights, prior, rng)
    return SourceFit(basis, prior, len(y), gram, moment, ridge, weights, decoder)


def _choose_basis(sample: Domains, n_source: int, rng: np.random.Generator) -> _Basis:
    rows = np.concatenate(list(sample.rows.values()))
    wanted = int(np.clip(n_source // 10, *_N_CENTRES))
    picked = sample_indices(len(rows), min(max(wanted, 4 * len(sample.classes)), 2048), rng)
    firsts = np.unique(sample.source_labels(), return_index=True)[1]  # no class without a centre
    centres = rows[np.union1d(picked, firsts)]
    return _Basis(centres, whitener(gaussian(centres, centres), 1e-3 + 1e-6 * len(centres)))


def _normal_equations(
    domains: Domains, shared: Shared, basis: _Basis, prior: Array
) -> tuple[Array, Array]:
    """The normal equations of ridge regression on the labels."""
    sizes = {d: len(y) for d, y in domains.labels.items()}
    halves = [(d, rows) for d in sizes for rows in np.array_split(np.arange(sizes[d]), 2)]
    # The ridge grows with the source, and must not smother a rare class.
    emphasis = np.sqrt(np.clip(0.005 / prior, 1, max(1, sum(sizes.values()) / 500)))[:, None]

    def add_up(half: tuple[int, Array]) -> Array:
        d, rows = half
        X, y, mapped = domains.sources[d], domains.labels[d], shared.sample.sources[d]
        total = np.zeros((len(basis.centres), len(basis.centres) + len(prior)))
        for chunk in np.array_split(rows, 1 + len(rows) // 2048):
            features = basis(mapped[chunk] if len(mapped) == len(y) else shared.map(X[chunk], d))
            wanted = (y[chunk, None] == np.arange(len(prior))) - prior
            features *= emphasis[y[chunk]]
            wanted *= emphasis[y[chunk]]
            total[:, : len(total)] += features.T @ features
            total[:, len(total) :] += features.T @ wanted
        # A small source, such as a few labelled target rows, is not to be drowned.
        return total * min(10, (max(sizes.values()) / sizes[d]) ** 0.5)

    total = np.sum(map_threads(add_up, halves), axis=0).astype(np.float32)
    return total[:, : len(total)], total[:, len(total) :]


def _calibrate(
    sample: Domains,
    basis: _Basis,
    solver: Array,
    weights: Array,
    prior: Array,
    rng: np.random.Generator,
) -> _Decoder:
    """Calibrate the source model on its leave-one-out scores."""
    y = sample.source_labels()
    rows = sample_indices(len(y), _CALIBRATION_ROWS, rng)
    features = basis.in_chunks(sample.source_rows()[rows])
    hat = stack_chunks(lambda own: features[own] @ solver, *features.shape)
    held_out = leave_one_out(hat)(features @ weights, np.eye(len(prior))[y[rows]] - prior)
    temperature, spread = fit_temperature(held_out + prior, y[rows]), held_out.std() + 1e-6
    inputs = np.c_[held_out / spread, np.ones(len(rows))]
    change = temperature * fit_correction((held_out + prior) / temperature, inputs, y[rows])
    mixing, offset = np.eye(len(prior)) + change[:-1] / spread, prior + change[-1]
    return _Decoder(mixing.astype(np.float32), offset.astype(np.float32), temperature)
