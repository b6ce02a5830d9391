"""The one step that matches features across inputs. The source decides, and the others follow."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import scipy.sparse as sp

from maniport._arrays import is_lazy
from maniport._errors import InputError
from maniport._types import Array
from maniport.columns.codes import find_codes
from maniport.columns.counts import Scale, as_logarithms, scale_of
from maniport.columns.matching import grid_positions, match_names, take_columns
from maniport.columns.names import listing, positions, selected
from maniport.io._table import Schema, Table

#: Blanks that may stand in for absent features in a sparse matrix, beyond its own values.
_MOST_BLANKS = 1 << 26
#: With fewer features, counts cannot be told from other whole numbers.
_FEWEST_GENES = 10


def share_features(tables: list[Table], keep: tuple[str, ...] = ()) -> list[Table]:
    """The tables with only the features that all have, on one scale and in the first's order."""
    tables = [examined(table, keep) for table in tables]
    scales = [table.schema.scale for table in tables if table.schema.scale]
    goal = max(scales, key=lambda s: (bool(s.base), s.kind != "counts"), default=None)
    tables = [_on_scale(table, goal, "another input") for table in tables]
    source, like = tables[0], tables[0].schema
    common = sorted(set.intersection(*(set(t.schema.codes or ()) for t in tables)))
    found = [(np.arange(like.n_features), source), *(_locate(t, like) for t in tables[1:])]
    reasons = {
        j: f"not in {table.path.name}"
        for places, table in found
        for j in np.flatnonzero(places < 0)
    }
    for (places, table), (j, levels) in product(found[1:], like.levels.items()):
        own = table.schema.levels.get(places[j], [])
        if j not in reasons and set(positions(levels, own)) <= {None}:
            reasons[j] = f"text with other values in {table.path.name}"
    if not (kept := [j for j in range(like.n_features) if j not in reasons]):
        raise InputError(f"No feature of {source.path} is in all of the other inputs.")
    schema, shared = replace(_subset(like, kept), codes=common), []
    for places, table in found:
        named = {int(places[j]): why for j, why in reasons.items()}
        shared.append(_selected(table, places[kept], schema, named))
        _refuse_codes(shared[-1], common, keep)
    if reasons:
        note = f"The inputs share {len(kept):,} of its {like.n_features:,} features, and only those are used."
        shared[0] = replace(shared[0], notes=[*shared[0].notes, note])
    return shared


def follower(first: Table, like: Schema, keep: tuple[str, ...]) -> Callable[[Table], Table]:
    """What gives each batch of a file, `first` among them, the source's features."""
    own = _scale(first) if like.scale else None
    places, noted = _locate(first, like)
    notes = noted.notes
    if absent := [like.names[j] for j in np.flatnonzero(places < 0)]:
        notes = [
            *notes,
            f"It lacks {len(absent):,} of the {like.n_features:,} features, which are taken as blanks: {listing(absent)}.",
        ]

    def follow(table: Table) -> Table:
        if sp.issparse(table.X) and len(absent) * table.X.shape[0] > _MOST_BLANKS + table.X.nnz:
            raise InputError(
                f"{table.path} lacks {len(absent):,} features, too many to fill with blanks. "
                "Use adapt_anndata or the command, which leave them out of every input."
            )
        table = replace(table, notes=notes, schema=replace(table.schema, scale=own))
        table = _selected(_on_scale(table, like.scale, "the source"), places, like, {})
        if like.codes is not None:
            _refuse_codes(table, like.codes, keep)
        return table

    return follow


def examined(table: Table, keep: tuple[str, ...] = ()) -> Table:
    """With its scale and its far, repeated values in the schema, for others to be compared with."""
    codes = None if is_lazy(table.X) else sorted(set(_codes(table, keep).values()))
    return replace(table, schema=replace(table.schema, scale=_scale(table), codes=codes))


def without(table: Table, reasons: dict[int, str]) -> Table:
    """A table less some features, by their positions."""
    kept = [j for j in range(table.schema.n_features) if j not in reasons]
    if not kept:
        raise InputError(f"{table.path} has no feature left: {'; '.join(set(reasons.values()))}.")
    return (
        _selected(table, np.array(kept), _subset(table.schema, kept), reasons) if reasons else table
    )


def _locate(table: Table, like: Schema) -> tuple[Array, Table]:
    """Where each of the source's features is in the table, or -1, and the table with any note."""
    own, note = table.schema, None
    if own.feature_names is None or like.feature_names is None:
        return _by_position(table, like), table
    places = match_names(str(table.path), own.names, like.names)
    fewest = min(own.n_features, like.n_features)
    ways = product({"": own.names, **own.aliases}.items(), {"": like.names, **like.aliases}.items())
    for (mine, names), (theirs, wanted) in ways if (places >= 0).sum() < 0.9 * fewest else ():
        if len(set(names) & set(wanted)) > (places >= 0).sum():
            places = match_names(str(table.path), names, wanted)
            note = f"Its genes were matched through the column {mine or theirs!r} of var."
    grid = grid_positions(own.names, like.names) if (places < 0).any() else None
    if grid is not None and not own.levels and (grid >= 0).sum() > (places >= 0).sum():
        places = grid
        note = "Its columns lie on another grid, so they were interpolated to the source's."
    if 2 * (places >= 0).sum() < fewest:
        absent = [name for name, place in zip(like.names, places, strict=True) if place < 0]
        raise InputError(
            f"{table.path} lacks the feature columns {listing(absent)}, and has {listing(own.names, 4)}. "
            "At least half must be shared. If its samples are columns, give --transpose."
        )
    return places, replace(table, notes=[*table.notes, note]) if note else table


def _by_position(table: Table, like: Schema) -> Array:
    """Numbers in turn, and categories too if both have as many."""
    places, schemas = np.full(like.n_features, -1), (table.schema, like)
    mine, theirs = (
        np.setdiff1d(np.arange(s.n_features), list(s.levels)).astype(int) for s in schemas
    )
    if len(mine) != len(theirs):
        advice = " If its samples are columns, give --transpose." * (
            table.X.shape[0] == len(theirs)
        )
        raise InputError(
            f"{table.path} has {len(mine)} features, where {len(theirs)} are needed.{advice}"
        )
    places[theirs] = mine
    if len(table.schema.levels) == len(like.levels):
        places[list(like.levels)] = list(table.schema.levels)
    return places


def _subset(schema: Schema, kept: list[int]) -> Schema:
    return replace(
        schema,
        n_features=len(kept),
        feature_names=schema.feature_names and [schema.feature_names[j] for j in kept],
        levels={k: schema.levels[j] for k, j in enumerate(kept) if j in schema.levels},
        aliases={key: [names[j] for j in kept] for key, names in schema.aliases.items()},
    )


def _selected(table: Table, places: Array, like: Schema, reasons: dict[int, str]) -> Table:
    """The table's features at `places`, under the names in `like`. The rest are listed."""
    X, names, others = table.X, table.schema.names, dict(table.others)
    used = {*np.floor(places).tolist(), *np.ceil(places).tolist()}
    unused = [j for j in range(len(names)) if j not in used]
    left_out = [(names[j], reasons.get(j, "not a feature of the source")) for j in unused]
    others |= {names[j]: X[:, j] for j in unused if j in table.schema.levels}
    if like.levels or table.schema.levels:
        columns = (
            X.get_columns()
            if table.schema.levels
            else pl.DataFrame(_in_memory(table), orient="row").get_columns()
        )
        blank = pl.Series(np.full(X.shape[0], np.nan))
        taken = [blank if place < 0 else columns[int(place)] for place in places]
        for j, levels in like.levels.items():
            text = (
                taken[j].cast(pl.String) if places[j] >= 0 else blank.fill_nan(None).cast(pl.String)
            )
            own = text.drop_nulls().unique().to_list()
            spelt = [
                value if i is None else levels[i]
                for value, i in zip(own, positions(levels, own), strict=True)
            ]
            taken[j] = (
                text.replace(own, spelt).cast(pl.Categorical) if own else text.cast(pl.Categorical)
            )
        X = pl.DataFrame(dict(zip(like.names, taken, strict=True)))
        X = X if like.levels else X.to_numpy()
    else:
        X = take_columns(X, places)
    own_names = like.feature_names or (
        table.schema.feature_names and [names[int(p)] for p in places] if not like.levels else None
    )
    schema = replace(
        like,
        feature_names=own_names,
        label=table.schema.label,
        id=table.schema.id,
        image=table.schema.image,
    )
    return replace(table, X=X, schema=schema, left_out=table.left_out + left_out, others=others)


def _in_memory(table: Table) -> Array:
    if not isinstance(table.X, np.ndarray):
        raise InputError(f"{table.path} cannot give the categories that the source has.")
    return table.X


def _scale(table: Table) -> Scale | None:
    schema = table.schema
    if (
        schema.scale
        or schema.image
        or schema.levels
        or schema.n_features < _FEWEST_GENES
        or is_lazy(table.X)
    ):
        return schema.scale
    return scale_of(table.X, are_genes=False)


def _on_scale(table: Table, goal: Scale | None, owner: str) -> Table:
    """Counts become the logarithms that another input holds, if those can be reproduced."""
    own = table.schema.scale
    kinds = {scale.kind for scale in (own, goal) if scale}
    if not (own and goal) or "counts" not in kinds or kinds <= {"counts", "other values"}:
        return table
    if not goal.base:
        raise InputError(
            f"{table.path} holds {own.kind}, but {owner} holds {goal.kind}. Give both on one "
            "scale, such as their layers of counts: FILE:counts, or FILE:raw."
        )
    scaled = f"scaled to {goal.total:,.0f} a row and " if goal.total else ""
    note = f"Its counts were {scaled}turned into logarithms, as in {owner}."
    schema = replace(table.schema, scale=goal)
    return replace(table, X=as_logarithms(table.X, goal), schema=schema, notes=[*table.notes, note])


def _codes(table: Table, keep: tuple[str, ...]) -> dict[str, float]:
    """Far, repeated values, by their columns."""
    X, names = table.X, table.schema.names
    if table.schema.levels:
        X = X.drop(pl.selectors.categorical())
        X, names = X.to_numpy(), X.columns
    if table.schema.image or not isinstance(X, np.ndarray) or not X.size:
        return {}
    kept = selected(names, keep)
    return {names[j]: code for j, code in find_codes(X).items() if j not in kept}


def _refuse_codes(table: Table, allowed: list[float], keep: tuple[str, ...]) -> None:
    for name, code in _codes(table, keep).items():
        if code not in allowed:
            raise InputError(
                f"{table.path}, column {name!r}: {code:.15g} repeats, far from all other values, "
                f'and in this input only. If it means "no data", give --missing={code:.15g}; if '
                f"it was measured, give --keep {name!r}."
            )
