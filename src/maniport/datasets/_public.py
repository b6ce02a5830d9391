"""Public data sets. Each belongs to its creators, named here, and some are for research only."""

import numpy as np
from scipy.io import loadmat

from maniport._settings import check_choice
from maniport._types import Array
from maniport.datasets._files import locate


def fetch_office_caltech(domain: str, features: str = "surf") -> tuple[Array, Array]:
    """Rows and labels of ten kinds of object, photographed in one of four domains.

    Gong, Shi, Sha and Grauman (2012), from Saenko et al. (2010) and Griffin et al. (2007).
    The GoogLeNet features are by Gautheron (2017).

    Parameters
    ----------
    domain : {"amazon", "caltech", "dslr", "webcam"}
        Caltech has SURF features only.
    features : {"surf", "googlenet"}
        800 counts of visual words, or 1,024 activations.
    """
    if check_choice("features", features, ("surf", "googlenet")) == "surf":
        check_choice("domain", domain, ("amazon", "caltech", "dslr", "webcam"))
        name = f"{domain.replace('caltech', 'Caltech10')}_SURF_L10.mat"
    else:
        name = f"{check_choice('domain', domain, ('amazon', 'dslr', 'webcam'))}.mat"
    return _labelled(f"office_caltech_{features}", name, "fts", "labels")


def fetch_reviews(domain: str) -> tuple[Array, Array]:
    """400 word features and the sentiment of reviews (Blitzer, Dredze and Pereira, 2007).

    Parameters
    ----------
    domain : {"books", "dvd", "elec", "kitchen"}
    """
    check_choice("domain", domain, ("books", "dvd", "elec", "kitchen"))
    return _labelled("amazon_reviews", f"{domain}_400.mat", "fts", "labels")


def fetch_gas_drift(batch: int) -> tuple[Array, Array]:
    """128 readings of ageing sensors, and which of six gases they smelt (Vergara et al., 2012).

    Parameters
    ----------
    batch : {1, 2, 3, 6}
    """
    from sklearn.datasets import load_svmlight_file

    name = f"batch{check_choice('batch', batch, (1, 2, 3, 6))}.dat"
    X, y = load_svmlight_file(locate("gas_drift", name))
    return X.toarray(), y.astype(int)


def fetch_usps_mnist(domain: str) -> tuple[Array, Array]:
    """16 x 16 digits and their classes, as sampled by Long et al. (2013).

    Parameters
    ----------
    domain : {"usps", "mnist"}
        1,800 rows from Hull (1994), or 2,000 from LeCun et al. (1998).
    """
    side = "src" if check_choice("domain", domain, ("usps", "mnist")) == "usps" else "tar"
    X, y = _labelled("usps_mnist", "USPS_vs_MNIST.mat", f"X_{side}", f"Y_{side}")
    return np.ascontiguousarray(X.T), y


def fetch_usps() -> tuple[Array, Array]:
    """The 7,291 USPS training digits (Hull, 1994): rows of 16 x 16 pixels, and labels."""
    try:
        import h5py
    except ImportError as error:
        raise ImportError("The USPS file is HDF5. To read it: pip install h5py") from error
    with h5py.File(locate("usps", "usps.h5")) as file:
        return file["train/data"][:].astype(np.float64), file["train/target"][:]


def fetch_coil20(item: int) -> tuple[Array, Array]:
    """72 views of a COIL-20 object, (72, 32, 32), and their angles in degrees.

    Nene, Nayar and Murase (1996).

    Parameters
    ----------
    item : int
        The object's number, from 1 to 20.
    """
    check_choice("item", item, range(1, 21))
    X, y = _labelled("coil20", "COIL20.mat", "X", "Y")
    return X[y == item].reshape(-1, 32, 32).mT, np.arange(0.0, 360, 5)


def fetch_yale(person: int) -> tuple[Array, list[str]]:
    """Eleven Yale faces of one person, (11, 100, 100), and the name of each condition.

    Belhumeur, Hespanha and Kriegman (1997).

    Parameters
    ----------
    person : int
        From 1 to 15.
    """
    check_choice("person", person, range(1, 16))
    images, people = _labelled("yale", "Yale.mat", "x", "label")
    conditions = (
        "centre light,glasses,happy,left light,no glasses,normal,right light,sad,sleepy,"
        "surprised,wink"
    )
    return np.moveaxis(images, -1, 0)[people == person], conditions.split(",")


def fetch_snareseq() -> tuple[Array, Array, Array]:
    """ATAC features, RNA features and the cell line of the same 1,047 cells.

    Chen, Lake and Zhang (2019), with features by Demetci et al. (2020).
    """
    atac, rna = (np.load(locate("snareseq", f"SNAREseq_{k}_feat.npy")) for k in ("atac", "rna"))
    return atac, rna, np.loadtxt(locate("snareseq", "SNAREseq_rna_types.txt"), dtype=int)


def load_pointing04(person: int, series: int = 1) -> tuple[Array, Array]:
    """93 head poses of one person, (93, 32, 32), and their pan and tilt in degrees.

    Gourier, Hall and Crowley (2004). The file cannot be downloaded; see docs/data.md.

    Parameters
    ----------
    person : int
        From 1 to 15.
    series : {1, 2}
    """
    check_choice("person", person, range(1, 16))
    check_choice("series", series, (1, 2))
    with np.load(locate("pointing04", "pointing04.npz")) as file:
        rows = (file["person"] == person) & (file["series"] == series)
        poses = np.column_stack([file["pan"], file["tilt"]])
        return file["crop32"][rows].astype(np.float64), poses[rows].astype(np.float64)


def load_frey() -> Array:
    """Brendan Frey's 1,965 facial expressions, (1965, 28, 20).

    The file cannot be downloaded; see docs/data.md.
    """
    with np.load(locate("frey", "frey.npz")) as file:
        return file["images"].astype(np.float64)


def _labelled(folder: str, name: str, rows: str, labels: str) -> tuple[Array, Array]:
    file = loadmat(locate(folder, name))
    return np.ascontiguousarray(file[rows], dtype=np.float64), file[labels].ravel().astype(int)
