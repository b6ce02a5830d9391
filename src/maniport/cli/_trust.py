"""How far to trust the default classifier's predictions, in plain words."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from maniport._types import Array
from maniport.cli._classes import classes_of
from maniport.cli._console import Summary
from maniport.cli._results import Columns
from maniport.cli._task import Task
from maniport.columns.names import listing
from maniport.io._known import takes_answers
from maniport.io._sources import split_key
from maniport.io._table import Table

_MEANINGS = {
    "none": "the target is like the source",
    "proportions": "the classes' shares changed",
    "features": "the features changed, as in their units, offset or style",
    "both": "both the features and the classes' shares changed",
}
#: For a range that starts at 0, as it does when the model doubts the target as a whole.
_ALL_MAY_BE_NEW = "No row stands out as a new class, but the target as a whole may be new."
#: A result is in doubt if its range is wider than this, or if this share of the rows look new.
_WIDE, _MANY_NEW = 0.15, 0.05
#: An explanation is named from this weight, and stands alone from the second.
_POSSIBLE, _CLEAR = 0.15, 0.75


@dataclass(frozen=True)
class Trust:
    """Sentences for the summary and the report, and their facts. `advice` may be empty."""

    explanation: str
    new: str
    given: list[str]
    advice: str
    commands: list[str]
    new_rows: Array
    facts: dict[str, Any]
    meanings = _MEANINGS

    def tell(self, summary: Summary) -> None:
        """Add what was found."""
        for line in (self.explanation, *self.given, self.new):
            summary.add(line)
        expected, (low, high) = self.facts["expected_accuracy"], self.facts["accuracy_range"]
        line = f"Expected accuracy: {expected:.0%}, and probably between {low:.0%} and {high:.0%}."
        summary.add(line, **self.facts)

    def advise(self, summary: Summary) -> None:
        """Add what to do about any doubt."""
        summary.facts |= {"in_doubt": bool(self.advice), "next_commands": self.commands}
        if self.advice:
            summary.lines += [self.advice, *(f"  {command}" for command in self.commands)]


def assess(
    model: Any,
    result: Columns,
    task: Task,
    tables: list[Table],
    known: dict[int, str],
    output: Path,
) -> Trust:
    """What to say of a `result` that was written to `output`."""
    new, n_rows, (low, high) = new_rows(result), tables[-1].X.shape[0], model.accuracy_range_
    added = sorted(set(known.values()) - set(classes_of(tables[:-1])))
    overruled = [tables[-1].id_of(i) for i, own in known.items() if result["prediction"][i] != own]
    facts = {
        "expected_accuracy": model.expected_accuracy_,
        "accuracy_range": [low, high],
        "explanations": model.explanations_,
        "learners": model.learners_,
        "n_new": len(new),
        "n_known": len(known),
        "new_classes": added,
        "overruled": overruled,
    }
    advice = _advice(high - low > _WIDE, len(new) > _MANY_NEW * n_rows, len(known), n_rows)
    return Trust(
        _explanation(model.explanations_, task.shift),
        _ALL_MAY_BE_NEW if low == 0 and not len(new) else about_new_rows(len(new), n_rows),
        _about_given(len(known), added, overruled),
        advice,
        _commands(task, output) if advice else [],
        new,
        facts,
    )


def new_rows(result: Columns) -> Array:
    """The rows that seem to be of no known class, the strangest first."""
    novelty = result.get("novelty", np.empty(0))
    rows = np.flatnonzero(novelty > 0.5)
    return rows[np.argsort(-novelty[rows], kind="stable")]


def about_new_rows(n_new: int, n_rows: int) -> str:
    if not n_new:
        return "No row looks like a new class."
    return (
        f"Rows that look like a new class, with a novelty above 0.5: {n_new:,} of {n_rows:,}. "
        "Do not rely on their predictions."
    )


def _explanation(weights: dict[str, float], shift: str) -> str:
    if shift != "auto":
        return f"As --shift says, {_MEANINGS[shift]}."
    best, *others = sorted(weights, key=lambda name: -weights[name])
    if weights[best] >= _CLEAR:
        return f"It seems that {_MEANINGS[best]}."
    named = [best, *(name for name in others if weights[name] >= _POSSIBLE or name == others[0])]
    options = "; or ".join(f"{_MEANINGS[name]} (weight {weights[name]:.0%})" for name in named)
    return f"It is unclear what changed: {options}."


def _about_given(n_known: int, added: list[str], overruled: list[str]) -> list[str]:
    lines = [f"Target labels that it learnt from: {n_known:,}."] * bool(n_known)
    if added:
        lines.append(f"Classes that only those labels have: {listing(added)}.")
    if overruled:
        lines.append(f"It predicts another class than was given for {listing(overruled)}.")
    return lines


def _advice(is_wide: bool, has_new: bool, n_known: int, n_rows: int) -> str:
    if not (is_wide or has_new) or n_known == n_rows:
        return ""
    doubt = "The range is wide." if is_wide else "Many rows look new."
    if n_known:
        return f"{doubt} Labelling about ten more rows would help:"
    return f"{doubt} Labelling about ten rows would settle most of the doubt:"


def _commands(task: Task, output: Path) -> list[str]:
    """To label rows, in the file that was begun or else in a new one, and then to use them."""
    if task.known and takes_answers(answers := Path(task.known[-1])):
        task = replace(task, known=task.known[:-1])
    else:
        name = split_key(task.files[-1])[0].resolve().name.partition(".")[0]
        answers = output.with_name(f"{name}_known.csv")
    return [
        task.command("label", "--answers", answers),
        task.command("adapt", "--known", answers, "-o", output),
    ]
