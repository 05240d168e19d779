"""The part of an answer that is read aloud."""

import re
import textwrap

from markdown_it import MarkdownIt

from bot.media.links import find_links

PART_CHARS = 2000  # OpenAI takes 4,096 characters or 2,000 tokens, by the model
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_SOURCE_LINE = re.compile(r"^- .* <https?://\S+>$", re.MULTILINE)  # as the bot lists an answer's sources


def spoken_parts(answer: str) -> list[str]:
    """Return the answer's words without markup, code or addresses, in parts that a speech model takes."""
    lines = []
    for block in _MARKDOWN.parse(_SOURCE_LINE.sub("", answer)):
        pieces = []
        for token in block.children or ():
            if token.type == "text":
                pieces.append(token.content)
            elif token.type in ("softbreak", "hardbreak"):
                pieces.append("\n")
        lines.append("".join(pieces))
    text = "\n".join(filter(None, lines))
    for link in sorted(find_links(text), key=len, reverse=True):
        text = text.replace(link, "").replace(link.partition("://")[2], "")
    if not any(character.isalnum() for character in text):
        return []
    return textwrap.wrap(re.sub(r" +", " ", text), PART_CHARS, replace_whitespace=False)
