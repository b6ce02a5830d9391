"""Which names are the same, as people vary them, and names in messages."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase


def composed(text: str) -> str:
    """One spelling of accented letters: macOS and some exports store them in two parts."""
    return unicodedata.normalize("NFC", text)


def plain(name: str) -> str:
    """A name without what people vary freely: case, spaces and underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def positions(names: Sequence[str], wanted: Iterable[str]) -> list[int | None]:
    """Where each wanted name is, spelt exactly or else plainly; None if absent or ambiguous."""
    exact = {name: i for i, name in enumerate(names)}
    loose: dict[str, int | None] = {}
    for i, name in enumerate(map(plain, names)):
        loose[name] = None if name in loose else i
    return [exact[name] if name in exact else loose.get(plain(name)) for name in wanted]


def feature_positions(names: Sequence[str], wanted: Sequence[str]) -> list[int | None]:
    """`positions`, also where R has made one side's names syntactic, or genes' versions differ."""
    found = positions(names, wanted)
    for mine, theirs in (_syntactic, _unversioned), (_unversioned, _syntactic):
        if None in found and (free := sorted(set(range(len(names))).difference(found))):
            more = positions([mine(names[i]) for i in free], map(theirs, wanted))
            found = [
                free[k] if i is None and k is not None else i
                for i, k in zip(found, more, strict=True)
            ]
    return found


def _unversioned(name: str) -> str:
    return name.partition(".")[0] if re.fullmatch(r"ENS[A-Z]+\d{11}\.\d+", name) else name


def _syntactic(name: str) -> str:
    """As R's ``read.csv`` spells it: ``HLA-A`` is ``HLA.A``, and ``7SK`` is ``X7SK``."""
    return re.sub(r"[^\w.]", ".", "X" * name[:1].isdigit() + _unversioned(name))


def position(names: Sequence[str], wanted: str | None) -> int | None:
    """`positions` for one name, if there is one."""
    return positions(names, [wanted])[0] if wanted else None


def selected(names: Sequence[str], patterns: Sequence[str]) -> set[int]:
    """The places of the names that `patterns` spell out, or else match with ``*`` and ``?``."""
    places = positions(names, patterns) if patterns else []
    spelt = {names[i] for i in places if i is not None}
    wild = [_folded(p) for p, i in zip(patterns, places, strict=True) if i is None]
    return {
        i
        for i, name in enumerate(names)
        if name in spelt or any(fnmatchcase(_folded(name), pattern) for pattern in wild)
    }


def _folded(name: str) -> str:
    return name.casefold().replace("_", " ").replace("[", "\0")  # brackets hold units, not sets


def listing(names: Iterable[object], most: int = 8) -> str:
    """Some names for a message, on one line."""
    shown = [repr(str(name)) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")
