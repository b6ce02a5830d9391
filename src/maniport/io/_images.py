"""Folders of pictures, whose subfolders are classes."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from maniport._chunks import map_threads
from maniport._errors import InputError
from maniport._types import Array
from maniport.columns.names import plain
from maniport.columns.schema import Schema
from maniport.io._table import Options, Table

_SIDE = 32
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
#: Above any camera's, and below where Pillow starts to warn.
_MOST_PIXELS = 80_000_000


def read_images(folder: Path, options: Options) -> Iterator[Table]:
    """Each picture as a row of pixels from 0 to 1: upright, square, and grey if all of them are."""
    if options.like and not options.like.image:
        raise InputError(
            f"{folder} holds no 10x matrix or Parquet parts, and the features are not those of "
            "pictures. Name a file or folder inside it."
        )
    side, mode = (options.like and options.like.image) or (_SIDE, None)
    names, closed = _files(folder)
    for rows in options.batches(len(names), 3 * side**2):
        results = map_threads(lambda name: _pixels(folder, name, side), names[rows])
        found = dict(zip(names[rows], results, strict=True))
        ids = [name for name, result in found.items() if not isinstance(result, str)]
        left_out = closed + [(name, why) for name, why in found.items() if isinstance(why, str)]
        pixels = np.array([found[name] for name in ids], np.float32).reshape(-1, side * side, 3)
        mode = mode or ("RGB" if (pixels != pixels[..., :1]).any() else "L")
        X = pixels.reshape(-1, 3 * side * side) if mode == "RGB" else pixels.mean(axis=2)
        schema = Schema(X.shape[1], image=(side, mode))
        yield Table(folder, X, np.array(ids, object), _classes(ids), schema, left_out)


def _files(folder: Path) -> tuple[list[str], list[tuple[str, str]]]:
    """The files at any depth, through links too, and the folders that could not be entered."""
    files, closed, seen = [], [], {folder.resolve()}

    def own(path: str | Path) -> str:
        return Path(path).relative_to(folder).as_posix()

    def note(error: OSError) -> None:
        closed.append((own(error.filename), "a folder that cannot be opened"))

    for top, inner, names in os.walk(folder, onerror=note, followlinks=True):
        files += [own(Path(top, name)) for name in names]
        for path in sorted((Path(top, name) for name in inner), key=lambda p: (p.is_symlink(), p)):
            if path.resolve() in seen or path.resolve() in folder.resolve().parents:
                inner.remove(path.name)
                closed.append((own(path), "a link to a folder that is read already"))
            seen.add(path.resolve())
    return sorted(files), closed


def _classes(ids: list[str]) -> Array | None:
    """The deepest folder that every picture has and that tells them apart, splits aside."""
    paths = [[part for part in id_.split("/")[:-1] if part.lower() not in _SPLITS] for id_ in ids]
    if not (levels := list(zip(*filter(None, paths), strict=False))):
        return None
    depth = max((d for d, level in enumerate(levels) if len(set(level)) > 1), default=-1)
    return np.array([path[depth % len(levels)] if path else None for path in paths], object)


def picture_name(id_: str) -> str:
    """A picture as a sheet may name it: without its folders and its suffix."""
    return re.sub(r".*[/\\]|\.(png|jpe?g|tiff?|bmp|gif|webp|p[bgp]m)$", "", plain(id_))


def thumbnail(path: Path, side: int) -> bytes:
    """A picture as a PNG that fits a square of this `side`, upright and without its metadata."""
    with Image.open(path, formats=_FORMATS) as file:
        picture = _upright(file, side)
    if picture.mode == "F":  # deep pictures seldom fill their range
        values = np.asarray(picture)
        picture = Image.fromarray(np.uint8(255 * (values - values.min()) / (np.ptp(values) or 1)))
    picture.thumbnail((side, side))
    picture.info.clear()
    picture.save(out := io.BytesIO(), "PNG", compress_level=1)
    return out.getvalue()


def _pixels(folder: Path, name: str, side: int) -> Array | str:
    """A picture's pixels, (side, side, 3), or why the file was passed over."""
    if any(part.startswith(".") or part == "__MACOSX" for part in name.split("/")):
        return "hidden"
    if not os.path.isfile(folder / name):  # noqa: PTH113  (Path.is_file raises if it may not look)
        return "a broken link, or unreadable"
    try:
        with Image.open(folder / name, formats=_FORMATS) as file:
            if file.width * file.height > _MOST_PIXELS:
                raise Image.DecompressionBombError
            picture = _upright(file, 4 * side)
            if _is_stack(file):
                raise InputError(f"{folder / name} is a stack of pages. Save one, or a projection.")
    except Image.DecompressionBombError:
        raise InputError(
            f"{folder / name} has over {_MOST_PIXELS:,} pixels; scale it down."
        ) from None
    except Image.UnidentifiedImageError:
        return "not a picture"
    except (OSError, SyntaxError):
        return "damaged or unreadable"
    small = np.asarray(picture.resize((side, side), Image.Resampling.BOX), np.float32)
    return small[..., None].repeat(3, axis=2) if picture.mode == "F" else small / 255


def _is_stack(file: Image.Image) -> bool:
    """Whether a TIFF has a second page that is more than a preview."""
    if file.format != "TIFF" or not getattr(file, "is_animated", False):
        return False
    size = file.size
    file.seek(1)
    return file.size == size


def _upright(file: Image.Image, side: int) -> Image.Image:
    """RGB on white or, for pictures deeper than 8 bits, floats from 0 to 1."""
    file.draft(None, (side, side))  # JPEG decodes several times faster at a smaller size
    picture = ImageOps.exif_transpose(file)
    if picture.mode.startswith(("I", "F")):
        return Image.fromarray(
            np.asarray(picture, np.float32) / (1 if picture.mode == "F" else 65535)
        )
    if picture.has_transparency_data:
        picture = Image.alpha_composite(
            Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")
        )
    return picture.convert("RGB")
