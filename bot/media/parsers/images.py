"""Any common picture becomes a small JPEG."""

from io import BytesIO

import pi_heif
from PIL import Image, ImageDraw, ImageOps, UnidentifiedImageError

from bot.media import limits
from bot.media.causes import Cause, UnreadableError
from bot.media.formats import is_image

_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")  # not EPS, which would run Ghostscript
_QUALITY = 85
_NOTICE_HEIGHT = 32


def shrink(data: bytes) -> bytes:
    pi_heif.register_heif_opener()
    Image.MAX_IMAGE_PIXELS = None  # our own limit follows
    try:
        image: Image.Image = Image.open(BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        raise UnreadableError(Cause.BROKEN if is_image(data) else Cause.NOT_AN_IMAGE) from None
    if image.width * image.height > limits.PIXELS:
        raise UnreadableError(Cause.TOO_MANY_PIXELS)
    pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1  # a scan or a fax

    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda level: level / 257).convert("L")  # a plain conversion clips to white
    elif image.mode not in ("RGB", "RGBA", "L", "CMYK"):
        image = image.convert("RGBA")  # a palette or one bit a pixel would be scaled without smoothing
    image.thumbnail((limits.IMAGE_SIDE, limits.IMAGE_SIDE))
    upright = ImageOps.exif_transpose(image).convert("RGBA")

    # A new image inherits no metadata, and shows white where the old one was transparent.
    canvas = Image.new("RGB", upright.size, "white")
    canvas.paste(upright, mask=upright)
    if pages > 1:
        canvas = _with_notice(canvas, f"Page 1 of {pages}. The other pages were not read.")
    output = BytesIO()
    canvas.save(output, "JPEG", quality=_QUALITY)
    return output.getvalue()


def _with_notice(image: Image.Image, notice: str) -> Image.Image:
    """Add a line of text below the picture, where any model that is shown the picture reads it."""
    image.thumbnail((limits.IMAGE_SIDE, limits.IMAGE_SIDE - _NOTICE_HEIGHT))
    taller = ImageOps.expand(image, (0, 0, 0, _NOTICE_HEIGHT), "white")
    ImageDraw.Draw(taller).text((4, image.height + 4), notice, "black", font_size=_NOTICE_HEIGHT * 2 // 3)
    return taller
