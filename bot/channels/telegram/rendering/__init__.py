"""Text as Telegram takes it: parts that each fit a message, with entities in place of markup."""

from bot.channels.telegram.rendering.layout import Run, lay_out
from bot.channels.telegram.rendering.parts import Part, split

__all__ = ["Part", "plain", "render"]

# Parsing holds the caller up, and no model's answer is this long. Longer text is sent whole, with its markup.
MAX_MARKDOWN = 65_536


def render(markdown: str) -> list[Part]:
    """The messages that show `markdown`, which may be half-written. There are none if it has nothing visible."""
    if len(markdown) > MAX_MARKDOWN:
        return plain(markdown)
    return split(lay_out(_encodable(markdown))) or plain(markdown)


def plain(text: str) -> list[Part]:
    """The messages that show `text` as it is. There are none if it has nothing visible."""
    return split([Run(_encodable(text))])


def _encodable(text: str) -> str:
    """A stream can cut an emoji's surrogate pair in two: join the halves, and replace one left alone."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
