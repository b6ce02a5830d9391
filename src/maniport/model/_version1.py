"""The migration from format version 1, which stored an estimator's private attributes.

Version 1 left out some numbers that its predictions used. They stand here as release 0.1.0 had
them, and must never change.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from maniport._storable import STORABLE
from maniport.columns.frames import Columns
from maniport.model.routes import POOLED
from maniport.model.steps import (
    Chain,
    Join,
    Kernel,
    Linear,
    Normalise,
    Project,
    Rescale,
    Root,
    Standardise,
    Step,
)

_SOFTENING, _FLOW_SHARE = 4.0, 0.35
_INTERPOLATION = {"n_interpolated": 6, "fade": 0.999, "nearest": 1e-6, "least_exponent": -30.0}
_WARPS: dict[str, list[Step]] = {"none": [], "root": [Root()], "shares": [Root(), Normalise(0.0)]}


def build(name: str, fields: dict[str, Any]) -> Any:
    """A stored dataclass as today's, or as a bare record if `sections` will make steps of it."""
    if name in ("FeatureMap", "KernelModel", "Scaling"):
        return SimpleNamespace(**fields)
    return STORABLE[name](**fields | (_INTERPOLATION if name == "RowMap" else {}))


def sections(estimator: str, state: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """An estimator's ``vars``, as the sections of version 2."""
    public = {key: value for key, value in state.items() if not key.startswith("_")}
    parts = {key[1:]: value for key, value in state.items() if key.startswith("_")}
    if "n_features_in_" in public:
        names = list(public.get("feature_names_in_", parts.pop("other_names", ())))
        parts["columns"] = Columns(public["n_features_in_"], names or None, {})
    if estimator == "ParallelTransportClassifier":
        parts["scaling"] = _scalings(parts["scaling"])
    if estimator == "AdaptiveClassifier":
        features, model = parts.pop("features"), parts.pop("model")
        shared = {
            d: Chain([scaling, *_shared_features(features, d)])
            for d, scaling in _scalings(features.scaling).items()
        }
        head = [Kernel(model.centres), Linear(model.coefficients, model.intercept)]
        scores = {d: Chain([own, *head]) for d, own in shared.items()}
        parts |= {"steps": {"transform": shared, "scores": scores, "ranks": scores}, "doubts": {}}
    return {
        "parameters": {key: value for key, value in public.items() if not key.endswith("_")},
        "attributes": {key: value for key, value in public.items() if key.endswith("_")},
        "parts": parts,
    }


def _scalings(scaling: Any) -> dict[int, Step]:
    chains: dict[int, Step] = {}
    for d, (mean, gain, *units) in (scaling.by_domain | {POOLED: scaling.pooled}).items():
        steps = [*_WARPS[scaling.warp], Standardise(mean, gain), Normalise(_SOFTENING)]
        chains[d] = Chain([Rescale(*units), *steps] if units else steps)
    return chains


def _shared_features(features: Any, domain: int) -> list[Step]:
    steps: list[Step] = [Project(features.axes, features.unit)]
    identity = np.eye(features.axes.shape[1])
    if (rotation := features.rotations.get(domain)) is not None:
        k = len(rotation)
        steps.append(Linear.of(block_diag(rotation, identity[k:, k:])))
    if features.flow.size:
        kept = Linear.of(identity * (1 - _FLOW_SHARE) ** 0.5)
        steps.append(Join([kept, Project(features.flow, _FLOW_SHARE**0.5)]))
    return steps
