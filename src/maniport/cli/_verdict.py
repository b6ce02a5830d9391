"""How good an alignment is, in plain words."""

from dataclasses import dataclass
from math import isfinite, nan
from typing import Any

from maniport.align._guess import AGREED
from maniport.cli._console import Summary
from maniport.cli._evidence import Gathered

_WEAK, _GOOD = 0.7, 0.85
_SCORES = {
    "triplets": "It predicts {:.1%} of held-out {answers}, where chance is 50%.",
    "labels": "Held-out rows are nearer to their own class than to another {:.1%} of the time, "
    "where chance is 50%.",
    "pairs": "Held-out rows are nearer to their partner than to a random row {:.1%} of the time, "
    "where chance is 50%.",
    "partners_found": "For {:.1%} of those rows, the partner is the very nearest.",
}
_REGIMES = {
    "smooth": "Each data set was bent smoothly into the embedding.",
    "linear": "The data sets share many dimensions, so they were turned onto one another.",
    "blend": "The embedding blends a smooth fit with a linear one.",
}


@dataclass(frozen=True)
class Verdict:
    """A sentence for each score, what they mean together, and how the result came about."""

    scores: list[str]
    meaning: str
    notes: list[str]
    facts: dict[str, Any]

    def tell(self, summary: Summary) -> None:
        """Add it to the summary."""
        summary.lines += [*self.notes, *self.scores, *([self.meaning] if self.scores else [])]
        summary.facts |= self.facts


def judge(model: Any, gathered: Gathered) -> Verdict:
    """What a fitted aligner's cross-validated scores mean, given where its supervision is from."""
    score = getattr(model, "cv_score_", nan)
    given = getattr(model, "cv_scores_", {"triplets": score})
    scores = {kind: given[kind] for kind in _SCORES if isfinite(given.get(kind, nan))}
    facts: dict[str, Any] = {"cv_score": score, "cv_scores": scores} if isfinite(score) else {}
    notes, answers = [], "comparisons"
    if (checks := gathered.arguments.get("spot_checks")) is not None:
        facts["spot_checks"] = int(checks.sum())
        answers = f"spot checks (the {checks.sum():,} questions that were drawn at random)"
    if (agreement := gathered.agreement) is not None:
        facts["agreement"] = agreement
        notes.append(
            f"Pairs were guessed from the shapes. The restarts' agreement is {agreement:.2f}, "
            "where 1 means that all found the same match."
        )
    if hasattr(model, "regime_"):
        facts["regime"] = model.regime_
        notes.append(_REGIMES[model.regime_])
    lines = [_SCORES[kind].format(own, answers=answers) for kind, own in scores.items()]
    meaning = _meaning(score, scores, gathered)
    return Verdict(lines, meaning, notes, facts | ({"verdict": meaning} if scores else {}))


def _meaning(score: float, scores: dict[str, float], gathered: Gathered) -> str:
    if _are_hard(gathered) and score == scores.get("triplets") and score < _GOOD:
        others = [scores[kind] for kind in ("pairs", "labels") if kind in scores]
        if not others:
            return (
                "That may understate it: `maniport ask` chooses hard questions, and too few of "
                "these are marked as random spot checks. Resume it for 60 answers to add enough."
            )
        score = min(others)
    if score < _WEAK:
        return "That is weak: do not rely on the matches. Check the IDs, or give more answers."
    if gathered.agreement is not None:
        if gathered.agreement < AGREED:
            return (
                "That shows only that it follows the guess, and the shapes match in several ways: "
                "do not rely on the matches. A few real --pairs or --triplets can settle it."
            )
        return (
            "That shows only that it follows the guess, which is stable but can still be wrong. "
            "Check a few matches."
        )
    if gathered.shared_features:
        return (
            "That shows only that it agrees with the pairs found from the shared columns. The "
            "matches are as good as those columns are at telling rows apart."
        )
    if score < _GOOD:
        return "That is fair: trust its broad structure more than single matches."
    if scores.get("partners_found", 1) < 0.5:
        return "That is good, though a match is more often a similar row than the exact partner."
    return "That is good."


def _are_hard(gathered: Gathered) -> bool:
    """Whether the score counts questions that were chosen for being hard."""
    is_from_page = gathered.answers is not None and gathered.answers.is_random is not None
    return is_from_page and "spot_checks" not in gathered.arguments
