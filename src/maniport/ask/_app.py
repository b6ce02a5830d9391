"""The page's web application."""

import secrets
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from flask import Flask, Response, abort, request

from maniport._types import Array
from maniport.ask._session import Session
from maniport.io._comparisons import RowIndex
from maniport.io._images import thumbnail
from maniport.io._table import Table
from maniport.numerics.rows import dense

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


def create_app(session: Session, tables: list[Table], index: RowIndex, look: Look) -> Flask:
    app = Flask(__name__)
    # The host check stops DNS rebinding, and the origin check stops other pages' posts.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=4096)
    run = secrets.token_hex(4)  # keeps another sitting's pictures out of the browser's cache

    def locate(row: int) -> tuple[int, int]:
        owner = int(index.owners[row])
        return owner, row - int(np.searchsorted(index.owners, owner))

    def picture_url(row: int, size: str) -> str | None:
        return f"/picture/{size}/{row}?{run}" if tables[index.owners[row]].schema.image else None

    def item(row: int) -> dict[str, Any]:
        owner, own = locate(row)
        table = tables[owner]
        fields = [[name, column[own] or ""] for name, column in look.columns[owner].items()]
        if not fields and not table.schema.image:
            names = table.schema.feature_names or range(1, 7)
            fields = [
                [str(n), f"{v:.4g}"]
                for n, v in zip(names, dense(table.X[own : own + 1, :6])[0], strict=False)
            ]
        return {
            "id": index.ids[row],
            "dataset": index.names[owner],
            "picture": picture_url(row, "large"),
            "fields": fields,
        }

    def state() -> dict[str, Any]:
        now = session.state()
        now["question"] = now["question"] and list(map(item, now["question"]))
        now["map"] = [
            {"at": at, "dataset": int(index.owners[row]), "picture": picture_url(row, "small")}
            for row, at in now["map"]
        ]
        return now | {
            "wording": look.question,
            "participant": look.participant,
            "datasets": index.names,
        }

    @lru_cache(1000)
    def png(size: str, row: int) -> bytes:
        return thumbnail(
            tables[index.owners[row]].path / index.ids[row], 400 if size == "large" else 64
        )

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/state")
    def get_state() -> dict[str, Any]:
        return state()

    @app.post("/answer")
    def answer() -> tuple[dict[str, Any], int]:
        if request.origin != f"http://{request.host}":
            abort(403)
        body = request.get_json()
        if not isinstance(body, dict) or body.get("action") not in (
            "left",
            "right",
            "skip",
            "undo",
        ):
            abort(400)
        participant = " ".join(str(body.get("participant", "")).split())[:100]
        try:
            taken = session.act(str(body.get("token")), body["action"], participant)
        except OSError as error:
            return state() | {"trouble": f"That was not saved: {error}"}, 507
        return state(), 200 if taken else 409

    @app.get("/picture/<any(large, small):size>/<int:row>")
    def picture(size: str, row: int) -> Response:
        if row >= len(index.ids) or not picture_url(row, size):
            abort(404)
        return Response(
            png(size, row),
            mimetype="image/png",
            headers={"Cache-Control": "private, max-age=86400"},
        )

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return app
