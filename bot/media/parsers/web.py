"""What a link led to: a page's main text, or a file."""

import re
from collections.abc import Iterator
from copy import deepcopy
from itertools import chain
from pathlib import PurePosixPath

from lxml.html import HtmlElement

from bot.media.causes import Cause, UnreadableError
from bot.media.parsers.files import as_text, read_binary, read_text
from bot.media.parsers.markup import looks_like_html, parse_html, read_html
from bot.media.parsers.pages import Page, at_place, report

_SUFFIXES = {"text/csv": ".csv", "text/tab-separated-values": ".tsv", "text/markdown": ".md"}
_FURNITURE = "//nav | //footer | //button | //select"
_DECORATION = "//img | //iframe | //video | //canvas"  # a site has too many to mark each
_MENU_LINKS = "//a[not(ancestor::p or starts-with(@href, 'tel:') or starts-with(@href, 'mailto:'))]"
_NOTICE_LENGTH = 400  # a page with less text than a paragraph may be only a login form or a notice
_SPINNER_LENGTH = 30  # "Loading…", and the site's name
_REST = "elsewhere on the page"
# How a site tells search engines, in schema.org's terms, that a page is behind a paywall.
_PAYWALL = re.compile(r'"isAccessibleForFree"\s*:\s*"?false', re.IGNORECASE)
_TEASER = "[The site keeps this page for subscribers, so this may be only its beginning.]"  # for the model


def read(data: bytes, name: str, content_type: str) -> bytes:
    try:
        if pages := read_binary(data):
            return report(pages)
        text = as_text(data)
        if "html" not in content_type and not looks_like_html(text):
            return report(read_text(text, _SUFFIXES.get(content_type, PurePosixPath(name).suffix.lower())))
    except UnreadableError as error:
        raise UnreadableError(Cause.NOT_A_PAGE if error.cause is Cause.UNSUPPORTED else error.cause) from None
    root = parse_html(text)
    title = root.xpath("string(//title[not(ancestor::svg)])").strip() or root.xpath("string(//h1)")
    pages = _read_page(root)
    if _PAYWALL.search(text):
        pages = chain([Page(_TEASER, None)], pages)
    return report(pages, title)


def _read_page(root: HtmlElement) -> Iterator[Page]:
    import trafilatura

    seen = _text_without(root, f"{_FURNITURE} | {_MENU_LINKS}")
    if len(seen) < _NOTICE_LENGTH:
        _check_for_wall(root)

    for inline in root.xpath("//code[not(ancestor::pre)]"):
        inline.drop_tag()  # the extractor would make a block of it, in the middle of its sentence
    main = trafilatura.extract(root, output_format="html", favor_recall=True, include_comments=False)
    pages = list(read_html(parse_html(main or "")))
    yield from pages

    # The extractor looks for an article, so it drops the price in a listing's header and the agent in its sidebar.
    known = _letters("".join(page.text for page in pages))
    rest = (line for line in dict.fromkeys(seen.splitlines()) if _letters(line) not in known)
    yield from at_place(rest, _REST if pages else None)


def _check_for_wall(root: HtmlElement) -> None:
    if root.xpath("//input[@type='password' or contains(@autocomplete, 'username')]"):
        raise UnreadableError(Cause.NEEDS_LOGIN)
    shown = _text_without(root, _FURNITURE)  # an index page is all links
    said = shown + " ".join(root.xpath("//noscript//text()"))
    asks = "javascript" in said.lower() and len(shown) < _NOTICE_LENGTH
    if root.xpath("//script") and (asks or len(shown) < _SPINNER_LENGTH):
        raise UnreadableError(Cause.NEEDS_JAVASCRIPT)


def _text_without(root: HtmlElement, path: str) -> str:
    copy = deepcopy(root)
    for element in copy.xpath(f"{path} | {_DECORATION}"):
        element.drop_tree()
    return "\n".join(page.text for page in read_html(copy))


def _letters(text: str) -> str:
    """Without the addresses of links, which the extractor leaves out."""
    return re.sub(r"\(https?://\S+\)|\W", "", text)
