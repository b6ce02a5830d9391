"""Turning templates, figures and rows into one page."""

import base64
import io
import warnings
from typing import Any

import jinja2
from matplotlib.figure import Figure

from maniport.io._images import thumbnail
from maniport.io._table import Table

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("maniport.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["percent"] = "{:.0%}".format
_TEMPLATES.filters["count"] = "{:,}".format


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def inline(figure: Figure) -> str:
    """A figure as a data URL."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the tables show what the plot's font cannot
        figure.savefig(out := io.BytesIO(), format="png", dpi=130)
    return _data_url(out.getvalue())


def item(table: Table, row: int, name: str | None = None) -> dict[str, str | None]:
    """A row as the templates show it: its name and, for pictures, a thumbnail."""
    id_ = table.id_of(row)
    picture = _data_url(thumbnail(table.path / id_, 96)) if table.schema.image else None
    return {"name": name or id_, "picture": picture}


def _data_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
