"""Image files as arrays in which 0 is black and 1 is white, for the examples' command lines."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def _grey_levels(image: Image.Image) -> Any:
    if image.mode[0] not in "IF":
        channels = np.asarray(image.convert("RGBA"), np.float32) / 255
        return 1 - channels[..., 3] * (1 - channels[..., :3] @ _LUMA)
    # Pillow would clip these deep modes to 255 in converting them.
    levels, white = np.asarray(image, np.float32), 1 if image.mode == "F" else 65535
    if not (levels.min() >= 0 and levels.max() <= white):
        raise ValueError(f"its levels do not lie between 0 and {white}")
    return np.where(levels == image.info.get("transparency"), 1, levels / white)


def read_grey(path: Path) -> Any:
    """The brightness of a picture as a viewer shows it: upright, and on white where it is clear."""
    try:
        with Image.open(path) as image:
            return _grey_levels(ImageOps.exif_transpose(image))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        sys.exit(f"cannot read {path}: {error}")


def write(path: Path, *planes: Any) -> None:
    """Writes a PNG from one plane of grey, or from three of red, green and blue."""
    levels = np.rint(np.clip(np.stack(planes, axis=-1), 0, 1) * 255).astype(np.uint8)
    try:
        Image.fromarray(levels if len(planes) > 1 else levels[..., 0]).save(path, "PNG")
    except OSError as error:
        sys.exit(f"cannot write {path}: {error}")
    print(f"wrote {path}")
