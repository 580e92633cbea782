"""Grey images, through Pillow."""

import functools
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ...support.arrays import Array
from .damage import blaming_the_file
from .layers import Layers, Piece, read_layers, wanted_frames
from .options import Choice, Options, choose
from .survey import Survey

FORMATS = ("PNG", "PPM", "JPEG", "BMP", "GIF", "WEBP")
CHANNELS = ("red", "green", "blue")
SHALLOW_WHITES = {"L;2": 3, "L;4": 15}


def read_image(path: Path, options: Options) -> Survey:
    """The stored grey levels, or one colour's. Transparent pixels have no data."""
    options.forbid("level", "sheet", "decimal", kind="an image")
    with blaming_the_file("an image of a usual size"), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        image = Image.open(path, formats=FORMATS)
    with image:
        white = _stored_white(image)
        with blaming_the_file("an image"):
            frames = getattr(image, "n_frames", 1)
        if options.shape is None:
            wanted_frames((image.height, image.width), frames, options)

        @functools.lru_cache(maxsize=1)
        def levels(frame: int) -> Array:
            with blaming_the_file("a whole image"):
                image.seek(frame)
                upright = ImageOps.exif_transpose(image)
            return _levels(upright, options.value)

        def read(frame: int, rows: slice, columns: slice) -> Piece:
            piece = levels(frame)[rows, columns]
            return Piece(piece if white is None else (piece * (white / _full_white(image))).round())

        height, width = levels(0).shape
        # White is a reading like any other, so the largest integer is not taken for a marker.
        return read_layers(Layers(read, (height, width), frames, declares_marker=True), options)


def _stored_white(image: Any) -> int | None:
    """The level of white in a file whose levels Pillow stretches to 8 or 16 bits."""
    if not image.tile:
        return None
    codec, _, _, arguments = image.tile[0]
    white = arguments[-1] if codec.startswith("ppm") and image.mode != "1" else None
    if image.mode.startswith("RGB") and (";16" in str(arguments) or (white or 0) > 255):
        raise ValueError(
            "it has several 16-bit channels, which would lose precision; save it as grey or as TIFF"
        )
    return white or SHALLOW_WHITES.get(str(arguments))


def _full_white(image: Image.Image) -> int:
    return 2**16 - 1 if image.mode.startswith("I") else 2**8 - 1


def _levels(image: Image.Image, channel: Choice) -> Array:
    if image.mode.startswith(("I", "F")):
        choose(["grey"], channel, "channel")
        grey = np.asarray(image)
        return np.ma.masked_array(grey, grey == image.info.get("transparency", np.nan))
    pixels = np.asarray(image.convert("RGBA"))
    hidden = pixels[..., 3] == 0
    if channel is None and ((pixels[..., 1:3] != pixels[..., :1]).any(axis=-1) & ~hidden).any():
        raise ValueError(
            "it is in colour, and colours are not readings; "
            'save it as grey, or pass value="red", "green" or "blue"'
        )
    return np.ma.masked_array(pixels[..., choose(CHANNELS, channel or 1, "channel")], hidden)
