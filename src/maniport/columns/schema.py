"""A table's features, and what is asked of another table's columns."""

from dataclasses import dataclass, field

from maniport._storable import storable
from maniport.columns.counts import Scale


@storable
@dataclass(frozen=True)
class Schema:
    """How a file was read. Another file that is read `like` it yields the same features."""

    n_features: int
    feature_names: list[str] | None = None
    #: The columns that held the labels and the row IDs.
    label: str | None = None
    id: str | None = None
    #: For pictures, the side in pixels and the mode ("L" or "RGB") that they were brought to.
    image: tuple[int, str] | None = None
    #: The values of each categorical feature, by its position.
    levels: dict[int, list[str]] = field(default_factory=dict)
    #: The features' other names, by the column of ``var`` that gives them.
    aliases: dict[str, list[str]] = field(default_factory=dict)
    #: The cells that were declared to be blanks.
    missing: tuple[str, ...] = ()
    #: Whether expression values are counts or logarithms.
    scale: Scale | None = None
    #: Far, repeated values that were taken as measurements. None if none were looked for.
    codes: list[float] | None = None

    @property
    def names(self) -> list[str]:
        """The features' names, or else their numbers from 1."""
        return self.feature_names or [str(j + 1) for j in range(self.n_features)]


@dataclass(frozen=True)
class Choices:
    """What the user says about columns, and the source whose roles they follow."""

    label: str | None = None
    id: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    like: Schema | None = None
