"""What iCalendar and vCard files have in common."""

import re
from itertools import pairwise

from memory import decode

_FOLDED = re.compile(r"[ \t]+\S")


def text_of(data: bytes) -> str:
    """With the standard's line ends. A space at one counts only where the line is folded."""
    if b"\0" not in data:
        data = re.sub(rb"\r*\n[ \t](?=[\x80-\xbf])", b"", data)  # some programs fold inside a character
    lines = re.split(r"\r\r\n|\r\n|\r|\n", decode(data).replace("\0", "").replace("\ufeff", ""))
    kept = (line if _FOLDED.match(following) else line.rstrip() for line, following in pairwise([*lines, ""]))
    return "\r\n".join([*kept, ""])


def blocks(text: str, name: str) -> list[str]:
    """Each component of this name, up to the next one. One that was cut short is left for its parser to refuse."""
    found = []
    for body in re.split(rf"(?im)^[ \t]*BEGIN:{name}[ \t]*\r\n", text)[1:]:
        end = re.search(rf"(?im)^END:{name}", body)
        found.append(f"BEGIN:{name}\r\n{body[: end.end()] if end else body}\r\n")
    return found
