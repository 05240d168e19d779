"""Marks text in a prompt as data."""

import re

TAGS = ("memory", "profile", "summary", "quote", "forwarded", "note", "preferences")
_TAG_START = re.compile(rf"<(?=\s*/?\s*(?:{'|'.join(TAGS)})\s*>)", re.IGNORECASE)


def defuse(text: str) -> str:
    """The same words, unable to open or close a fence."""
    return _TAG_START.sub("‹", text)


def fence(text: str, tag: str = "memory") -> str:
    return f"<{tag}>\n{defuse(text)}\n</{tag}>"
