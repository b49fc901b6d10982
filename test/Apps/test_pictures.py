"""Pictures as people save them are read as a viewer shows them, or refused with a reason."""

from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import pictures
from bench.apps import canny

# Black, grey and white in no symmetry, in patches that fill JPEG's blocks.
LEVELS = np.kron([[0, 102, 255], [255, 255, 102]], np.ones((16, 16))).astype(np.uint8)
GREY = Image.fromarray(LEVELS)
DEEP = LEVELS.astype(np.uint16) * 257
HIDDEN = np.where(LEVELS == 255, 7, LEVELS).astype(np.uint8)  # Where 7 is to be clear.


def orientation(value):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = value
    return {"exif": exif}


def ink(colours):
    """Black, whose opacity alone draws the picture."""
    return Image.fromarray(np.dstack([0 * LEVELS] * colours + [255 - LEVELS]))


FILES = {
    "grey.png": (GREY, {}),
    "colour.png": (GREY.convert("RGB"), {}),
    "colour.jpg": (GREY.convert("RGB"), {"quality": 95}),
    "print.jpg": (GREY.convert("CMYK"), {"quality": 95}),
    "alpha.png": (ink(3), {}),
    "grey-alpha.png": (ink(1), {}),
    "palette.png": (GREY.convert("RGB").quantize(3), {}),
    "clear-palette.gif": (Image.fromarray(HIDDEN).convert("P"), {"transparency": 7}),
    "deep.png": (Image.fromarray(DEEP), {}),
    "clear-deep.png": (Image.fromarray(HIDDEN.astype(np.uint16) * 257), {"transparency": 7 * 257}),
    "deep.pgm": (Image.fromarray(DEEP), {}),
    "big-endian.tiff": (Image.fromarray(DEEP.astype(">u2")), {}),
    "float.tiff": (Image.fromarray(LEVELS / np.float32(255)), {}),
    "rotated.jpg": (GREY.rotate(90, expand=True), orientation(6)),
    "rotated-deep.png": (Image.fromarray(np.rot90(DEEP, -1)), orientation(8)),
    "mirrored.tiff": (Image.fromarray(LEVELS[:, ::-1]), orientation(2)),
}


@pytest.mark.parametrize("name", FILES)
def test_reads_what_a_viewer_shows(name):
    image, options = FILES[name]
    image.save(name, **options)
    grey = pictures.read_grey(Path(name))
    assert grey.dtype == np.float32
    np.testing.assert_allclose(grey, LEVELS / 255, atol=0.01)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("words"), "cannot identify"),
        (lambda path: (GREY.save(path, "BMP"), path.write_bytes(path.read_bytes()[:-99])), "trunc"),
        (lambda path: GREY.convert("F").save(path, "TIFF"), "between 0 and 1"),
    ],
)
def test_says_why_it_cannot_read(make, reason):
    make(Path("picture"))
    with pytest.raises(SystemExit, match=f"cannot read picture: .*{reason}"):
        pictures.read_grey(Path("picture"))


def test_says_why_it_cannot_write():
    with pytest.raises(SystemExit, match=r"cannot write absent/out\.png: .*No such file"):
        pictures.write(Path("absent/out.png"), LEVELS / 255)


@pytest.mark.parametrize("shape", [(50, 70), (1, 1)])
def test_canny_writes_the_edges_of_a_file(shape, command):
    levels = (canny.landscape(*shape) * 65535).astype(np.uint16)
    Image.fromarray(levels).save("in.png")
    command("canny", "in.png")
    with Image.open("edges.png") as edges:
        np.testing.assert_array_equal(edges, 255 * canny.reference(levels / 65535, 0.1, 0.3))
