"""Checks on settings, and the generators that seeds stand for."""

import math
from collections.abc import Collection, Hashable
from numbers import Integral, Real
from typing import Any

import numpy as np

from maniport._errors import InputError
from maniport._types import Seed


def check_number(
    name: str,
    value: Any,
    low: float,
    high: float = math.inf,
    *,
    integer: bool = True,
    above: bool = False,
    also: tuple[str | None, ...] = (),
) -> None:
    """Refuse a setting that is not a number from `low` (or `above` it) to `high`, or in `also`."""
    if isinstance(value, str | None) and value in also:
        return
    is_number = isinstance(value, Integral if integer else Real) and not isinstance(value, bool)
    in_range = is_number and math.isfinite(value) and low <= value <= high
    if not in_range or (above and value == low):
        kind = "an integer" if integer else "a number"
        span = f"above {low}" if above else f"of at least {low}"
        span += f" and at most {high}" if high < math.inf else ""
        others = "".join(f", or {other!r}" for other in also)
        raise InputError(f"{name} must be {kind} {span}{others}; got {value!r}.")


def check_choice(name: str, value: Any, allowed: Collection[Any]) -> Any:
    """Refuse a setting that is not one of `allowed`."""
    if not isinstance(value, Hashable) or value not in allowed:
        raise InputError(f"{name} must be one of {list(allowed)}; got {value!r}.")
    return value


def generator(random_state: Seed) -> np.random.Generator:
    """A NumPy generator from any of the seeds that scikit-learn users pass."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if not isinstance(random_state, np.random.Generator):
        check_number("random_state", random_state, 0, also=(None,))
    return np.random.default_rng(random_state)


def fresh_generator(random_state: Seed, n_asked: int) -> np.random.Generator:
    """A generator that is new for each count, so that one seed does not repeat its questions."""
    return np.random.default_rng([int(generator(random_state).integers(2**31)), n_asked])
