"""Where the examples put their pictures."""

from pathlib import Path


def keep(figure, name):
    path = Path("figures", f"{name}.png")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)
    print(f"Wrote {path}")
