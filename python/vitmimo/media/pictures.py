"""Picture files. In memory a picture is a (height, width, 3) uint8 sRGB array."""

import contextlib
import io
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms
from PIL.JpegImagePlugin import JpegImageFile

from vitmimo.errors import InputError, reading
from vitmimo.media.files import write_new_file
from vitmimo.media.folders import SAMPLES as SAMPLES
from vitmimo.media.folders import Paths, list_files
from vitmimo.media.memory import READING_BYTES_A_PIXEL, check_room

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


class _PlainJpeg(JpegImageFile):
    """Pillow's reader without the print resolution, whose damage makes it refuse the picture."""

    def _read_dpi_from_exif(self) -> None:
        pass


Image.register_open("PLAIN-JPEG", _PlainJpeg, Image.OPEN["JPEG"][1])

MAX_PIXELS, MAX_SIDE = 160_000_000, 65_535
FORMATS = ("PNG", "PLAIN-JPEG", "JPEG", "MPO", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
EXTENSIONS = {
    suffix: name for suffix, name in Image.registered_extensions().items() if name in FORMATS
}
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""For each EXIF orientation. `ImageOps.exif_transpose` fails on tags that it cannot write back."""

Admit = Callable[[tuple[int, int]], None]
"""Sees a picture's (height, width) before its pixels are decoded, and may refuse it."""

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module="PIL")
# Pillow warns of every odd EXIF tag, and none of them changes the picture.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.(Tiff|Jpeg)ImagePlugin")


def list_pictures(inputs: Paths, skip: Path | None = None) -> list[Path]:
    """Each named file, and the picture files under each folder. See `list_files`."""
    return list_files(inputs, EXTENSIONS, "picture", skip)


def check_size(height: int, width: int) -> None:
    """Refuse an empty picture, or one past the limit."""
    if min(height, width) < 1 or max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise InputError(
            f"a picture of {width}x{height} is outside the limits: sides of 1 to {MAX_SIDE} "
            f"pixels, and {MAX_PIXELS // 10**6} megapixels"
        )


def check_readable(height: int, width: int, admit: Admit | None = None) -> None:
    """Refuse a picture past the limits, too large to decode here, or that `admit` refuses."""
    check_size(height, width)
    if admit:
        admit((height, width))
    check_room(READING_BYTES_A_PIXEL * height * width, f"reading a picture of {width}x{height}")


def read_picture(path: Path, admit: Admit | None = None) -> np.ndarray:
    """The picture as a viewer shows it: upright, in sRGB, on white, and its first frame."""
    with reading(path):
        try:
            image = Image.open(path, formats=[name for name in FORMATS if name in Image.OPEN])
        except Image.UnidentifiedImageError:
            raise InputError("not a picture in a format that can be read") from None
        except Image.DecompressionBombError:
            raise InputError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from None
        with image:
            check_readable(image.height, image.width, admit)
            pixels = to_array(image)
        if image.format not in ("AVIF", "HEIF") or image.info.get("icc_profile"):
            return pixels
        from vitmimo.media.colour import still_on_sdr_screen

        return still_on_sdr_screen(pixels, path, image.info.get("nclx_profile"))


def _upright(image: Image.Image) -> Image.Image:
    # Loading comes first: it turns a TIFF by itself, and finds EXIF at the end of a PNG.
    image.load()
    turn = None
    # Viewers show a picture whose EXIF is damaged as it is stored.
    with contextlib.suppress(Exception):
        turn = _UPRIGHT.get(image.getexif()[ExifTags.Base.Orientation])
    return image if turn is None else image.transpose(turn)


def to_array(image: Image.Image) -> np.ndarray:
    """A Pillow image of any mode as a picture."""
    image = _upright(image)
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion would clip these to 255 instead of scaling them.
        levels = np.asarray(image) * (255 if image.mode == "F" else 1 / 257)
        image = Image.fromarray(np.rint(levels.clip(0, 255)).astype(np.uint8))
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    colour = image.convert({"CMYK": "CMYK", "L": "L", "LA": "L"}.get(image.mode, "RGB"))
    if profile:
        # Viewers ignore a profile that is damaged or that does not fit the picture.
        with contextlib.suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            colour = (
                ImageCms.profileToProfile(colour, io.BytesIO(profile), srgb, outputMode="RGB")
                or colour
            )
    colour = colour.convert("RGB")
    if alpha:
        colour = Image.composite(colour, Image.new("RGB", colour.size, "white"), alpha)
    return np.array(colour)


def from_array(array: np.ndarray) -> np.ndarray:
    """(height, width[, 1, 3 or 4]) of uint8, of uint16, or of floats in 0..1, as a picture."""
    if not array.size or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(
            "a picture is a (height, width, channels) array or a (channels, height, width) "
            f"tensor with 1, 3 or 4 channels; read that way, this one is {array.shape}"
        )
    levels = _to_levels(array)
    return to_array(Image.fromarray(levels[..., 0] if levels.shape[2:] == (1,) else levels))


def _to_levels(array: np.ndarray) -> np.ndarray:
    """uint8, uint16, or floats in 0..1, as uint8."""
    if array.dtype == np.uint8:
        return array
    peak = 65535 if array.dtype.str[1:] == "u2" else int(array.dtype.kind in "fb")
    if not peak or not -0.01 <= array.min() <= array.max() <= 1.01 * peak:
        span = f" from {array.min()} to {array.max()}" if array.dtype.kind in "fiu" else ""
        raise InputError(
            f"a picture holds uint8, uint16 or floats in 0..1, not {array.dtype}{span}"
        )
    return np.rint(array.clip(0, peak) * (255 / peak)).astype(np.uint8)


def write_picture(folder: Path, stem: str, picture: np.ndarray) -> Path:
    """Write a PNG under a name that is not taken. Returns its path."""
    encoded = io.BytesIO()
    Image.fromarray(picture).save(encoded, "PNG", compress_level=1)
    return write_new_file(folder, stem, ".png", encoded.getvalue())


def side_by_side(*pictures: np.ndarray) -> np.ndarray:
    """Pictures of one height from left to right, with white between them."""
    gap = np.full((len(pictures[0]), 8, 3), 255, np.uint8)
    return np.hstack([part for picture in pictures for part in (gap, picture)][1:])
