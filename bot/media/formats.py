"""What a file is, judged by its first bytes. Cheap enough for the bot's own process."""

import filetype

from memory import decode

_HEAD = 8_192
IMAGE_FORMATS = {"jpg", "png", "apng", "gif", "webp", "bmp", "tif", "heic", "avif"}


def extension(data: bytes) -> str | None:
    """The usual extension of a binary format, such as "ogg". None for text and for what is unknown."""
    head = data[:_HEAD]
    # Some signatures are plain letters: a list of cars that starts with "BMW" is no bitmap.
    return filetype.guess_extension(head) if b"\0" in head else None


def begins_with(data: bytes, line: str) -> bool:
    """Whether it is a text that opens with this line, in any encoding and any case."""
    return decode(data[:_HEAD]).lstrip("\ufeff \t\r\n").upper().startswith(line)


def is_image(data: bytes) -> bool:
    return extension(data) in IMAGE_FORMATS


def is_audio(data: bytes) -> bool:
    """True for video too: the first bytes do not tell a phone's voice memo from a film."""
    found = extension(data)
    return found is not None and filetype.get_type(ext=found).mime.startswith(("audio/", "video/"))
