"""Two baselines that code rows on one learnt dictionary."""

import numpy as np

from maniport._chunks import serial_blas
from maniport._settings import check_choice, check_number, generator
from maniport._types import Array, Matrix, Seed
from maniport.adapt._base import DomainTransformer
from maniport.adapt._domains import Domains
from maniport.numerics.dictionaries import interpolate, ksvd
from maniport.numerics.pursuit import MOST_ATOMS, encode
from maniport.numerics.rows import sample_indices
from maniport.numerics.subspaces import fix_signs

#: Dictionaries are learnt on a sample of at most this many cells.
_SAMPLE_SIZE = 20_000_000
_KSVD_ROUNDS = 10


def _sample(X: Matrix, rng: np.random.Generator) -> Matrix:
    rows = sample_indices(X.shape[0], max(100, _SAMPLE_SIZE // X.shape[1]), rng)
    return X[rows].astype(np.float64)


def _learn(
    source: Matrix, n_atoms: int | None, n_nonzero: int | None, rng: np.random.Generator
) -> tuple[Array, int]:
    """The source's dictionary, and the sparsity that goes with it."""
    check_number("n_atoms", n_atoms, 1, MOST_ATOMS, also=(None,))
    n_atoms = n_atoms or min(source.shape[0], 2 * source.shape[1], 128)
    check_number("n_nonzero", n_nonzero, 1, n_atoms, also=(None,))
    n_nonzero = n_nonzero or max(1, min(10, n_atoms // 2, source.shape[1]))
    return ksvd(source, n_atoms, n_nonzero, _KSVD_ROUNDS, rng), n_nonzero


class KSVD(DomainTransformer):
    """Sparse codes on a dictionary of the source (Aharon, Elad and Bruckstein, 2006).

    It does not adapt: the target rows and `y` are not used.

    Parameters
    ----------
    n_atoms : int, optional
        By default 128, or less if rows or features are few.
    n_nonzero : int, optional
        The most atoms that a row uses. By default 10, or less if atoms or features are few.
    sparse_output : bool, default=True
        False gives dense codes, which data frames and skada's pipelines need.
    random_state : int, Generator or None, default=0

    Attributes
    ----------
    components_ : ndarray of shape (n_atoms, n_features)
    n_nonzero_ : int
    """

    _adapts = False

    def __init__(
        self,
        n_atoms: int | None = None,
        *,
        n_nonzero: int | None = None,
        sparse_output: bool = True,
        random_state: Seed = 0,
    ) -> None:
        self.n_atoms = n_atoms
        self.n_nonzero = n_nonzero
        self.sparse_output = sparse_output
        self.random_state = random_state

    def _fit(self, domains: Domains) -> None:
        check_choice("sparse_output", self.sparse_output, (True, False))
        rng = generator(self.random_state)
        with serial_blas():
            source = _sample(domains.source_rows(), rng)
            self.components_, self.n_nonzero_ = _learn(source, self.n_atoms, self.n_nonzero, rng)
        self._n_features_out = len(self.components_)

    def _transform(self, rows: Matrix, domain: int) -> Matrix:
        codes = encode(rows, self.components_, self.n_nonzero_)
        return codes if self.sparse_output else codes.toarray()


class DictionaryInterpolation(DomainTransformer):
    """Subspace interpolation via dictionary learning (Ni, Qiu and Chellappa, 2013).

    The source's K-SVD dictionary is moved, step by step, to fit the target. A source row is coded
    on the first dictionary and a target row on the last. Its features are the reconstructions from
    that code on every dictionary, joined and reduced by PCA. The paper gives them to an SVM.
    Rows are not scaled here, and `y` is not used.

    Parameters
    ----------
    n_components : int, optional
        How many principal components to keep. By default all: at most one for each atom.
    n_atoms, n_nonzero : int, optional
        As in `KSVD`.
    damping : float, default=10
        The paper's lambda, as a multiple of an atom's mean squared use. More means shorter steps.
    max_steps : int, default=10
    tol : float, default=0.01
        Stop once atoms move by less than this in a step.
    random_state : int, Generator or None, default=0

    Attributes
    ----------
    dictionaries_ : ndarray of shape (n_steps + 1, n_atoms, n_features)
    n_nonzero_ : int
    """

    _stored = (*DomainTransformer._stored, "projection", "offset")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_atoms: int | None = None,
        n_nonzero: int | None = None,
        damping: float = 10.0,
        max_steps: int = 10,
        tol: float = 0.01,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.n_atoms = n_atoms
        self.n_nonzero = n_nonzero
        self.damping = damping
        self.max_steps = max_steps
        self.tol = tol
        self.random_state = random_state

    def _fit(self, domains: Domains) -> None:
        check_number("damping", self.damping, 0, integer=False, above=True)
        check_number("max_steps", self.max_steps, 1, 1000)
        check_number("tol", self.tol, 0, integer=False)
        rng = generator(self.random_state)
        with serial_blas():
            source, target = (
                _sample(domains.source_rows(), rng),
                _sample(domains.target_rows(), rng),
            )
            atoms, n_nonzero = _learn(source, self.n_atoms, self.n_nonzero, rng)
            check_number("n_components", self.n_components, 1, len(atoms), also=(None,))
            path = interpolate(atoms, target, n_nonzero, self.damping, self.max_steps, self.tol)
            # The joined reconstructions are linear in the code, so their PCA fits in atoms x atoms.
            values, vectors = np.linalg.eigh((path @ path.mT).mean(axis=0))
            root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
            codes = [encode(source, path[0], n_nonzero), encode(target, path[-1], n_nonzero)]
            joined = np.concatenate([part @ root for part in codes])
            mean = joined.mean(axis=0)
            energies, axes = np.linalg.eigh((joined - mean).T @ (joined - mean))
        n_kept = self.n_components or max(1, np.count_nonzero(energies > 1e-8 * energies[-1]))
        axes = fix_signs(axes[:, ::-1][:, :n_kept])
        self.dictionaries_, self.n_nonzero_ = path, n_nonzero
        self._projection, self._offset = root @ axes, mean @ axes
        self._n_features_out = n_kept

    def _transform(self, rows: Matrix, domain: int) -> Array:
        atoms = self.dictionaries_[0 if domain >= 0 else -1]
        return encode(rows, atoms, self.n_nonzero_) @ self._projection - self._offset
