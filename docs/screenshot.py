"""Remake the pages' pictures, with simulated answers: ``python docs/screenshot.py [ask|label]``."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_digits

from maniport.datasets import make_typed_digits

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


def draw_digits(folder):
    """Handwritten digits in a folder for each class, and typed ones with the class in the name."""
    pixels, labels = load_digits(return_X_y=True)
    for name, (X, y) in {"hand": (pixels / 16, labels), "typed": make_typed_digits()}.items():
        for i, (row, digit) in enumerate(zip(X, y, strict=True)):
            path = Path(folder, name, f"{digit}/{i}.png" if name == "hand" else f"{digit}-{i}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            picture = Image.fromarray(np.uint8(255 * (1 - row.reshape(8, 8))))
            picture.resize((96, 96), Image.Resampling.BICUBIC).save(path)


def label(page):
    page.keyboard.press(page.locator("#row img").get_attribute("alt")[0])
    page.wait_for_timeout(300)
    page.locator("#advice", has_not_text="Updating").wait_for()


def shoot(arguments, prepare, reply, n_replies):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        prepare(folder)
        call = [sys.executable, "-m", "maniport", *arguments, "--answers", "a.csv", "--port", "0"]
        with subprocess.Popen(call, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1000, "height": 680})
                page.goto(
                    next(m[0] for line in server.stdout if (m := re.search(r"http\S+", line)))
                )
                for _ in range(n_replies):
                    reply(page)
                page.wait_for_timeout(3000)
                path = Path(__file__).with_name("images") / f"{arguments[0]}.png"
                page.screenshot(path=path, full_page=True)
            finally:
                server.terminate()


pages = sys.argv[1:] or ["ask", "label"]
if "ask" in pages:
    shoot(
        ["ask", *SHAPES, "--question", "Which points more nearly the same way?"], draw, answer, 140
    )
if "label" in pages:
    shoot(["label", "hand", "typed"], draw_digits, label, 10)
