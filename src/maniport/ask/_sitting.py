"""What every page keeps: the open question, what can be undone, and refits in the background."""

import secrets
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from maniport.ask._journal import Journal
from maniport.ask._views import Views

Question = TypeVar("Question")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Reply:
    """What a page sent: one of the sitting's actions, "skip" or "undo"."""

    action: str
    participant: str
    label: str


@dataclass(frozen=True)
class Step(Generic[Question, Answer]):
    """Something that can be undone, and the row that it added. A skip has no answer."""

    question: Question
    answer: Answer | None
    journal: Journal
    row: bytes


class Sitting(ABC, Generic[Question, Answer]):
    """All tabs share one open question. Its token changes with it, so no answer counts twice.

    Subclasses' methods are called under the lock, except for `_refit`.
    """

    page: ClassVar[str]
    actions: ClassVar[tuple[str, ...]]

    def __init__(self, views: Views) -> None:
        self.views = views
        self._steps: list[Step[Question, Answer]] = []
        self._trouble = ""
        self._lock, self._stale = threading.Lock(), threading.Event()

    def state(self) -> dict[str, Any]:
        """All that the page shows."""
        with self._lock:
            shared = {"token": self._token, "can_undo": bool(self._steps), "trouble": self._trouble}
            return shared | self._shown()

    def act(self, token: str, reply: Reply) -> bool:
        """Save a reply and move on. False if the page was out of date."""
        with self._lock:
            if token != self._token:
                return False
            if reply.action == "undo" and self._steps:
                self._steps[-1].journal.remove(self._steps[-1].row)
                self._forget(step := self._steps.pop())
                self._open(step.question)
                self._stale.set()
            elif reply.action != "undo" and self._question is not None:
                self._steps.append(self._record(self._question, reply))
                self._open(self._next())
                if self._is_due():
                    self._stale.set()
            else:
                return False
            return True

    def _begin(self) -> None:
        self._open(self._next())
        threading.Thread(target=self._refit_forever, daemon=True).start()

    def _open(self, question: Question | None) -> None:
        self._question, self._token = question, secrets.token_hex(8)

    def _refit_forever(self) -> None:
        while self._stale.wait():
            self._stale.clear()
            try:
                self._refit()
                self._trouble = ""
            except ValueError as error:  # the questions go on, and their answers may mend it
                self._trouble = f"The answers so far could not be fitted. {error}"

    @abstractmethod
    def _shown(self) -> dict[str, Any]:
        """The page's own part of the state."""

    @abstractmethod
    def _next(self) -> Question | None:
        """The question to ask now, if any is left."""

    @abstractmethod
    def _record(self, question: Question, reply: Reply) -> Step[Question, Answer]:
        """Write the reply to its journal, and only then take note of it."""

    @abstractmethod
    def _forget(self, step: Step[Question, Answer]) -> None:
        """Take back what `_record` noted."""

    @abstractmethod
    def _is_due(self) -> bool:
        """Whether the last step calls for a refit."""

    @abstractmethod
    def _refit(self) -> None:
        """Fit the answers so far, and queue the questions that the model suggests."""
