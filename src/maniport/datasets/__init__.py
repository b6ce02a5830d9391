"""Data for examples and benchmarks.

``make_*`` needs no files. ``fetch_*`` downloads a public file once, and checks its hash.
``load_*`` reads a file that you provide. Files live in the folder that the environment variable
``MANIPORT_DATA`` names, or else in the user's cache.
"""

from maniport.datasets._made import make_surfaces, make_triplets, make_typed_digits
from maniport.datasets._public import (
    fetch_coil20,
    fetch_gas_drift,
    fetch_office_caltech,
    fetch_reviews,
    fetch_snareseq,
    fetch_usps,
    fetch_usps_mnist,
    fetch_yale,
    load_frey,
    load_pointing04,
)

__all__ = [
    "fetch_coil20",
    "fetch_gas_drift",
    "fetch_office_caltech",
    "fetch_reviews",
    "fetch_snareseq",
    "fetch_usps",
    "fetch_usps_mnist",
    "fetch_yale",
    "load_frey",
    "load_pointing04",
    "make_surfaces",
    "make_triplets",
    "make_typed_digits",
]
