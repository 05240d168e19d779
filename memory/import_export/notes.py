"""A Markdown note as a document: a page to a section, with its front matter and links as written."""

import asyncio
import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

from memory.documents import Document, Page
from memory.errors import InputError
from memory.import_export.fields import LONGEST_TEXT, storable
from memory.import_export.history import origin_of
from memory.text.decoding import decode

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_LONGEST_NAME = 120  # a title and a heading stand in every citation


async def read_note(path: Path) -> Document | None:
    """None if the file is not Markdown."""
    return await asyncio.to_thread(_read, path) if path.suffix.lower() in (".md", ".markdown") else None


def parse_note(name: str, text: str) -> Document:
    front_matter, body = split_front_matter(re.sub(r"\r\n?", "\n", text))
    lines, tokens = body.split("\n"), MarkdownIt().disable("inline").parse(body)
    headings = {
        token.map[0]: words.content[:_LONGEST_NAME]
        for token, words in pairwise(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    }
    title = _title(front_matter) or name
    pages, carried = [], front_matter
    for start, end in pairwise(sorted({0, *headings, len(lines)})):
        section = "\n".join(lines[start:end]).strip()
        carried = f"{carried.strip()}\n\n{section}".strip()
        if (section and (start not in headings or "\n" in section)) or end == len(lines):  # else it is only a heading
            place = headings.get(start)
            pages.append(Page(carried, place if place != title else None))
            carried = ""
    return Document(title=title, origin=origin_of(name, text), pages=tuple(pages))


def split_front_matter(text: str) -> tuple[str, str]:
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def _read(path: Path) -> Document:
    name = storable(path.name)
    try:
        if path.stat().st_size > LONGEST_TEXT:
            raise InputError(f"{name} is larger than {LONGEST_TEXT // 10**6} MB. Split it into smaller notes.")
        return parse_note(storable(path.stem), storable(decode(path.read_bytes())))
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check its owner.") from error


def _title(front_matter: str) -> str | None:
    with suppress(yaml.YAMLError, RecursionError):  # a note with faulty front matter is still a note
        fields = yaml.load(front_matter, yaml.BaseLoader)  # every value stays text
        if isinstance(fields, dict) and isinstance(title := fields.get("title"), str):
            return " ".join(storable(title).split())[:_LONGEST_NAME]
    return None
