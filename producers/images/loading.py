"""From a story's image, a URL or a path, to a small picture."""

import warnings
from io import BytesIO
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from producers.download import MAX_BYTES, DownloadError, download
from producers.stories import is_web_url

Picture = NDArray[np.uint8]  # height x width x RGB, at most SIDE pixels on a side

SIDE = 256
MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")

# Pillow warns only about images that MAX_PIXELS refuses anyway.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class ImageError(Exception):
    def __init__(self, cause: Literal["unavailable", "broken", "huge"], detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


def fetch(image: str, *, allow_private: bool = False) -> bytes:
    try:
        if is_web_url(image):
            return download(image, allow_private=allow_private)
        path = Path(image)
        if not path.is_file():  # also a pipe or a device, which might never end
            raise ImageError("unavailable", f"no file {image!r}")
        if path.stat().st_size > MAX_BYTES:
            raise ImageError("huge", f"over the limit of {MAX_BYTES >> 20} MiB")
        return path.read_bytes()
    except (DownloadError, OSError) as error:
        raise ImageError("unavailable", str(error)) from None


def decode(data: bytes) -> Picture:
    """Pillow tells the size before it decodes, and decodes a large JPEG straight to a small one."""
    try:
        image: Image.Image = Image.open(BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        image.draft("RGB", (SIDE, SIDE))
        image = _in_rgb(image)
        image.thumbnail((SIDE, SIDE), Image.Resampling.BILINEAR)
        return np.asarray(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise ImageError("huge", f"over the limit of {MAX_PIXELS:,} pixels") from None
    except Exception:  # each decoder fails in its own way
        raise ImageError("broken", f"not a whole image in {', '.join(FORMATS)}") from None


def _in_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # converting would clip it to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # as a page would show it
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def is_named_as_image(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in FORMATS
