import time

import numpy as np
import pandas as pd
import pytest

from maniport._errors import InputError
from maniport.ask._choices import _keys
from maniport.cli._console import Summary
from maniport.cli._label import prepare
from maniport.cli._reading import Reading
from maniport.cli._task import Task
from maniport.io._table import Options

NAMES = ["=1+1", "b", "cat"]


@pytest.fixture
def start(tmp_path):
    """Start, or restart. A row's class is its number modulo 3."""
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    for name, shift in [("old", 0), ("new", 2)]:
        frame = pd.DataFrame(3 * np.eye(3)[y] + rng.normal(size=(60, 3)) + shift, columns=[*"xyz"])
        frame.assign(kind=np.array(NAMES)[y]).to_csv(tmp_path / f"{name}.csv", index_label="id")
    pd.read_csv(tmp_path / "new.csv")[:4].to_csv(tmp_path / "four.csv", index=False)

    def start(target="new.csv", answers="known.csv"):
        files = [str(tmp_path / name) for name in ("old.csv", target)]
        task = Task(files, Reading(Options(label="kind")))
        return prepare(task, tmp_path / answers, "", [], Summary()).test_client()

    return start


def act(client, action="label", label=None):
    state = client.get("/state").json
    if action == "label" and label is None:
        label = NAMES[int(state["question"]["id"]) % 3]
    body = {"token": state["token"], "action": action, "label": label}
    return client.post("/answer", json=body, headers={"Origin": "http://localhost"})


def test_labels_are_saved_and_narrow_the_range(start, tmp_path):
    client = start()
    state = client.get("/state").json
    assert [name for name, _ in state["question"]["fields"]] == [*"xyz"]
    for place, own in enumerate(state["classes"]):
        assert [int(item["id"]) % 3 for item in own["examples"]] == [place] * 3
    for _ in range(15):
        act(client)
    saved = pd.read_csv(tmp_path / "known.csv")
    assert list(saved) == ["id", "label", "time", "participant"]
    assert saved["label"].tolist() == [["'=1+1", *NAMES[1:]][i % 3] for i in saved["id"]]
    deadline = time.monotonic() + 120
    while client.get("/state").json["ranges"][-1][0] < 15 and time.monotonic() < deadline:
        time.sleep(0.05)
    first, *_, last = client.get("/state").json["ranges"]
    assert (first[0], last[0]) == (0, 15)
    assert last[3] - last[1] < first[3] - first[1]
    assert start().get("/state").json["ranges"] == [first, pytest.approx(last)]


def test_a_new_name_is_a_class_until_it_is_undone(start, tmp_path):
    def classes(response):
        return [(own["name"], own["key"]) for own in response.json["classes"]]

    client = start()
    before = classes(act(client, label="CAT"))
    saved, question = (tmp_path / "known.csv").read_bytes(), client.get("/state").json["question"]
    assert b",cat," in saved
    assert classes(act(client, label=" dog ")) == [*before, ("dog", "3")]
    assert classes(undone := act(client, "undo")) == before
    assert undone.json["question"] == question
    for label in ("", "?", "two\nlines", "x" * 101):
        assert act(client, label=label).status_code == 422
    assert act(client, "left").status_code == 400
    assert (tmp_path / "known.csv").read_bytes() == saved


def test_restarts_repeat_nothing_until_no_row_is_left(start):
    client = start("four.csv")
    act(client)
    act(client, "undo")
    seen = []
    while (state := (client := start("four.csv")).get("/state").json)["question"]:
        seen.append(state["question"]["id"])
        act(client, "skip" if len(seen) == 2 else "label")
    assert (sorted(seen), state["answered"]) == ([*"0123"], 3)


def test_other_files_are_not_added_to(start, tmp_path):
    (tmp_path / "mine.csv").write_text("row,kind\n1,b\n")
    with pytest.raises(InputError, match="To add to"):
        start(answers="mine.csv")
    with pytest.raises(InputError, match="also an input"):
        start(answers="new.csv")


def test_a_digit_never_chooses_another_number():
    names = [str(n) for n in range(1, 12)]
    keys = _keys(names, names)
    assert [keys[name] for name in names] == [*"123456789ab"]
