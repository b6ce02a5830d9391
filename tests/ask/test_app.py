import shutil
import time
from pathlib import Path

import pandas as pd
import pytest

from maniport import ManifoldAligner
from maniport.cli._ask import prepare
from maniport.cli._console import Summary
from maniport.cli._reading import Reading
from maniport.io._table import Options

OWN = {"Origin": "http://localhost"}


@pytest.fixture
def start(tmp_path):
    """Start, or restart, on two tables whose IDs are the numbers that the rows stand for."""
    for name in "ab":
        rows = "".join(f"{i},{i / 10},{(i / 10) ** 2},<i>{i}</i>\n" for i in range(30))
        (tmp_path / f"{name}.csv").write_text("id,x,y,note\n" + rows)

    def start(files=("a.csv", "b.csv"), show=("note",)):
        paths, model = [str(tmp_path / name) for name in files], ManifoldAligner(warm_start=True)
        reading = Reading(Options())
        return prepare(
            paths, reading, tmp_path / "answers.csv", model, "Which?", "", list(show), Summary()
        ).test_client()

    return start


def act(client, action=None, state=None, **more):
    state = state or client.get("/state").json
    if action is None:
        anchor, left, right = (int(item["id"]) for item in state["question"])
        action = "left" if abs(left - anchor) < abs(right - anchor) else "right"
    return client.post(
        "/answer", json={"token": state["token"], "action": action, **more}, headers=OWN
    )


def names(state):
    return [f"{item['dataset']}:{item['id']}" for item in state["question"]]


def test_an_answer_is_on_disk_once(start, tmp_path):
    client = start()
    state = client.get("/state").json
    assert state["question"][0]["fields"] == [["note", f"<i>{state['question'][0]['id']}</i>"]]
    assert act(client, "right", state, participant="=Ann\n").status_code == 200
    assert act(client, "left", state).status_code == 409
    (row,) = pd.read_csv(tmp_path / "answers.csv").itertuples(index=False)
    assert [row.anchor, row.farther, row.closer, row.participant] == [*names(state), "'=Ann"]
    assert abs(pd.Timestamp(row.time).timestamp() - time.time()) < 600


def test_undo_brings_the_question_back(start, tmp_path):
    client = start()
    act(client)
    saved = (tmp_path / "answers.csv").read_bytes()
    for action in ("left", "skip"):
        state = client.get("/state").json
        after = act(client, action).json
        assert names(act(client, "undo", after).json) == names(state)
        assert act(client, "undo", after).status_code == 409
        assert (tmp_path / "answers.csv").read_bytes() == saved


def test_restarts_repeat_nothing_until_no_question_is_left(start, tmp_path):
    (tmp_path / "four.csv").write_text("x\n0\n1\n3\n7\n")
    seen = []
    while (state := (client := start(["four.csv"], [])).get("/state").json)["question"]:
        anchor, *candidates = names(state)
        seen.append((anchor, *sorted(candidates)))
        act(client, "skip" if len(seen) % 3 == 0 else "left")
    assert len(seen) == len(set(seen)) == 12
    assert state["answered"] == 8


def test_categories_and_blanks_are_shown(start, tmp_path):
    (tmp_path / "c.csv").write_text("x,y,hue\n" + ",0.5,red\n,1.5,blue\n" * 3 + "1.5,2.5,\n")
    client = start(["c.csv"], [])
    rows = {str(item["fields"]) for _ in range(20) for item in act(client, "skip").json["question"]}
    assert str([["x", ""], ["y", "0.5"], ["hue", "red"]]) in rows
    assert str([["x", "1.5"], ["y", "2.5"], ["hue", ""]]) in rows
    assert start(["c.csv"], ["Y"]).get("/state").json["question"][0]["fields"][0][1].endswith(".5")


def test_a_file_that_a_spreadsheet_saved_is_continued(start, tmp_path):
    (tmp_path / "answers.csv").write_text("Farther;anchor;closer\r\nb:9;a:1;b:2", "utf-8-sig")
    act(start())
    assert start().get("/state").json["answered"] == 2


def test_a_file_of_the_first_version_is_resumed_whole(start, tmp_path):
    shutil.copytree(Path(__file__).with_name("answers_v1"), tmp_path, dirs_exist_ok=True)
    path = tmp_path / "answers.csv"
    lines, client = path.read_bytes().splitlines(), start()
    assert client.get("/state").json["answered"] == len(lines) - 1 > 15
    assert path.read_bytes().splitlines() == lines
    act(client)
    act(client, "undo")
    act(client)
    header, *earlier, new = path.read_bytes().splitlines()
    assert (header, earlier) == (lines[0] + b",spot_check", [line + b"," for line in lines[1:]])
    assert new.endswith(b",yes")
    assert start().get("/state").json["answered"] == len(lines)


def test_it_learns_in_the_background(start, tmp_path):
    client = start()
    for _ in range(60):
        act(client)
    deadline = time.monotonic() + 120
    while not client.get("/state").json["map"] and time.monotonic() < deadline:
        time.sleep(0.05)
    for _ in range(50):
        state = act(client).json
    assert len(state["map"]) == 60
    assert state["checks"]["right"] >= 0.6 * state["checks"]["total"] > 0
    marks = pd.read_csv(tmp_path / "answers.csv")["spot_check"]
    assert set(marks[:10]) == set(marks[::4]) == {"yes"}
    assert (marks[-40:] == "no").sum() >= 15
    client = start()
    while not client.get("/state").json["overall"] and time.monotonic() < deadline:
        time.sleep(0.05)
    overall = client.get("/state").json["overall"]
    assert (overall["total"], overall["score"] > 0.7) == ((marks == "yes").sum(), True)


def test_it_serves_only_its_own_page(start, tmp_path):
    client = start()
    body = {"token": client.get("/state").json["token"], "action": "left"}
    for headers in ({}, {"Origin": "http://localhost:1"}, {"Origin": "null"}):
        assert client.post("/answer", json=body, headers=headers).status_code == 403
    assert client.get("/state", headers={"Host": "elsewhere.invalid"}).status_code == 400
    for path in ("/picture/large/0", "/picture/large/999", "/static/../_app.py", "/answers.csv"):
        assert client.get(path).status_code == 404
    assert not (tmp_path / "answers.csv").exists()


def test_a_failed_write_is_not_acknowledged(start, tmp_path, monkeypatch):
    client = start()
    state = act(client).json
    saved = (tmp_path / "answers.csv").read_bytes()

    def full(_):
        raise OSError("No space left")

    monkeypatch.setattr("os.fsync", full)
    response = act(client)
    assert (response.status_code, response.json["token"]) == (507, state["token"])
    assert (tmp_path / "answers.csv").read_bytes() == saved
