"""Numbers that stand for "no data", such as -9999."""

import re

import numpy as np

from maniport._types import Array

#: What people and instruments choose: a digit repeated, or the end of an integer type's range.
_CUSTOMARY = re.compile(r"-?(9{2,}(\.9+|\.25)?|8{3,}|7{3,}|3276[78]|65535|214748364[78])").fullmatch
#: Surveys use several at once, such as -999 and -998, and one must not hide another.
_SERIES = [-99, -98, -97, *(s * n for s in (1, -1) for n in (777, 888, 997, 998, 999, 9998, 9999))]
#: A code lies beyond the other values by this many times their range: a customary one, any other.
_CUSTOMARY_GAP, _GAP = 2, 10
#: Among fewer different values, such as counts of a rare gene, a gap means little.
_FEWEST_VALUES = 8
#: Numbers that are examined at a time.
_BLOCK = 1 << 22


def find_codes(X: Array) -> dict[int, float]:
    """For each column that has one, a value that repeats and lies far from all the others."""
    codes, step = {}, 1 + _BLOCK // len(X)
    for start in range(0, X.shape[1], step):
        block = np.asarray(X[:, start : start + step])
        for extreme in np.fmin.reduce(block), np.fmax.reduce(block):
            rest = np.where(is_extreme := block == extreme, np.nan, block)
            counts = is_extreme.sum(axis=0)
            for j in np.flatnonzero(np.isin(extreme, _SERIES)):
                is_fellow = np.isin(rest[:, j], _SERIES)
                rest[is_fellow, j], counts[j] = np.nan, counts[j] + is_fellow.sum()
            low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
            gaps = np.maximum(low - extreme, extreme - high) / np.where(
                high > low, high - low, np.nan
            )
            flipped = (extreme <= -99) & ~(low < 0)
            for j in np.flatnonzero((counts > 1) & ((gaps > _CUSTOMARY_GAP) | flipped)):
                code = float(str(extreme[j]))  # float32's -99.9 is not float64's
                varied = len(np.unique(rest[:, j])) > _FEWEST_VALUES
                if _CUSTOMARY(f"{code:.15g}"):
                    is_code = varied or code < 0 or gaps[j] > _GAP
                else:
                    is_code = varied and gaps[j] > _GAP and counts[j] > 2
                if is_code:
                    codes[start + int(j)] = code
    return codes
