"""Rows as the pages show them."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from maniport._types import Array
from maniport.io._comparisons import RowIndex
from maniport.numerics.rows import dense


@dataclass(frozen=True)
class Views:
    """Each table's shown `columns`. `run` keeps another sitting's pictures out of the cache."""

    index: RowIndex
    columns: list[dict[str, Array]]
    run: str = field(default_factory=lambda: secrets.token_hex(4))

    def picture(self, row: int) -> Path | None:
        owner, place = self.index.layout.locate(row)
        table = self.index.tables[owner]
        return table.path / table.id_of(place) if table.schema.image else None

    def picture_url(self, row: int, size: str) -> str | None:
        return f"/picture/{size}/{row}?{self.run}" if self.picture(row) else None

    def item(self, row: int, size: str = "large") -> dict[str, Any]:
        owner, place = self.index.layout.locate(row)
        table = self.index.tables[owner]
        fields = [[name, column[place] or ""] for name, column in self.columns[owner].items()]
        if not fields and not table.schema.image:
            first = table.X[place : place + 1, :6]
            values = first.row(0) if table.schema.levels else dense(first)[0]
            fields = [[n, _shown(v)] for n, v in zip(table.schema.names, values, strict=False)]
            fields += [["...", f"{table.X.shape[1] - 6:,} more"]] * (table.X.shape[1] > 6)
        return {
            "id": table.id_of(place),
            "dataset": self.index.names[owner],
            "picture": self.picture_url(row, size),
            "fields": fields,
        }

    def point(self, row: int, at: list[float]) -> dict[str, Any]:
        owner, _ = self.index.layout.locate(row)
        return {"at": at, "dataset": owner, "picture": self.picture_url(row, "small")}


def _shown(value: Any) -> str:
    """A category as it is, a number to four digits, and nothing for a blank."""
    if isinstance(value, str):
        return value
    return "" if value is None or value != value else f"{value:.4g}"
