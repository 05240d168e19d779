"""Lays Markdown out as styled text: its blocks, the emphasis and links within them, and tables for a narrow screen."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

import regex
from markdown_it.common.normalize_url import normalizeLink
from markdown_it.token import Token

from bot.channels.telegram.rendering.markdown import parse

_BULLETS = "•◦"
_CHECKBOXES = {"[ ] ": "☐", "[x] ": "☑", "[X] ": "☑"}
_INDENT = "    "
_RULE = "———"
_LANGUAGE = r"(?a)[\w+#.-]{1,32}"

# Telegram refuses a whole message for one address that it dislikes, so this is stricter than Telegram is.
_WEB_ADDRESS = r"(?ai)https?://(?:[\w-]+\.)+[a-z0-9-]+(?::(?P<port>[1-9]\d{0,4}))?(?:[/?#][!-~]*)?"
_MAX_ADDRESS = 2048

# Telegram wraps a code block instead of scrolling it, which ruins a grid. A small phone fits about this many columns.
_GRID_WIDTH = 32
_GUTTER = "  "
# A card repeats the header for every row, which reads well only while the header is short.
_MAX_CARD_HEADER = 200

_NUMBER = r"[\p{Sc}+−~-]?\d[\d\s.,]*[%\p{Sc}k]?|"
# Letters that a monospaced font draws one cell wide, from left to right, and the signs that go with them.
_MONOSPACED = r"[\x20-\x7e\p{Latin}\p{Cyrillic}\p{Greek}\p{Sc}\xa0-\xbf×÷−–—‘’“”…№≈≤≥]*"


@dataclass(frozen=True, slots=True)
class Style:
    type: str  # of a Telegram entity
    url: str | None = None
    language: str | None = None


BOLD = Style("bold")
ITALIC = Style("italic")
STRIKETHROUGH = Style("strikethrough")
CODE = Style("code")
QUOTE = Style("blockquote")
_EMPHASIS = {"strong": BOLD, "em": ITALIC, "s": STRIKETHROUGH}


@dataclass(frozen=True, slots=True)
class Run:
    """A stretch of text that has one style throughout."""

    text: str
    styles: tuple[Style, ...] = ()  # outermost first

    def within(self, outer: Style) -> "Run":
        """Telegram nests no style in itself, and code in nothing but a quote."""
        if outer in self.styles or (CODE in self.styles and outer != QUOTE):
            return self
        return Run(self.text, (outer, *self.styles))


Line = list[Run]
Row = list[Line]  # of a table


def styled(line: Line, style: Style) -> Line:
    return [run.within(style) for run in line]


def joined(lines: Iterable[Line], separator: str) -> Line:
    return [run for line in lines for run in (Run(separator), *line)][1:]


def text_of(line: Line) -> str:
    return "".join(run.text for run in line)


def preformatted(text: str, language: str | None = None) -> Line:
    return [Run(text, (Style("pre", language=language),))]


@dataclass(frozen=True)
class _Block:
    token: Token
    children: list["_Block"]


def lay_out(markdown: str) -> Line:
    return joined(_lines(_nest(iter(parse(markdown))), depth=0), "\n")


def _nest(tokens: Iterator[Token]) -> list[_Block]:
    """markdown-it's own tree also descends into emphasis, which can nest deeper than Python's stack."""
    blocks = []
    for token in tokens:
        if token.nesting < 0:
            break
        blocks.append(_Block(token, _nest(tokens) if token.nesting else []))
    return blocks


def _lines(blocks: list[_Block], depth: int, tight: bool = False) -> list[Line]:
    """`depth` counts the lists around the blocks."""
    lines: list[Line] = []
    for block in blocks:
        if lines and not tight:
            lines.append([])
        lines += _block(block, depth)
    return lines


def _block(block: _Block, depth: int) -> list[Line]:
    token, children = block.token, block.children
    match token.type:
        case "paragraph_open":
            return _broken_at_newlines(_inline(children[0].token))
        case "heading_open":
            return [styled(_inline(children[0].token), BOLD)]
        case "blockquote_open":
            return [styled(joined(_lines(children, depth), "\n"), QUOTE)]
        case "bullet_list_open" | "ordered_list_open":
            return _lines(children, depth, tight=all(map(_is_tight, children)))
        case "list_item_open":
            return _item(token, _lines(children, depth + 1, tight=_is_tight(block)), depth)
        case "table_open":
            return _table([[_inline(cell.token) for cell in row.children] for row in children])
        case "hr":
            return [[Run(_RULE)]]
        case _:
            return [_code(token)]


def _is_tight(item: _Block) -> bool:
    return all(child.token.hidden for child in item.children if child.token.type == "paragraph_open")


def _broken_at_newlines(runs: Line) -> list[Line]:
    lines: list[Line] = [[]]
    for run in runs:
        first, *others = run.text.split("\n")
        lines[-1].append(Run(first, run.styles))
        lines += ([Run(text, run.styles)] for text in others)
    return lines


def _item(token: Token, lines: list[Line], depth: int) -> list[Line]:
    bullet = _BULLETS[min(depth, len(_BULLETS) - 1)]
    # A number stays as it was written, and so does a lone `-` or `*`.
    marker = token.info + token.markup if token.info or not lines else bullet
    first: Line = []
    if lines and _takes_indent(lines[0]):
        first, *lines = lines
        if not token.info and not first[0].styles and (box := _CHECKBOXES.get(first[0].text[:4])):
            marker, first = box, [Run(first[0].text[4:]), *first[1:]]
        marker += " "
    return [[Run(marker), *first], *([Run(_INDENT), *line] if _takes_indent(line) else line for line in lines)]


def _takes_indent(line: Line) -> bool:
    """Telegram draws code and quotes as boxes of the full width."""
    return bool(line) and not any(style.type in ("pre", "blockquote") for style in line[0].styles)


def _code(token: Token) -> Line:
    info, code = token.info.strip(), token.content.rstrip()
    if code and regex.fullmatch(_LANGUAGE, info):
        return preformatted(code, info)
    return preformatted(f"{info}\n{code}".strip("\n"))


def _inline(token: Token) -> Line:
    return _until_link_ends(iter(token.children or ()))


def _until_link_ends(tokens: Iterator[Token]) -> Line:
    line: Line = []
    depth: Counter[Style] = Counter()
    for token in tokens:
        if token.tag in _EMPHASIS:
            depth[_EMPHASIS[token.tag]] += token.nesting
            continue
        match token.type:
            case "link_close":
                break
            case "link_open" if token.markup == "autolink":  # Telegram finds a bare address by itself
                runs = _until_link_ends(tokens)
            case "link_open":
                runs = _link(_until_link_ends(tokens), token)
            case "image":
                runs = _link([Run(token.content)], token)
            case "code_inline":
                runs = [Run(token.content, (CODE,))]
            case _:
                runs = [Run(token.content)]
        for style in reversed(depth):
            if depth[style] > 0:
                runs = styled(runs, style)
        line += runs
    return line


def _link(label: Line, token: Token) -> Line:
    """A link, or else the very characters that looked like one: `handlers[0](event)` is not a link."""
    address = str(token.attrs.get("href") or token.attrs.get("src", ""))
    title = f' "{token.attrs["title"]}"' if "title" in token.attrs else ""
    url = normalizeLink(address)
    if not _is_valid(url):
        return [Run("![" if token.type == "image" else "["), *label, Run(f"]({address}{title})")]
    if not text_of(label).strip():
        label = [Run(address)]
    link = Style("text_link", url=url)
    return [*(_linked(run, link) for run in label), Run(title)]


def _linked(run: Run, link: Style) -> Run:
    """A link can hold emphasis, but no code. A badge, which is an image inside a link, keeps the outer address."""
    return Run(run.text, (link, *(style for style in run.styles if style in _EMPHASIS.values())))


def _is_valid(url: str) -> bool:
    match = len(url) <= _MAX_ADDRESS and regex.fullmatch(_WEB_ADDRESS, url)
    return bool(match and int(match["port"] or 0) < 2**16)


def _table(rows: list[Row]) -> list[Line]:
    """A grid where one fits, or else a card or a line for each row."""
    rows = [[_with_line_breaks(cell) for cell in row] for row in rows]
    if grid := _grid(rows):
        return [preformatted(grid)]
    header, *body = rows
    if body and len(header) > 2 and len(text_of(joined(header, ": "))) <= _MAX_CARD_HEADER:
        return [line for row in body for line in ([], *_card(header, row))][1:]
    return [styled(joined(header, " — "), ITALIC), *(_row_on_a_line(row) for row in body)]


def _with_line_breaks(cell: Line) -> Line:
    """`<br>` is the only way to break a line in a cell, and models use it."""
    return [run if run.styles else Run(regex.sub(r"\s?<br ?/?>\s?", "\n", run.text)) for run in cell]


def _grid(rows: list[Row]) -> str | None:
    has_links = any(style.url for row in rows for cell in row for run in cell for style in run.styles)
    if has_links or max(map(len, rows)) * len(_GUTTER) > _GRID_WIDTH:
        return None
    columns = list(zip_longest(*(map(text_of, row) for row in rows), fillvalue=""))
    widths = [max(map(len, column)) for column in columns]
    if sum(widths) + len(_GUTTER) * (len(widths) - 1) > _GRID_WIDTH:
        return None
    if not all(_is_monospaced(cell) for column in columns for cell in column):
        return None
    padded = [_padded(column, width) for column, width in zip(columns, widths, strict=True)]
    return "\n".join(_GUTTER.join(cells).rstrip() for cells in zip(*padded, strict=True))


def _is_monospaced(text: str) -> bool:
    return bool(regex.fullmatch(_MONOSPACED, text)) and "F" not in map(unicodedata.east_asian_width, text)


def _padded(column: tuple[str, ...], width: int) -> list[str]:
    heading, *cells = column
    pad = str.rjust if all(regex.fullmatch(_NUMBER, cell) for cell in cells) else str.ljust
    return [pad(cell, width) for cell in (heading, "-" * width, *cells)]


def _card(header: Row, row: Row) -> list[Line]:
    title, *fields = (_field(name or [], cell or []) for name, cell in zip_longest(header, row))
    return [styled(title, BOLD), *([Run("• "), *field] for field in fields if field)]


def _field(name: Line, cell: Line) -> Line:
    return [*name, Run(": "), *cell] if name else cell


def _row_on_a_line(row: Row) -> Line:
    first, *rest = row
    return [Run("• "), *joined([styled(first, BOLD), *rest], " — ")]
