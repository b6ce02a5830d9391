"""The pages' web application."""

from functools import lru_cache
from typing import Any

from flask import Flask, Response, abort, render_template, request

from maniport._errors import InputError
from maniport.ask._sitting import Reply, Sitting
from maniport.io._images import thumbnail

_SIDES = {"large": 400, "medium": 160, "small": 64}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(sitting: Sitting[Any, Any], participant: str) -> Flask:
    app = Flask(__name__)
    # The host check stops DNS rebinding, and the origin check stops other pages' posts.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=4096)
    views, png = sitting.views, lru_cache(1000)(thumbnail)

    @app.get("/")
    def page() -> str:
        return render_template(f"{sitting.page}.html", name=sitting.page)

    @app.get("/state")
    def state() -> dict[str, Any]:
        return sitting.state() | {"participant": participant}

    @app.post("/answer")
    def answer() -> tuple[dict[str, Any], int]:
        if request.origin != f"http://{request.host}":
            abort(403)
        body = request.get_json()
        if not isinstance(body, dict) or body.get("action") not in (
            *sitting.actions,
            "skip",
            "undo",
        ):
            abort(400)
        name = " ".join(str(body.get("participant", "")).split())[:100]
        reply = Reply(body["action"], name, str(body.get("label") or ""))
        try:
            taken = sitting.act(str(body.get("token")), reply)
        except (OSError, InputError) as error:
            status = 507 if isinstance(error, OSError) else 422
            return state() | {"trouble": f"That was not saved: {error}"}, status
        return state(), 200 if taken else 409

    @app.get("/picture/<any(large, medium, small):size>/<int:row>")
    def picture(size: str, row: int) -> Response:
        if row >= views.index.layout.n_rows or not (path := views.picture(row)):
            abort(404)
        headers = {"Cache-Control": "private, max-age=86400"}
        return Response(png(path, _SIDES[size]), mimetype="image/png", headers=headers)

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return app
