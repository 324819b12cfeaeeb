"""Turns the addresses in untrusted stories into ones that a page may use."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from urllib.parse import quote

from PIL import Image, ImageOps

from producers.stories import is_web_url

PICTURE_ROUTE = "pictures/"  # relative to the page
THUMBNAIL_SIDE = 560
FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"]


def web_link(url: str | None) -> str | None:
    return url if url and is_web_url(url) else None


class Pictures:
    """A story can name any file. Only pictures inside `folders` are shown, and only re-encoded."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        self._folders = [folder.resolve() for folder in folders]

    def address(self, image: str | None) -> str | None:
        if not image:
            return None
        if is_web_url(image):
            # Plain http would let a story send the reader's browser to a device in their network.
            return "https:" + image.partition(":")[2]
        path = _real_file(Path(image))
        for number, folder in enumerate(self._folders):
            if path and path.is_relative_to(folder):
                return f"{PICTURE_ROUTE}{number}/{quote(bytes(path.relative_to(folder)))}"
        return None

    def thumbnail(self, number: int, name: str) -> bytes | None:
        """The JPEG behind an address, or None if there is no such picture."""
        if number >= len(self._folders):
            return None
        path = _real_file(self._folders[number] / name)
        if not path or not path.is_relative_to(self._folders[number]):
            return None
        jpeg = BytesIO()
        try:
            with Image.open(path, formats=FORMATS) as image:
                image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
                ImageOps.exif_transpose(image).convert("RGB").save(jpeg, "JPEG", quality=78)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            return None
        return jpeg.getvalue()


def _real_file(path: Path) -> Path | None:
    try:
        return path.resolve() if path.is_file() else None
    except OSError:  # a name that is too long, say
        return None
