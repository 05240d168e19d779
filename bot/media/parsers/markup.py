"""HTML as headings, paragraphs and table rows. Word files and web pages come this way too."""

import re
from collections.abc import Iterator
from contextlib import suppress

import lxml.html
from cssselect import SelectorError
from lxml.html import HtmlElement
from lxml.html.defs import block_tags

from bot.media.parsers.appearance import STRIKE, box, numeral, script, struck, unread
from bot.media.parsers.pages import Heading, Page, by_heading
from bot.media.parsers.tables import find_header, is_title, row_lines

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = (block_tags - {"del", "ins"}) | {
    *("article", "aside", "br", "details", "figcaption", "figure", "footer", "header", "main", "nav", "option"),
    *("section", "summary"),
}
_UNSEEN = (
    "//title | //script | //style | //template | //noscript | //svg | //*[@hidden]"
    " | //body//*[contains(translate(@style, ' ', ''), 'display:none')]"
)
_UNREAD = {"img": "picture", "canvas": "drawing", "video": "video", "audio": "sound", "math": "formula"}
_UNREAD |= dict.fromkeys(("iframe", "object", "embed"), "embedded object")
_STRUCK = "//s | //strike | //del | //*[contains(@style, 'line-through')]"
_STRIKING_RULE = re.compile(r"(?<![^{}])([^{}]++)\{[^{}]*line-through")
_NOT_SHOWN_INPUTS = ("hidden", "password", "submit", "button", "reset", "image", "file")
# Outside running text, it is a style sheet that keeps <span>Area</span><span>54</span> apart.
_SIDE_BY_SIDE = "(//span | //a)[following-sibling::node()[1][self::span or self::a]][not(ancestor::p or ancestor::pre)]"
_NUMERALS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_LONGEST_SPAN = 100
_LIST_MARKER = re.compile(r"\s*(-|(\d+|[A-Za-z]|[ivxIVX]+)\.)\s*")


def looks_like_html(text: str) -> bool:
    start = r"\s*+(<\?xml[^>]*+>\s*+)?(?><!--.*?-->\s*+)*+<(!doctype\s+html|html|head|body)\b"
    return re.match(start, text, re.IGNORECASE | re.DOTALL) is not None


def parse_html(text: str) -> HtmlElement:
    # As bytes with their encoding named, so that a declaration in the text cannot contradict it.
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = lxml.html.document_fromstring(text.encode(errors="replace") + b"<p>", parser=parser)  # never empty
    for item in root.xpath(_SIDE_BY_SIDE):
        item.tail = " "
    _spell_out(root)
    for definition in root.xpath("//dt/following-sibling::*[1][self::dd]"):
        term = definition.getprevious()
        term.text, term.tail = f"{term.text_content().strip().rstrip(':')}: ", None
        term[:] = [definition]
        definition.tag = "span"  # on one line, so that no passage holds the value without its name
    return root


def _spell_out(root: HtmlElement) -> None:
    """Puts into the text what only its looks say."""
    for field in root.iter("input"):
        kind = field.get("type", "").lower()
        shown = box("checked" in field.attrib) if kind in ("checkbox", "radio") else field.get("value")
        if shown and kind not in _NOT_SHOWN_INPUTS:
            field.tail = f" {shown} {field.tail or ''}"
    for option in root.xpath("//select[.//option[@selected]]//option"):
        option.text = f"{box('selected' in option.attrib)} {option.text or ''}"
    for element in root.xpath("//sup[not(.//a)] | //sub"):
        element.text, element[:] = script(element.text_content(), "^" if element.tag == "sup" else "_"), []
        element.drop_tag()
    crossed = root.xpath(_STRUCK)
    for selectors in _STRIKING_RULE.findall(re.sub(r"(?s)/\*.*?\*/", "", " ".join(root.xpath("//style/text()")))):
        with suppress(SelectorError):
            crossed += root.cssselect(selectors.rpartition(";")[2])
    for element in dict.fromkeys(inner for outer in crossed for inner in outer.iter()):
        element.text = struck(element.text or "")
        for child in element:
            child.tail = struck(child.tail or "")
        if element.tag in ("s", "strike", "del"):
            element.tag = "span"  # a web page's extractor would drop it


def read_html(root: HtmlElement) -> Iterator[Page]:
    for unseen in root.xpath(_UNSEEN):
        if unseen is not root:
            unseen.drop_tree()
    return by_heading(_blocks(root))


def _blocks(element: HtmlElement) -> Iterator[str | Heading]:
    line = ""
    for part in _flow(element):
        if isinstance(part, str):
            line += part
        elif part or not _LIST_MARKER.fullmatch(line):  # a list's marker waits for its paragraph
            yield " ".join(line.replace(STRIKE * 2, "").split())
            yield from part
            line = ""
    yield " ".join(line.replace(STRIKE * 2, "").split())


def _flow(parent: HtmlElement) -> Iterator[str | list[str | Heading]]:
    """Running text as strings. A list ends the line, and holds finished blocks."""
    yield parent.text or ""
    start = parent.get("start", "")
    step = -1 if "reversed" in parent.attrib else 1
    number = int(start) if start.isdecimal() else 1 if step > 0 else len(parent.findall("li"))
    for element in parent:
        if element.tag in _HEADINGS:
            yield [Heading(_text(element))]
        elif element.tag in _UNREAD:
            yield f" {unread(_UNREAD[element.tag], element.get('alt') or element.get('alttext') or '')} "
        elif element.tag == "pre":
            yield [*element.text_content().splitlines()]
        elif element.tag == "table" and _holds_data(element):
            yield [*_table(element)]
        elif element.tag in _BLOCKS:
            yield []
            if element.tag == "li":
                number = int(value) if (value := element.get("value", "")).isdecimal() else number
                yield f"{numeral(number, _NUMERALS.get(parent.get('type'), ''))}. " if parent.tag == "ol" else "- "
                number += step
            yield from _flow(element)
            yield [""]
        else:
            yield from _flow(element)
            address = element.get("href", "")
            if address.startswith(("http://", "https://")) and address not in element.text_content():
                yield f" ({address})"
        yield element.tail or ""


def _text(element: HtmlElement) -> str:
    return " ".join(block.text if isinstance(block, Heading) else block for block in _blocks(element)).strip()


def _holds_data(table: HtmlElement) -> bool:
    """Old pages and e-mails use tables for layout."""
    return bool(table.xpath(".//tr[count(td|th) > 1]")) and not table.xpath(".//table | .//td//h1 | .//td//h2")


def _table(table: HtmlElement) -> Iterator[str]:
    yield from map(_text, table.iter("caption"))
    elements = [cells for row in table.iter("tr") if (cells := row.xpath("td|th"))]
    rows = _grid(elements)
    while len(rows) > 1 and len(elements[0]) == 1 and is_title(rows[0]):
        yield rows[0][0]
        rows, elements = rows[1:], elements[1:]
    marked = next((index for index, cells in enumerate(elements) if not all(map(_is_label, cells))), 0)
    if marked:
        # Several header rows become one: "2024" above "Q1" is "2024 Q1".
        names = [" ".join(dict.fromkeys(column)) for column in zip(*rows[:marked], strict=True)]
        yield from row_lines([names, *rows[marked:]], header=0)
    elif len(rows[0]) == 2 or all(cells[0].tag == "th" for cells in elements):
        yield from row_lines(rows, header=None)  # each row names itself: "Floor | 3"
    else:
        yield from row_lines(rows, find_header(rows))


def _is_label(cell: HtmlElement) -> bool:
    bold = "".join(cell.xpath(".//text()[ancestor::b or ancestor::strong or ancestor::thead]"))
    return bool(cell.tag == "th" or bold.split() == cell.text_content().split())


def _grid(rows: list[list[HtmlElement]]) -> list[list[str]]:
    """A merged cell is repeated in every row and column that it covers."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for top, cells in enumerate(rows):
        left = 0
        for cell in cells:
            while left in grid[top]:
                left += 1
            covered = dict.fromkeys(range(left, left + _span(cell, "colspan")), _text(cell))
            for row in grid[top : top + _span(cell, "rowspan")]:
                row.update(covered)
    width = max(max(row) for row in grid) + 1
    return [[row.get(column, "") for column in range(width)] for row in grid]


def _span(cell: HtmlElement, attribute: str) -> int:
    value = cell.get(attribute, "")
    return min(max(int(value), 1), _LONGEST_SPAN) if value.isdecimal() else 1
