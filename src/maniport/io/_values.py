"""Whether inputs' values can be compared: counts against logarithms, and codes for "no data"."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars.selectors as cs

from maniport._arrays import is_lazy
from maniport._errors import InputError
from maniport.columns.codes import find_codes
from maniport.columns.counts import Scale, as_logarithms, scale_of
from maniport.columns.names import selected
from maniport.io._table import Table

#: With fewer features, counts cannot be told from other whole numbers.
_FEWEST_GENES = 10


def scale_in(table: Table) -> Scale | None:
    """What the values are, if they may be those of genes."""
    schema = table.schema
    may_be_genes = schema.n_features >= _FEWEST_GENES and not (schema.image or schema.levels)
    if schema.scale or not may_be_genes or is_lazy(table.X):
        return schema.scale
    return scale_of(table.X, are_genes=False)


def on_scale(table: Table, own: Scale | None, goal: Scale | None, owner: str) -> Table:
    """Counts become the logarithms that `owner` holds, if those can be reproduced."""
    if not (own and goal):
        return table
    if (kinds := {own.kind, goal.kind}) == {"logarithms", "centred values"}:
        note = f"It holds {own.kind}, but {owner} holds {goal.kind}. One scale would be safer."
        return replace(table, notes=[*table.notes, note])
    if "counts" not in kinds or kinds <= {"counts", "other values"}:
        return table
    if not goal.base:
        raise InputError(
            f"{table.path} holds {own.kind}, but {owner} holds {goal.kind}. Give both on one "
            "scale, such as their counts: name the layer, as in FILE:counts, FILE:raw or use_rep."
        )
    scaled = f"scaled to {goal.total:,.0f} a row and " if goal.total else ""
    note = f"Its counts were {scaled}turned into logarithms, as in {owner}."
    return replace(table, X=as_logarithms(table.X, goal), notes=[*table.notes, note])


def codes_in(table: Table) -> dict[str, float]:
    """Far, repeated values among dense numbers, by their columns."""
    X, names = table.X, table.schema.names
    if table.schema.levels:
        X = X.drop(cs.categorical())
        X, names = X.to_numpy(), X.columns
    if table.schema.image or not isinstance(X, np.ndarray) or not X.size:
        return {}
    return {names[j]: code for j, code in find_codes(X).items()}


def judge_codes(
    table: Table, codes: dict[str, float], allowed: Collection[float], keep: tuple[str, ...]
) -> Table:
    """Refuse a code in a feature, unless the other inputs have it too or it is to be kept."""
    names, unused = list(codes), dict(table.left_out)
    notes: dict[float, str] = {}
    kept = selected(names, keep)
    for name in (name for j, name in enumerate(names) if j not in kept and name not in unused):
        fact = f"{codes[name]:.15g} repeats in the column {name!r}, far from all other values"
        mend = f'If it means "no data", give --missing={codes[name]:.15g}'
        if codes[name] not in allowed:
            raise InputError(f"{table.path}: {fact}. {mend}; if not, give --keep {name!r}.")
        notes.setdefault(codes[name], f"{fact}, as in the other inputs. {mend}.")
    return replace(table, notes=[*table.notes, *list(notes.values())[:3]])
