"""The arguments and options that several commands share, and the names that options take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class AdaptMethod(StrEnum):
    ADAPTIVE = "adaptive"
    TRANSPORT = "transport"
    GFK = "gfk"
    SGF = "sgf"
    KSVD = "ksvd"
    INTERPOLATION = "interpolation"


class Explanation(StrEnum):
    AUTO = "auto"
    NONE = "none"
    PROPORTIONS = "proportions"
    FEATURES = "features"
    BOTH = "both"


class AlignMethod(StrEnum):
    MANIFOLD = "manifold"
    SDMA = "sdma"
    LAPLACIAN = "laplacian"


Label = Annotated[str | None, Option(metavar="COLUMN", help="The column of class labels.")]
Labels = Annotated[
    list[str] | None,
    Option(
        metavar="FILE", help="Labels for data with no label column: once for each input, in order."
    ),
]
Id = Annotated[str | None, Option("--id", metavar="COLUMN", help="The column of row IDs.")]
Ignore = Annotated[
    list[str] | None,
    Option(metavar="COLUMN...", help="Columns to leave out. 'Plate*' is a pattern."),
]
Keep = Annotated[
    list[str] | None,
    Option(metavar="COLUMN...", help="Columns or rows to use that would be left out."),
]
Missing = Annotated[
    list[str] | None,
    Option(metavar="CODE", help="What stands for a blank, as -9999 may. Repeat for more."),
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Of text files, such as shift-jis.")]
Delimiter = Annotated[
    str | None, Option(metavar="CHAR", help="Between cells: a character, tab or space.")
]
Transpose = Annotated[bool, Option("--transpose", help="The samples are columns, not rows.")]
Header = Annotated[
    bool | None,
    Option(
        "--header/--no-header",
        help="Whether the first row names the columns. Usually plain to see.",
    ),
]
Save = Annotated[Path | None, Option(metavar="MODEL", help="Save the model, for `maniport apply`.")]
Report = Annotated[
    Path | None, Option(metavar="HTML", help="Write a page that explains the result.")
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]
Datasets = Annotated[
    list[str], Argument(metavar="DATASET...", help="Files or picture folders. NAME=PATH names one.")
]
Metric = Annotated[
    str,
    Option(
        help="Distance within a data set: euclidean, standardized, cosine, correlation, "
        "manhattan, jaccard or braycurtis. With precomputed, each is a square table of distances."
    ),
]
Device = Annotated[
    str | None, Option(metavar="NAME", help="Predict with PyTorch there, as in cuda.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Read Parquet and compute on this Dask cluster.")
]
Domains = Annotated[
    list[str],
    Argument(metavar="SOURCE... TARGET", help="Labelled data, then the data to classify."),
]
Known = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="IDs and labels of some target rows, to learn from."),
]
Shift = Annotated[
    Explanation,
    Option(
        help="What changed, if you know: nothing, the classes' proportions, the features' "
        "units or style, or both."
    ),
]
Answers = Annotated[Path, Option(metavar="CSV", help="Where answers are kept. A restart resumes.")]
Show = Annotated[
    list[str] | None, Option(metavar="COLUMN...", help="For tables: the columns to show.")
]
Participant = Annotated[str, Option(metavar="NAME", help="Saved with each answer.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")]
Browser = Annotated[bool, Option(help="Open the page.")]
