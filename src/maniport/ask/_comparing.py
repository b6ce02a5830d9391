"""A sitting of ``maniport ask``: which of two rows is nearer to a third?"""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import orthogonal_procrustes

from maniport._settings import fresh_generator
from maniport._types import Array
from maniport.align._manifold import ManifoldAligner
from maniport.align._questions import question_keys, random_questions
from maniport.ask._journal import skipped_path
from maniport.ask._log import Log
from maniport.ask._sitting import Reply, Sitting, Step
from maniport.ask._views import Views
from maniport.io._comparisons import TRIPLET_COLUMNS, enough_checks
from maniport.metrics import triplet_margins

Triplet = tuple[int, ...]

#: Suggested questions are those that the model cannot predict, so every fourth one is random and
#: measures it. The page shows the share of the last few of those that it got right.
_CHECK_EVERY, _RECENT_CHECKS = 4, 15
_REFIT_EVERY, _BATCH = 5, 20
_MAP_ROWS = 150


class Comparing(Sitting[Triplet, Triplet]):
    """Questions are an anchor and two candidates. In an answer, the closer one comes first."""

    page, actions = "ask", ("left", "right")

    def __init__(self, views: Views, path: Path, model: ManifoldAligner, wording: str) -> None:
        super().__init__(views)
        index, self._model, self._wording = views.index, model, wording
        self._sets, self._layout = [table.X for table in index.tables], index.layout
        self._log = Log(path, TRIPLET_COLUMNS, index)
        self._skip_log = Log(skipped_path(path), ("anchor", "left", "right"), index)
        self._asked = {*question_keys(self._log.earlier), *question_keys(self._skip_log.earlier)}
        self._rng = fresh_generator(model.random_state, len(self._asked))
        each = _MAP_ROWS // len(self._sets)
        shown = [self._rng.permutation(n_rows)[:each] for n_rows in self._layout.sizes]
        self._map_rows = self._layout.stack(shown)
        self._queue: list[Triplet] = []
        self._random: list[Triplet] = []
        #: Whether each question that was put was drawn at random.
        self._is_random: dict[Triplet, bool] = {}
        self._overall: dict[str, float] | None = None
        #: For each spot check, whether the model foresaw its answer.
        self._predicted: dict[Triplet, bool] = {}
        self._embedding: Array | None = None
        self._map: Array | None = None
        self._stale.set()
        self._begin()

    def _shown(self) -> dict[str, Any]:
        checks = list(self._predicted.values())[-_RECENT_CHECKS:]
        points = [] if self._map is None else self._map.round(3).tolist()
        return {
            "question": self._question and list(map(self.views.item, self._question)),
            "answered": len(self._answers()),
            "checks": {"right": sum(checks), "total": len(checks)},
            "overall": self._overall,
            "map": list(map(self.views.point, self._map_rows.tolist(), points)),
            "wording": self._wording,
            "datasets": self.views.index.names,
        }

    def _record(self, question: Triplet, reply: Reply) -> Step[Triplet, Triplet]:
        anchor, left, right = question
        answer = {"left": question, "right": (anchor, right, left), "skip": None}[reply.action]
        log = self._log if answer else self._skip_log
        row = log.append(answer or question, reply.participant, self._is_random[question])
        if answer and self._is_check and self._embedding is not None:
            margin = triplet_margins(self._embedding, np.array([answer]))[0]
            self._predicted[question] = bool(margin > 0)
        self._asked.add(_key(question))
        return Step(question, answer, log.journal, row)

    def _forget(self, step: Step[Triplet, Triplet]) -> None:
        self._asked.discard(_key(step.question))
        self._predicted.pop(step.question, None)
        # The model may have seen the answer by now, so the question can no longer test it.
        self._is_check = False

    def _next(self) -> Triplet | None:
        self._queue, self._random = (
            [q for q in own if _key(q) not in self._asked] for own in (self._queue, self._random)
        )
        if not self._random:
            drawn = random_questions(self._layout, _BATCH, self._asked, self._rng)
            self._random = list(map(tuple, drawn.tolist()))
        self._is_check = not self._queue or len(self._steps) % _CHECK_EVERY == 0
        if not (waiting := self._random if self._is_check else self._queue):
            return None
        anchor, left, right = waiting[0]
        question = (anchor, right, left) if self._rng.random() < 0.5 else (anchor, left, right)
        self._is_random[question] = self._is_check
        return question

    def _is_due(self) -> bool:
        return len(self._steps) % _REFIT_EVERY == 0

    def _answers(self) -> list[Any]:
        return [*self._log.earlier, *(step.answer for step in self._steps if step.answer)]

    def _refit(self) -> None:
        with self._lock:
            answers, asked = np.array(self._answers()), np.array(list(self._asked))
            marks = [self._is_random[step.question] for step in self._steps if step.answer]
        if len(answers) < _REFIT_EVERY * len(self._sets):
            return
        checks = enough_checks(np.r_[self._log.were_random, np.array(marks, bool)])
        score = self._model.fit(self._sets, triplets=answers, spot_checks=checks).cv_score_
        suggested = self._model.suggest(_BATCH, exclude=asked)
        embedding = np.concatenate(self._model.embeddings_)
        points = np.pad(embedding[self._map_rows], ((0, 0), (0, 1)))[:, :2]
        if self._map is not None:  # keep the picture from turning at each refit
            points = points @ orthogonal_procrustes(points, self._map)[0]
        with self._lock:
            self._queue = list(map(tuple, suggested.tolist()))
            self._embedding, self._map, self._overall = embedding, points, None
            if checks is not None and np.isfinite(score):
                self._overall = {"score": score, "total": int(checks.sum())}


def _key(question: Triplet) -> Triplet:
    return question_keys(np.array([question]))[0]
