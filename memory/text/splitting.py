"""Cuts a text into passages short enough for the embedder to read whole."""

from collections.abc import Iterator

import regex

# In characters. The default embedder reads 128 tokens, which is about 500 characters of English or Russian.
LONGEST = 500
# A long text is cut into pieces of about this size: two or three sentences.
TARGET = 340

# Where to cut, best first: after a paragraph, a sentence, a clause, a word, any character.
_BREAKS = tuple(
    regex.compile(pattern)
    for pattern in (r"\n\s*\n", r"(?<=\w\w[.!?…][\"»”)]?)\s|[。！？।]|\n", r"[,;:]\s|[，；、]", r"\s", r"\X")
)
# A blank line, or a line that ends with a sentence. A PDF's other line breaks are only where the page ended.
_PARAGRAPH_END = regex.compile(r"\n\s*\n|(?<=\w[.!…。！।][\"»”)]?[ \t]*)\n")
# A question, an introduction or a heading belongs with what follows it.
_LEAD_IN = regex.compile(r"(?s:.*)[:?：？؟]|(?:#+ .+|(?:\S+ ){,3}\S{,30})(?<![.!…。！।])|[\d.]+")
_MARKUP = regex.compile(r"[*#`|]+|^\s*(?:-+|\d+\.)\s", regex.MULTILINE)
_DENSE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_DENSE_WIDTH = 3  # such a character says as much as three letters


def split(text: str) -> list[tuple[int, int]]:
    """The start and end of each passage. Together they hold all of the text but the space between them."""
    spans = []
    start = 0
    while start < len(text):
        end = _next_cut(text, start)
        piece = text[start:end]
        if piece.strip():
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
        start = end
    return spans


def split_paragraphs(text: str) -> list[tuple[int, int]]:
    """The same, but no passage runs on from one paragraph to the next."""
    return [
        (first + start, first + stop) for first, last in _paragraphs(text) for start, stop in split(text[first:last])
    ]


def opening(text: str, length: int) -> str:
    """The first words of a passage, without Markdown's marks."""
    plain = " ".join(_MARKUP.sub(" ", text).split())
    least, most = int(length / _width(plain)), int(1.2 * length / _width(plain))
    end = plain.find(" ", least, most)
    return plain[: end if end > 0 else most] or text


def _width(text: str) -> float:
    """How many letters each of its characters is worth."""
    return 1 + (_DENSE_WIDTH - 1) * len(_DENSE.findall(text)) / max(len(text), 1)


def _paragraphs(text: str) -> Iterator[tuple[int, int]]:
    start = line = 0
    for end in _PARAGRAPH_END.finditer(text):
        if not _LEAD_IN.fullmatch(text[line : end.start()].strip()):
            yield start, end.start()
            start = end.end()
        line = end.end()
    yield start, len(text)


def _next_cut(text: str, start: int) -> int:
    ahead = text[start : start + LONGEST]
    width, left = _width(ahead), len(text) - start
    if left * width <= LONGEST:
        return len(text)
    ideal = left / max(2, round(left * width / TARGET))
    for pattern in _BREAKS:
        cuts = [found.end() for found in pattern.finditer(ahead) if 0.75 * ideal <= found.end() <= 1.35 * ideal]
        if cuts:
            return start + min(cuts, key=lambda cut: abs(cut - ideal))
    return start + round(ideal)
