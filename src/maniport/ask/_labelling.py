"""A sitting of ``maniport label``: which class is this target row?"""

from copy import copy
from pathlib import Path
from typing import Any

from maniport._errors import InputError
from maniport._settings import fresh_generator
from maniport.adapt._classifier import AdaptiveClassifier
from maniport.adapt._suggest import MOST_SUGGESTIONS
from maniport.ask._choices import Choices
from maniport.ask._journal import Journal, has_content, skipped_path
from maniport.ask._sitting import Reply, Sitting, Step
from maniport.ask._views import Views
from maniport.io._known import KNOWN_COLUMNS, as_column, class_named, read_ids

#: A batch is varied, so it is used for a few labels before the next replaces it.
_RENEW_EVERY, _BATCH = 5, 20
_LONGEST_NAME = 100


class Labelling(Sitting[int, str]):
    """Questions are rows of the target, which is the last of the `views`' tables.

    The `known` labels include those that the file at `path` holds already.
    """

    page, actions = "label", ("label",)

    def __init__(
        self, views: Views, path: Path, model: AdaptiveClassifier, known: dict[int, str]
    ) -> None:
        super().__init__(views)
        *self._sources, self._target = views.index.tables
        self._model, self._known = model, dict(known)
        self._journal, skips = Journal(path, KNOWN_COLUMNS), skipped_path(path)
        self._skip_journal = Journal(skips, KNOWN_COLUMNS[:1])
        self._skipped = set(read_ids(skips, self._target) if has_content(skips) else ())
        rng = fresh_generator(model.random_state, 0)
        self._choices, self._shuffled = Choices(views, rng), rng.permutation(self._n_rows)
        self._queue: list[int] = []
        self._queued_at = -_RENEW_EVERY
        #: The low, expected and high accuracy, by the number of labels that were fitted.
        self._ranges: dict[int, list[float]] = {}
        for labels in [{}, known] if known else [{}]:
            self._fit(labels)
        self._begin()

    @property
    def _n_rows(self) -> int:
        return self._target.X.shape[0]

    def _open(self, question: int | None) -> None:
        """The choices are fixed with the question, so that no refit moves them under a finger."""
        self._offered = []
        if question is not None:
            (chances,) = self._model.predict_proba(self._target.X[question : question + 1])
            by_class = dict(zip(self._model.classes_, chances, strict=True))
            self._offered = self._choices.offer(by_class, self._known)
        super()._open(question)

    def _shown(self) -> dict[str, Any]:
        start, row = int(self.views.index.layout.bounds[-2]), self._question
        return {
            "question": None if row is None else self.views.item(start + row),
            "classes": self._offered,
            "answered": len(self._known),
            "ranges": [[n_labels, *own] for n_labels, own in sorted(self._ranges.items())],
        }

    def _record(self, question: int, reply: Reply) -> Step[int, str]:
        id_ = self._target.id_of(question)
        if reply.action == "skip":
            row = self._skip_journal.append([id_], reply.participant)
            self._skipped.add(question)
            return Step(question, None, self._skip_journal, row)
        label = self._class_named(reply.label)
        row = self._journal.append([id_, label], reply.participant)
        self._known[question] = label
        return Step(question, label, self._journal, row)

    def _class_named(self, text: str) -> str:
        names = self._choices.names(self._known)
        label = class_named(text, names)
        if label is None:
            raise InputError(f"{text!r} would be read as no label. Choose Can't tell instead.")
        if label not in names and (len(label) > _LONGEST_NAME or not label.isprintable()):
            raise InputError(f"A new name is one line of at most {_LONGEST_NAME} characters.")
        return label

    def _forget(self, step: Step[int, str]) -> None:
        self._skipped.discard(step.question)
        self._known.pop(step.question, None)
        self._ranges.pop(len(self._known) + 1, None)
        self._queued_at = -_RENEW_EVERY

    def _is_open(self, row: int) -> bool:
        return row not in self._known and row not in self._skipped

    def _next(self) -> int | None:
        waiting = (row for rows in (self._queue, self._shuffled) for row in map(int, rows))
        return next(filter(self._is_open, waiting), None)

    def _is_due(self) -> bool:
        return self._steps[-1].answer is not None or len(self._steps) % _RENEW_EVERY == 0

    def _refit(self) -> None:
        with self._lock:
            known = dict(self._known)
        self._fit(known)

    def _fit(self, known: dict[int, str]) -> None:
        """A copy is fitted, so that the page can use the last model meanwhile."""
        model = copy(self._model).fit_domains(
            [table.X for table in self._sources],
            [table.labels for table in self._sources],
            self._target.X,
            as_column(known, self._n_rows),
        )
        wanted = min(_BATCH + len(self._skipped), MOST_SUGGESTIONS)
        suggested = model.suggest(self._target.X, wanted).tolist()
        low, high = model.accuracy_range_
        with self._lock:
            if list(self._known.items())[: len(known)] != list(known.items()):
                return  # one was undone, and the next fit is due already
            self._model, self._ranges[len(known)] = model, [low, model.expected_accuracy_, high]
            is_spent = sum(map(self._is_open, self._queue)) <= _BATCH - _RENEW_EVERY
            if is_spent or len(known) >= self._queued_at + _RENEW_EVERY:
                self._queue, self._queued_at = suggested, len(known)
