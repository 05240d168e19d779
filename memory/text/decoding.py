"""Bytes as text. Of four libraries, cchardet read the most files rightly: docs/media.md has the figures."""

import codecs

import cchardet


def encoding_of(data: bytes) -> str:
    """For these bytes and whatever follows them, so ASCII is taken for UTF-8."""
    try:
        name = codecs.lookup(cchardet.detect(data)["encoding"] or "ascii").name
    except LookupError:  # it knows a few that Python does not
        name = "ascii"
    return "utf-8" if name == "ascii" else name


def decode(data: bytes) -> str:
    """Text from a file, however it was saved."""
    return data.decode(encoding_of(data), errors="replace")
