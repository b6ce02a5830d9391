import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

COMMAND = [sys.executable, "-m", "maniport"]
ASK = "ask dark light --question <b>Which?"


@pytest.fixture
def page():
    path = (
        os.environ.get("MANIPORT_BROWSER")
        or shutil.which("chromium")
        or shutil.which("chromium-browser")
    )
    if not path:
        pytest.skip("needs Chromium on the PATH, or MANIPORT_BROWSER")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser.new_page(viewport={"width": 360, "height": 740})
        browser.close()


@pytest.fixture
def serve(tmp_path):
    for name in ("dark", "light"):
        (tmp_path / name).mkdir()
        for i in range(12):
            pixels = np.zeros((16, 16), np.uint8)
            pixels[:, : i + 2] = 255
            Image.fromarray(pixels if name == "dark" else 255 - pixels.T).save(
                tmp_path / name / f"{i}.png"
            )
    servers = []

    def serve(arguments, port=0):
        call = [*COMMAND, *arguments.split(), "--answers", "answers.csv", "--port", str(port)]
        servers.append(
            server := subprocess.Popen(call, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        )
        address = next(
            found
            for line in server.stdout
            if (found := re.search(r"http://127.0.0.1:(\d+)/", line))
        )
        return server, address[0], address[1]

    yield serve
    for server in servers:
        server.kill()
        server.communicate()


def test_answer_undo_kill_resume_and_align(page, serve, tmp_path):
    def saved(n):
        expect(page.locator("#count")).to_have_text(re.compile(f"^{n} answer"))
        page.wait_for_timeout(270)

    def shown():
        return [
            page.locator(f"#{card} img").get_attribute("alt")
            for card in ("anchor", "left", "right")
        ]

    def answer(n):
        anchor, left, right = (int(re.search(r"\d+", name)[0]) for name in shown())
        page.keyboard.press(
            "ArrowLeft" if abs(left - anchor) < abs(right - anchor) else "ArrowRight"
        )
        saved(n)

    requested = []
    page.on("request", lambda request: requested.append(request.url))
    server, address, port = serve(ASK)
    page.goto(address)
    saved(0)
    expect(page.locator("h1")).to_have_text("<b>Which?")
    for n in range(1, 11):
        answer(n)
    question = shown()
    page.evaluate("for (const _ of [1, 2]) document.getElementById('left').click()")
    saved(11)
    page.keyboard.press("u")
    saved(10)
    assert shown() == question
    page.reload()
    saved(10)
    assert shown() == question
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    server.kill()
    server.wait()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#notice")).to_contain_text("not running")
    serve(ASK, port)
    page.reload()
    saved(10)
    for n in range(11, 21):
        answer(n)
    expect(page.locator("#map img")).to_have_count(24, timeout=60_000)
    assert all(url.startswith(address) for url in requested)

    answers = pd.read_csv(tmp_path / "answers.csv")
    assert (
        len({(a, *sorted(pair)) for a, *pair in answers.iloc[:, :3].to_numpy()})
        == len(answers)
        == 20
    )
    call = [
        *COMMAND,
        "align",
        "dark",
        "light",
        "--triplets",
        "answers.csv",
        "-o",
        "out",
        "--report",
        "report.html",
    ]
    subprocess.run(call, cwd=tmp_path, check=True, capture_output=True)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text("Alignment of dark and light")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") >= 25


def test_label_undo_kill_resume_and_adapt(page, serve, tmp_path):
    rng, names = np.random.default_rng(0), ["<b>left", "right", "top"]
    (tmp_path / "new").mkdir()
    for kind in range(3):
        (tmp_path / "old" / names[min(kind, 1)]).mkdir(parents=True, exist_ok=True)
        for i in range(15):
            pixels = rng.integers(60, size=(2, 8, 8), dtype=np.uint8)
            pixels[[np.s_[..., :4], np.s_[..., 4:], np.s_[:, :4]][kind]] += 150
            Image.fromarray(pixels[0] + 40).save(tmp_path / "new" / f"{kind}-{i}.png")
            if kind < 2:
                Image.fromarray(pixels[1]).save(tmp_path / "old" / names[kind] / f"{i}.png")

    def saved(n):
        expect(page.locator("#count")).to_have_text(re.compile(f"^{n} label"))
        page.wait_for_timeout(270)

    def label(n):
        id_ = page.locator("#row img").get_attribute("alt")
        if id_[0] == "0":
            page.keyboard.press("1")
        elif id_[0] == "1":
            page.locator("#likely button", has_text="right").click()
        else:
            page.keyboard.type("ntop\n")
        saved(n)
        return id_

    server, address, port = serve("label old new")
    page.goto(address)
    saved(0)
    expect(page.locator("#likely strong")).to_have_text(names[:2])
    expect(page.locator("#likely img")).to_have_count(6)
    ids = [label(n) for n in range(1, 7)]
    page.keyboard.press("u")
    saved(5)
    assert label(6) == ids[-1]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    server.kill()
    server.wait()
    serve("label old new", port)
    page.reload()
    saved(6)
    ids += [label(n) for n in range(7, 11)]
    expect(page.locator("#ranges .step").last).to_have_text("10", timeout=60_000)
    given = pd.read_csv(tmp_path / "answers.csv")
    assert given.iloc[:, :2].to_numpy().tolist() == [[id_, names[int(id_[0])]] for id_ in ids]

    call = [*COMMAND, "adapt", "old", "new", "--known", "answers.csv", "-o", "out.csv", "--json"]
    summary = json.loads(subprocess.run(call, cwd=tmp_path, check=True, capture_output=True).stdout)
    assert (summary["n_known"], summary["new_classes"]) == (10, ["top"])
    out = pd.read_csv(tmp_path / "out.csv")
    assert np.mean(out["prediction"] == [names[int(id_[0])] for id_ in out["id"]]) > 0.9
