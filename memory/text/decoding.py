"""Bytes as text. chardet reads the most files rightly in `benchmarks/decoding.py`."""

import codecs

import chardet


def encoding_of(data: bytes) -> str:
    """For these bytes and whatever follows them, so ASCII is taken for UTF-8."""
    name = codecs.lookup(chardet.detect(data, max_bytes=len(data) + 1)["encoding"] or "ascii").name
    return "utf-8" if name == "ascii" else name


def decode(data: bytes) -> str:
    """Text from a file, however it was saved."""
    return data.decode(encoding_of(data), errors="replace")
