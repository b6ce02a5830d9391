"""Carry what is known about one data set over to another.

To **adapt** a classifier to a shifted domain, start with `AdaptiveClassifier`. To **align** data
sets that have different features, start with `ManifoldAligner`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from maniport import datasets, grassmann, metrics, plot
    from maniport._errors import InputError
    from maniport.adapt._anndata import adapt_anndata
    from maniport.adapt._base import NoTargetWarning
    from maniport.adapt._classifier import AdaptiveClassifier
    from maniport.adapt._effect import DoubtfulFitWarning
    from maniport.adapt.paper._dictionaries import KSVD, DictionaryInterpolation
    from maniport.adapt.paper._geodesic_flow import GeodesicFlowKernel, SampledGeodesicFlow
    from maniport.adapt.paper._transport_classifier import ParallelTransportClassifier
    from maniport.adapt.paper._transport_encoder import ParallelTransportEncoder
    from maniport.align._anndata import align_anndata
    from maniport.align._guess import guess_pairs
    from maniport.align._manifold import ManifoldAligner
    from maniport.align._questions import first_questions
    from maniport.align._shared_features import find_pairs
    from maniport.align.paper._laplacian import LaplacianAligner
    from maniport.align.paper._sdma import SDMA, CollapseWarning
    from maniport.io._read import read
    from maniport.io._table import Table
    from maniport.model._file import load, save

__all__ = [
    "KSVD",
    "SDMA",
    "AdaptiveClassifier",
    "CollapseWarning",
    "DictionaryInterpolation",
    "DoubtfulFitWarning",
    "GeodesicFlowKernel",
    "InputError",
    "LaplacianAligner",
    "ManifoldAligner",
    "NoTargetWarning",
    "ParallelTransportClassifier",
    "ParallelTransportEncoder",
    "SampledGeodesicFlow",
    "Table",
    "adapt_anndata",
    "align_anndata",
    "datasets",
    "find_pairs",
    "first_questions",
    "grassmann",
    "guess_pairs",
    "load",
    "metrics",
    "plot",
    "read",
    "save",
]

# Names load on first use, so that `maniport --help` does not wait for the numerical libraries.
_HOMES = {
    "AdaptiveClassifier": "adapt._classifier",
    "DictionaryInterpolation": "adapt.paper._dictionaries",
    "DoubtfulFitWarning": "adapt._effect",
    "GeodesicFlowKernel": "adapt.paper._geodesic_flow",
    "InputError": "_errors",
    "KSVD": "adapt.paper._dictionaries",
    "NoTargetWarning": "adapt._base",
    "SampledGeodesicFlow": "adapt.paper._geodesic_flow",
    "CollapseWarning": "align.paper._sdma",
    "ParallelTransportClassifier": "adapt.paper._transport_classifier",
    "ParallelTransportEncoder": "adapt.paper._transport_encoder",
    "LaplacianAligner": "align.paper._laplacian",
    "ManifoldAligner": "align._manifold",
    "SDMA": "align.paper._sdma",
    "find_pairs": "align._shared_features",
    "adapt_anndata": "adapt._anndata",
    "align_anndata": "align._anndata",
    "first_questions": "align._questions",
    "guess_pairs": "align._guess",
    "Table": "io._table",
    "load": "model._file",
    "read": "io._read",
    "save": "model._file",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"maniport.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"maniport.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("maniport")
    raise AttributeError(f"module 'maniport' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
