"""The one step that matches features across inputs. The source decides, and the others follow."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import scipy.sparse as sp

from maniport._errors import InputError
from maniport._types import Array
from maniport.columns.cells import text_of
from maniport.columns.counts import Scale
from maniport.columns.matching import match_names, on_grid, take_columns
from maniport.columns.names import listing, positions
from maniport.columns.schema import Schema
from maniport.io._table import Table
from maniport.io._values import codes_in, judge_codes, on_scale, scale_in

#: Blanks that may stand in for absent features in a sparse matrix, beyond its own values.
_MOST_BLANKS = 1 << 26


def share_features(tables: list[Table], keep: tuple[str, ...] = ()) -> list[Table]:
    """The tables with only the features that all have, on one scale and in the first's order."""
    like = tables[0].schema
    located = [_locate(table, like) for table in tables]
    reasons = _unshared(located, like)
    if not (kept := [j for j in range(like.n_features) if j not in reasons]):
        raise InputError(f"No feature of {tables[0].path} is in all of the other inputs.")
    scales, codes = [_scale(*own) for own in located], list(map(codes_in, tables))
    goal = max(filter(None, scales), key=lambda s: (bool(s.base), s.kind != "counts"), default=None)
    found = [set(own.values()) for own in codes]
    schema, shared = replace(_subset(like, kept), scale=goal, codes=sorted(set.union(*found))), []
    for (places, table), scale, own in zip(located, scales, codes, strict=True):
        table = _selected(table, places[kept], schema, {places[j]: r for j, r in reasons.items()})
        table = on_scale(table, scale, goal, "another input")
        shared.append(judge_codes(table, own, set.intersection(*found), keep))
    if reasons:
        note = f"{len(reasons):,} of its {like.n_features:,} features are not shared, so go unused."
        shared[0] = replace(shared[0], notes=[*shared[0].notes, note])
    return shared


def follower(first: Table, like: Schema, keep: tuple[str, ...]) -> Callable[[Table], Table]:
    """What gives each batch of a file, `first` among them, the source's features."""
    places, located = _locate(first, like)
    scale = like.scale and _scale(places, first)
    absent = [like.names[j] for j in np.flatnonzero(places < 0)]
    lack = f"It lacks {len(absent):,} of the {like.n_features:,} features"
    notes = located.notes + [f"{lack}, which are taken as blanks: {listing(absent)}."] * any(absent)
    for j in _unshared([(places, first)], like):
        if places[j] >= 0:
            known = listing(like.levels[j], 4)
            notes.append(f"Its column {like.names[j]!r} has none of the source's values, {known}.")

    def follow(table: Table) -> Table:
        if sp.issparse(table.X) and len(absent) * table.X.shape[0] > _MOST_BLANKS + table.X.nnz:
            raise InputError(
                f"{table.path}: {lack}, too many to fill with blanks. Use adapt_anndata or the "
                "command, which leave them out of every input."
            )
        codes = {} if like.codes is None else codes_in(table)
        table = _selected(replace(table, notes=notes), places, like, {})
        table = on_scale(table, scale, like.scale, "the source")
        return judge_codes(table, codes, like.codes or (), keep)

    return follow


def examined(table: Table) -> Schema:
    """The schema with the table's scale and codes, which another's values are compared with."""
    return replace(table.schema, scale=scale_in(table), codes=list(codes_in(table).values()))


def without(table: Table, reasons: dict[int, str]) -> Table:
    """A table less some features, by their positions."""
    if not reasons:
        return table
    if not (kept := [j for j in range(table.schema.n_features) if j not in reasons]):
        names = [f"{table.schema.names[j]} ({reason})" for j, reason in reasons.items()]
        raise InputError(f"{table.path} has no features but {', '.join(names[:8])}.")
    return _selected(table, np.array(kept), _subset(table.schema, kept), reasons)


def _scale(places: Array, table: Table) -> Scale | None:
    """What the values are. Columns beside the genes, such as a donor or a share, may hide it."""
    scale, own = scale_in(table), table.schema
    places = places[(places >= 0) & ~np.isin(places, list(own.levels))]
    is_hidden = not own.scale and (scale is None or scale.kind == "other values")
    if is_hidden and 0 < len(places) < own.n_features:
        return scale_in(_selected(table, places, Schema(len(places)), {}))
    return scale


def _locate(table: Table, like: Schema) -> tuple[Array, Table]:
    """Where each of the source's features is in the table, or -1, and the table with any note."""
    own, notes = table.schema, []
    if own.feature_names is None or like.feature_names is None:
        return _by_position(table, like), table
    places = match_names(str(table.path), own.names, like.names)
    fewest = min(own.n_features, like.n_features)
    ways = product({"": own.names, **own.aliases}.items(), {"": like.names, **like.aliases}.items())
    for (mine, names), (theirs, wanted) in ways:
        if (places >= 0).sum() < min(0.9 * fewest, len(set(names) & set(wanted))):
            places = match_names(str(table.path), names, wanted)
            notes = [f"Its genes were matched through the column {mine or theirs!r} of var."]
    grid = on_grid(own.names, like.names, places) if (places < 0).any() else places
    if (grid >= 0).sum() > (places >= 0).sum():
        places, notes = grid, ["Its columns were interpolated to the source's grid."]
    if 2 * (places >= 0).sum() < fewest:
        absent = [like.names[j] for j in np.flatnonzero(places < 0)]
        raise InputError(
            f"{table.path} lacks the feature columns {listing(absent)}; its own are "
            f"{listing(own.names, 4)}. At least half must be shared. If its samples are columns, "
            "give --transpose."
        )
    return places, replace(table, notes=table.notes + notes)


def _by_position(table: Table, like: Schema) -> Array:
    """Numbers in turn, and categories too if both have as many."""
    own, places = table.schema, np.full(like.n_features, -1)
    mine, theirs = (np.delete(np.arange(s.n_features), list(s.levels)) for s in (own, like))
    if len(mine) != len(theirs):
        advice = " To transpose it, give --transpose." if table.X.shape[0] == len(theirs) else ""
        raise InputError(
            f"{table.path} has {len(mine)} features, where {len(theirs)} are needed.{advice}"
        )
    places[theirs] = mine
    if len(own.levels) == len(like.levels):
        places[list(like.levels)] = list(own.levels)
    return places


def _unshared(located: list[tuple[Array, Table]], like: Schema) -> dict[int, str]:
    """The source's features that some input lacks, or holds as quite other text, and why."""
    reasons = {}
    for places, table in located:
        for j, levels in like.levels.items():
            if set(positions(levels, table.schema.levels.get(places[j], []))) <= {None}:
                reasons[j] = f"text with other values in {table.path.name}"
        reasons |= dict.fromkeys(np.flatnonzero(places < 0).tolist(), f"not in {table.path.name}")
    return reasons


def _subset(schema: Schema, kept: list[int]) -> Schema:
    return replace(
        schema,
        n_features=len(kept),
        feature_names=schema.feature_names and [schema.feature_names[j] for j in kept],
        levels={k: schema.levels[j] for k, j in enumerate(kept) if j in schema.levels},
        aliases={key: [names[j] for j in kept] for key, names in schema.aliases.items()},
    )


def _selected(table: Table, places: Array, like: Schema, reasons: dict[int, str]) -> Table:
    """The table's features at `places`, as `like` describes them. The rest are listed."""
    own, names = table.schema, table.schema.names
    used = {*np.floor(places).tolist(), *np.ceil(places).tolist()}
    unused = [j for j in range(len(names)) if j not in used]
    left_out = [(names[j], reasons.get(j, "not a feature of the source")) for j in unused]
    others = table.others | {names[j]: table.X[:, j] for j in unused if j in own.levels}
    X = _frame(table, places, like) if like.levels or own.levels else take_columns(table.X, places)
    schema = replace(like, label=own.label, id=own.id, image=own.image)
    return replace(table, X=X, schema=schema, left_out=table.left_out + left_out, others=others)


def _frame(table: Table, places: Array, like: Schema) -> pl.DataFrame | Array:
    """The columns at `places`, with categories spelt as in the source. An array if none is one."""
    if not isinstance(table.X, np.ndarray | pl.DataFrame):
        raise InputError(f"{table.path} cannot give the categories that the source has.")
    frame = pl.DataFrame(table.X, orient="row")
    columns, taken = frame.get_columns(), {}
    for j, (name, place) in enumerate(zip(like.names, places.tolist(), strict=True)):
        column = columns[int(place)] if place >= 0 else pl.Series(np.full(len(frame), np.nan))
        if fraction := place % 1:
            column = column * (1 - fraction) + columns[int(place) + 1] * fraction
        if (levels := like.levels.get(j)) is not None:
            values = (text := text_of(column)).drop_nulls().unique().to_list()
            spelt = zip(values, positions(levels, values), strict=True)
            changes = {value: levels[i] for value, i in spelt if i is not None}
            column = (text.replace(changes) if changes else text).cast(pl.Categorical)
        taken[name] = column
    return pl.DataFrame(taken) if like.levels else pl.DataFrame(taken).to_numpy()
