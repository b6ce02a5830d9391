"""The state of a sitting: the open question, the answers so far, and refits in the background."""

import secrets
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import orthogonal_procrustes

from maniport._settings import fresh_generator
from maniport._types import Array
from maniport.align._manifold import ManifoldAligner
from maniport.align._questions import question_keys, random_questions
from maniport.ask._log import Log
from maniport.io._comparisons import TRIPLET_COLUMNS, RowIndex
from maniport.metrics import triplet_margins

Triplet = tuple[int, ...]

#: Suggested questions are those that the model cannot predict, so every fourth one is random and
#: measures it. The page shows the share of the last few of those that it got right.
_CHECK_EVERY, _RECENT_CHECKS = 4, 15
_REFIT_EVERY, _BATCH = 5, 20
_MAP_ROWS = 150


def skipped_path(answers: Path) -> Path:
    """Unanswerable questions have a file of their own, so that none can pass for an answer."""
    return answers.with_name(f"{answers.stem}.skipped.csv")


@dataclass(frozen=True)
class _Step:
    """Something that can be undone."""

    question: Triplet
    answer: Triplet | None
    row: bytes
    predicted: bool | None


class Session:
    """All tabs share one open question. Its token changes with it, so no answer counts twice."""

    def __init__(self, index: RowIndex, path: Path, model: ManifoldAligner) -> None:
        self._sets, self._layout = [table.X for table in index.tables], index.layout
        self._model, self._log = model, Log(path, TRIPLET_COLUMNS, index)
        self._skip_log = Log(skipped_path(path), ("anchor", "left", "right"), index)
        self._steps: list[_Step] = []
        self._asked = {*question_keys(self._log.earlier), *question_keys(self._skip_log.earlier)}
        self._rng = fresh_generator(model.random_state, len(self._asked))
        each = _MAP_ROWS // len(self._sets)
        shown = [self._rng.permutation(n_rows)[:each] for n_rows in self._layout.sizes]
        self._map_rows = self._layout.stack(shown)
        self._question: Triplet | None = None
        self._queue: list[Triplet] = []
        self._random: list[Triplet] = []
        self._embedding: Array | None = None
        self._map: Array | None = None
        self._trouble = ""
        self._lock, self._stale = threading.Lock(), threading.Event()
        self._advance()
        self._stale.set()
        threading.Thread(target=self._refit_forever, daemon=True).start()

    def state(self) -> dict[str, Any]:
        with self._lock:
            checks = [step.predicted for step in self._steps if step.predicted is not None]
            checks = checks[-_RECENT_CHECKS:]
            points = [] if self._map is None else self._map.round(3).tolist()
            return {
                "token": self._token,
                "question": self._question,
                "answered": len(self._answers()),
                "can_undo": bool(self._steps),
                "checks": {"right": sum(checks), "total": len(checks)},
                "map": list(zip(self._map_rows.tolist(), points, strict=False)),
                "trouble": self._trouble,
            }

    def act(self, token: str, action: str, participant: str) -> bool:
        """Answer "left" or "right", "skip" or "undo". False if the page was out of date."""
        with self._lock:
            if token != self._token or not (self._steps if action == "undo" else self._question):
                return False
            if action == "undo":
                self._undo()
            else:
                self._record(action, participant)
            if action == "undo" or len(self._steps) % _REFIT_EVERY == 0:
                self._stale.set()
            return True

    def _record(self, action: str, participant: str) -> None:
        assert self._question is not None
        anchor, left, right = question = self._question
        answer = {"left": question, "right": (anchor, right, left), "skip": None}[action]
        row = (self._log if answer else self._skip_log).append(answer or question, participant)
        predicted = None
        if answer and self._is_check and self._embedding is not None:
            predicted = bool(triplet_margins(self._embedding, np.array([answer]))[0] > 0)
        self._steps.append(_Step(question, answer, row, predicted))
        self._asked.add(_key(question))
        self._advance()

    def _undo(self) -> None:
        step = self._steps[-1]
        (self._log if step.answer else self._skip_log).remove(step.row)
        self._steps.pop()
        self._asked.discard(_key(step.question))
        # The model may have seen the answer by now, so the question can no longer test it.
        self._question, self._is_check, self._token = step.question, False, secrets.token_hex(8)

    def _advance(self) -> None:
        self._queue, self._random = (
            [q for q in own if _key(q) not in self._asked] for own in (self._queue, self._random)
        )
        if not self._random:
            drawn = random_questions(self._layout, _BATCH, self._asked, self._rng)
            self._random = list(map(tuple, drawn.tolist()))
        self._is_check = not self._queue or len(self._steps) % _CHECK_EVERY == 0
        waiting = self._random if self._is_check else self._queue
        self._question = waiting[0] if waiting else None
        if self._question and self._rng.random() < 0.5:
            self._question = (self._question[0], self._question[2], self._question[1])
        self._token = secrets.token_hex(8)

    def _answers(self) -> list[Any]:
        return [*self._log.earlier, *(step.answer for step in self._steps if step.answer)]

    def _refit_forever(self) -> None:
        while self._stale.wait():
            self._stale.clear()
            with self._lock:
                answers, asked = np.array(self._answers()), np.array(list(self._asked))
            if len(answers) < _REFIT_EVERY * len(self._sets):
                continue
            try:
                self._model.fit(self._sets, triplets=answers)
                suggested = self._model.suggest(_BATCH, exclude=asked)
            except ValueError as error:  # random questions go on, and tie in a loose data set
                self._trouble = f"No alignment yet. {error}"
                continue
            embedding = np.concatenate(self._model.embeddings_)
            points = np.pad(embedding[self._map_rows], ((0, 0), (0, 1)))[:, :2]
            if self._map is not None:  # keep the picture from turning at each refit
                points = points @ orthogonal_procrustes(points, self._map)[0]
            with self._lock:
                self._queue = list(map(tuple, suggested.tolist()))
                self._embedding, self._map, self._trouble = embedding, points, ""


def _key(question: Triplet) -> Triplet:
    return question_keys(np.array([question]))[0]
