"""Finds marks in a model's text, which may be half-written, and may show the same marks inside code."""

from collections.abc import Callable

import regex

Match = regex.Match[str]

_CODE = r"(?P<code>```.*?(?:```|\Z)|`[^`\n]+`)"
_LONGEST_MARK = 160
_PLAIN_WORDS = regex.compile(r"(?:\p{L}+ ?){1,2}")  # far likelier the answer's own, and an answer may stop there


def pattern(source: str) -> regex.Pattern[str]:
    return regex.compile(source, regex.DOTALL | regex.MULTILINE)


class Marks:
    """Tags, tokens or notation that a regular expression describes."""

    # An answer can still talk about a tag: in the middle of a sentence it does not count.
    BETWEEN_SENTENCES = r"(?<=(?:^|[.!?。！？>])[ \t]*)"

    def __init__(self, source: str) -> None:
        self._anywhere = pattern(source)
        self._or_code = pattern(f"{source}|{_CODE}")

    def replace(self, text: str, by: Callable[[Match], str] = lambda _: "") -> str:
        """Replace or remove those that stand outside code."""
        return self._or_code.sub(lambda found: found["code"] or by(found), text)

    def before_unfinished(self, text: str) -> str:
        """The text without an end that the next chunk of a stream may turn into a mark."""
        for found in self._anywhere.finditer(text, pos=max(0, len(text) - _LONGEST_MARK), partial=True):
            if found.partial and not _PLAIN_WORDS.fullmatch(found[0]):
                return text[: found.start()]
        return text
