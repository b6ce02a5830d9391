"""Remake images/ask.png from drawn shapes and simulated answers: ``python docs/screenshot.py``."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright

SHAPES = {
    "arrows": ([(40, 0), (5, 28), (5, 11), (-38, 11), (-38, -11), (5, -11), (5, -28)], "#2668ad"),
    "fish": ([(42, 0), (18, 20), (-20, 6), (-40, 24), (-40, -24), (-20, -6), (18, -20)], "#e07b1a"),
}


def draw(folder):
    for name, (outline, colour) in SHAPES.items():
        Path(folder, name).mkdir()
        picture = Image.new("RGB", (400, 400), "white")
        ImageDraw.Draw(picture).polygon([(200 + 4 * x, 200 + 4 * y) for x, y in outline], colour)
        for angle in range(0, 360, 15):
            turned = picture.rotate(angle, Image.Resampling.BICUBIC, fillcolor="white")
            turned.save(Path(folder, name, f"{angle}.png"))


def answer(page):
    names = (
        page.locator(f"#{card} img").get_attribute("alt") for card in ("anchor", "left", "right")
    )
    anchor, left, right = np.radians([int(re.search(r"\d+", name)[0]) for name in names])
    page.keyboard.press(
        "ArrowLeft" if np.cos(left - anchor) > np.cos(right - anchor) else "ArrowRight"
    )
    page.wait_for_timeout(300)


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    draw(folder)
    call = [
        sys.executable,
        "-m",
        "maniport",
        "ask",
        *SHAPES,
        "--answers",
        "answers.csv",
        "--port",
        "0",
    ]
    call += ["--question", "Which points more nearly the same way?"]
    with subprocess.Popen(call, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 680})
        page.goto(
            next(found[0] for line in server.stdout if (found := re.search(r"http\S+", line)))
        )
        for _ in range(140):
            answer(page)
        page.wait_for_timeout(3000)
        page.screenshot(path=Path(__file__).with_name("images") / "ask.png")
        server.terminate()
