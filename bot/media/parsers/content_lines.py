"""What iCalendar and vCard files have in common."""

import re

from memory import decode


def text_of(data: bytes) -> str:
    """With its folded lines joined. That is done on the bytes too, since a fold may split a character."""
    if b"\0" not in data:
        data = re.sub(rb"\r*\n[ \t](?=[\x80-\xbf])", b"", data)
    return re.sub(r"\r*\n|\r", "\r\n", decode(data).replace("\0", "").replace("\ufeff", ""))


def blocks(text: str, name: str) -> list[str]:
    """Each component of this name, up to the next one. One that was cut short is left for its parser to refuse."""
    found = []
    for body in re.split(rf"(?im)^[ \t]*BEGIN:{name}[ \t]*\r\n", text)[1:]:
        end = re.search(rf"(?im)^END:{name}", body)
        found.append(f"BEGIN:{name}\r\n{body[: end.end()] if end else body}\r\n")
    return found
