"""The page's web application."""

import secrets
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request

from maniport._errors import InputError
from maniport._types import Array
from maniport.ask._session import Session
from maniport.io._comparisons import RowIndex
from maniport.io._images import thumbnail
from maniport.numerics.rows import dense

_ACTIONS = ("left", "right", "skip", "undo")
_SIDES = {"large": 400, "small": 64}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Look:
    """The question's wording, the participant's name, and each table's shown columns."""

    question: str
    participant: str
    columns: list[dict[str, Array]]


@dataclass(frozen=True)
class _Views:
    """Rows as the page shows them. `run` keeps another sitting's pictures out of its cache."""

    index: RowIndex
    look: Look
    run: str

    def picture(self, row: int) -> Path | None:
        owner, place = self.index.layout.locate(row)
        table = self.index.tables[owner]
        return table.path / table.id_of(place) if table.schema.image else None

    def picture_url(self, row: int, size: str) -> str | None:
        return f"/picture/{size}/{row}?{self.run}" if self.picture(row) else None

    def item(self, row: int) -> dict[str, Any]:
        owner, place = self.index.layout.locate(row)
        table = self.index.tables[owner]
        fields = [[name, column[place] or ""] for name, column in self.look.columns[owner].items()]
        if not fields and not table.schema.image:
            first = table.X[place : place + 1, :6]
            values = first.row(0) if table.schema.levels else dense(first)[0]
            fields = [[n, _shown(v)] for n, v in zip(table.schema.names, values, strict=False)]
            fields += [["...", f"{table.X.shape[1] - 6:,} more"]] * (table.X.shape[1] > 6)
        return {
            "id": table.id_of(place),
            "dataset": self.index.names[owner],
            "picture": self.picture_url(row, "large"),
            "fields": fields,
        }

    def point(self, row: int, at: list[float]) -> dict[str, Any]:
        owner, _ = self.index.layout.locate(row)
        return {"at": at, "dataset": owner, "picture": self.picture_url(row, "small")}

    def state(self, now: dict[str, Any]) -> dict[str, Any]:
        return now | {
            "question": now["question"] and list(map(self.item, now["question"])),
            "map": [self.point(row, at) for row, at in now["map"]],
            "wording": self.look.question,
            "participant": self.look.participant,
            "datasets": self.index.names,
        }


def _shown(value: Any) -> str:
    """A category as it is, a number to four digits, and nothing for a blank."""
    if isinstance(value, str):
        return value
    return "" if value is None or value != value else f"{value:.4g}"


def create_app(session: Session, index: RowIndex, look: Look) -> Flask:
    app = Flask(__name__)
    # The host check stops DNS rebinding, and the origin check stops other pages' posts.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=4096)
    views, png = _Views(index, look, secrets.token_hex(4)), lru_cache(1000)(thumbnail)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/state")
    def state() -> dict[str, Any]:
        return views.state(session.state())

    @app.post("/answer")
    def answer() -> tuple[dict[str, Any], int]:
        if request.origin != f"http://{request.host}":
            abort(403)
        body = request.get_json()
        if not isinstance(body, dict) or body.get("action") not in _ACTIONS:
            abort(400)
        participant = " ".join(str(body.get("participant", "")).split())[:100]
        try:
            taken = session.act(str(body.get("token")), body["action"], participant)
        except (OSError, InputError) as error:
            return state() | {"trouble": f"That was not saved: {error}"}, 507
        return state(), 200 if taken else 409

    @app.get("/picture/<any(large, small):size>/<int:row>")
    def picture(size: str, row: int) -> Response:
        if row >= index.layout.n_rows or not (path := views.picture(row)):
            abort(404)
        headers = {"Cache-Control": "private, max-age=86400"}
        return Response(png(path, _SIDES[size]), mimetype="image/png", headers=headers)

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return app
