"""Where the public data files live, on disk and on the web."""

import os
from pathlib import Path

_HOST = "https://raw.githubusercontent.com"

#: Each folder's origin on GitHub, as repository, commit and path, and the SHA-256 of its files.
_ORIGINS = {
    "office_caltech_surf": (
        "jindongwang/transferlearning",
        "73cb050b7e8b969b9d0ebb04a9377aa033043eb2",
        "code/BDA/data",
        {
            "Caltech10_SURF_L10.mat": "4f9334c8ced489d5054de97a5fd51a61f017f3bcd1f38c9a85c6d78cb9d7bda5",
            "amazon_SURF_L10.mat": "df32548b994e18d364c99e1f317e1fae100597259f0423a41b90f4f68187bb1f",
            "dslr_SURF_L10.mat": "44d673c68e1d07b837893aa74dba3b986e4a6cc3fd66f0dd357683bdef059216",
            "webcam_SURF_L10.mat": "a6a9c78b4b7181dfbb58bcfd351d4ebd737f171c31247b8884948aa156d3f700",
        },
    ),
    "office_caltech_googlenet": (
        "ZhangJUJU/OfficeCaltechDomainAdaptation",
        "01532fd8d1c7140f4836f6877fac8f80fd0bebfa",
        "features/GoogleNet1024",
        {
            "amazon.mat": "bae9ee6e8f7ca305120dd970f2c90471f4ef8dda4cb2ad2404c38bb26cb56ba9",
            "dslr.mat": "5f7c6211581f846b7b5534429fb62bfb7e490e88aacfc8bee97eb0b0224dbd89",
            "webcam.mat": "57774bbdf97433b5fb5a6333e302f077444c069537138b60ef417f48ee65d296",
        },
    ),
    "usps": (
        "niuers/Learning-From-Data-A-Short-Course",
        "879a698b960e5867f7c2b11f8938fa89c3d21839",
        "data",
        {
            "usps.h5": "734f88c541104a956d88be2c95d03b4a463ffd74ccc2ba9c80841fb98e3fcb36",
        },
    ),
    "usps_mnist": (
        "AngryCarrot/JDA",
        "12167daf32b01a07b85fdfa3db57a42b3be7eefe",
        "data",
        {
            "USPS_vs_MNIST.mat": "77d2df99e2aab8a722c8d4ff7c93a92d8b29d409a065f12e972168d1089e2971",
        },
    ),
    "gas_drift": (
        "miltongneto/Gas-Sensor-Array-Drift",
        "3a524004dbdc2bb0663ad8c1a47a06357bfb3af2",
        "Dataset",
        {
            "batch1.dat": "f346beee8e0c5e31ac5961845b6d96a70dc1ccf799481592fb2f0d96a81952e6",
            "batch2.dat": "07f7e94a9bf4377240f9b230d20c750932fc785d4766b6a4b7fc370a035c825a",
            "batch3.dat": "a4c7a1a6744df32f0ca139c75c3b4dade7cc99f57a7785d28cb0f62577dd2061",
            "batch6.dat": "83348c504105a5aa5264d1209f2a5d7ba7d9c8bcae60290395f201ac4708ff95",
        },
    ),
    "amazon_reviews": (
        "scikit-adaptation/skada-bench",
        "af0537050789583bd4e2697f9a431811b5a46873",
        "data/amazon_review",
        {
            "books_400.mat": "7a53b54f0c0e81e7ee4774d762a927399cede9a802a2409732ba00cc1c23a17a",
            "dvd_400.mat": "13a71d399f9c7ae57064952979c830455057ffd0a8da73f2c9075338d64d98ce",
            "elec_400.mat": "f1dd6e01c1eed956d3abe6493a6bb5efc95e6585b8b9b2d856c0c07e12893a35",
            "kitchen_400.mat": "b1f4e5ddfbd7b37ad2638fccbf83bd8558abf63b3e8d69a9d5bca77b1a49fed5",
        },
    ),
    "coil20": (
        "jundongl/scikit-feature",
        "48cffad4e88ff4b9d2f1c7baffb314d1b3303792",
        "skfeature/data",
        {
            "COIL20.mat": "4595ebdda07f47b0eb014fcfaddc22b452f9aed9c1d9261a0d5bc336c1ee1344",
        },
    ),
    "snareseq": (
        "rsinghlab/SCOT",
        "14649be6e14017dcfe7ba619091b33d1df55f6a9",
        "data/SNARE",
        {
            "SNAREseq_atac_feat.npy": "80d685b6517c100a7fd612846ad38209b64ed9caf095d1630af5a1d7797bd79c",
            "SNAREseq_rna_feat.npy": "a8a2c2bbfc036dea5b350d01dd2180b93bb3b1c0008bed49493080348da96a9b",
            "SNAREseq_rna_types.txt": "3697fe94aee8b0ed2fad49c10c3226b757cedd8046a5cc0b10d0a845ad540a1d",
        },
    ),
    "yale": (
        "yuzhounh/Face-databases",
        "75d3e1df261b9810cc4ce2ef8b80b696658a02d6",
        "faces",
        {
            "Yale.mat": "3cdea04f53fdfb49b95aa9a304c0c7325a7cac4f009bd11639f4e7500ad5d37a",
        },
    ),
}


def locate(folder: str, name: str) -> Path:
    """The path of a data file, downloaded and checked against its hash if it is not there yet.

    Files are kept in the folder that ``MANIPORT_DATA`` names, or else in the user's cache.
    """
    import pooch

    home = Path(os.environ.get("MANIPORT_DATA") or pooch.os_cache("maniport")).expanduser()
    path = home / folder / name
    if path.exists():
        return path
    if folder not in _ORIGINS:
        raise FileNotFoundError(
            f"{path} does not exist, and has no public copy to download. docs/data.md says how "
            "to make it from its source; MANIPORT_DATA names the folder to look in."
        )
    repository, commit, directory, hashes = _ORIGINS[folder]
    url = f"{_HOST}/{repository}/{commit}/{directory}/{name}"
    return Path(pooch.retrieve(url, f"sha256:{hashes[name]}", fname=name, path=path.parent))
