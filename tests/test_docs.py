"""The code in the README, the docs and the examples runs."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from maniport.cli._commands import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_in_the_docs_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wine = load_wine(as_frame=True).frame.rename(columns={"target": "species"})
    wine[::2].to_csv("old.csv")
    (wine[1::2] * np.r_[np.full(13, 1.2), 1]).to_csv("new.csv")
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), names := {})
    assert any(
        hasattr(value, "fit") or isinstance(value, np.ndarray | pd.DataFrame)
        for value in names.values()
    )


def test_commands_in_the_docs_parse():
    from typer.main import get_command

    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("maniport ")
    ]
    assert len(commands) > 5
    for name, *arguments in commands:
        get_command(app).commands[name].make_context(name, arguments)


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("[!_]*.py")), ids=lambda path: path.name
)
def test_examples_draw_their_pictures(script, real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(script.parent)
    runpy.run_path(script)
    assert list(Path("figures").glob("*.png"))
