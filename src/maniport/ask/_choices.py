"""The classes as the page offers them, each with a key and some examples."""

import string
from collections import defaultdict
from typing import Any

import numpy as np

from maniport.ask._views import Views

#: U undoes, and N starts a new name.
_LETTERS = [letter for letter in string.ascii_lowercase if letter not in "un"]
_DIGITS = list("1234567890")
_LIKELY_CLASSES, _EXAMPLES = 4, 3


class Choices:
    """The last of the `views`' tables is the target, and the others are labelled."""

    def __init__(self, views: Views, rng: np.random.Generator) -> None:
        self._views, sources = views, views.index.tables[:-1]
        labels = np.concatenate([table.labels for table in sources if table.labels is not None])
        self._target_start, order = len(labels), rng.permutation(len(labels))
        self._examples: dict[str, list[int]] = defaultdict(list)
        for row, label in zip(order.tolist(), labels[order], strict=True):
            if len(own := self._examples[label]) < _EXAMPLES:
                own.append(row)
        self._classes = sorted(self._examples, key=lambda name: name.rjust(20 * name.isdigit()))

    def names(self, known: dict[int, str]) -> list[str]:
        """The sources' classes, then those that only the `known` target rows have."""
        return list(dict.fromkeys([*self._classes, *known.values()]))

    def offer(self, chances: dict[str, float], known: dict[int, str]) -> list[dict[str, Any]]:
        """Every class in its usual place. Only the likely ones have examples, and none a figure.

        A person who saw the model's favourite would tend to confirm it.
        """
        names = self.names(known)
        # A class that is too new to have a chance is shown, since nothing else describes it.
        likely = sorted(names, key=lambda name: -chances.get(name, 1))[:_LIKELY_CLASSES]
        keys = _keys(self._classes, names)

        def examples(name: str) -> list[dict[str, Any]]:
            own = [self._target_start + row for row, label in known.items() if label == name]
            rows = [*self._examples.get(name, [])[: _EXAMPLES - bool(own)], *own[::-1]]
            return [self._views.item(row, "medium") for row in rows[:_EXAMPLES]]

        return [
            {"name": n, "key": keys.get(n), "examples": examples(n) if n in likely else []}
            for n in names
        ]


def _keys(classes: list[str], names: list[str]) -> dict[str, str]:
    """A class of one character has that key. A new name moves none of the earlier keys."""
    # Among numbered classes, a digit that chose another number would mislead.
    free = _LETTERS + _DIGITS * (not any(map(str.isdigit, classes)))
    free.sort(key=str.isalpha)
    own = [name for name in classes if name.lower() in (*_LETTERS, *_DIGITS)]
    by_key = {name.lower(): name for name in own}
    rest = [name for name in names if name not in by_key.values()]
    by_key |= zip([key for key in free if key not in by_key], rest, strict=False)
    return {name: key for key, name in by_key.items()}
