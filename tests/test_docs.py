"""The manual agrees with the code. Its Python examples are run by test_contributing_example.py and test_memories.py."""

import re
import shlex
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt
from typer.main import get_group

from bot.cli import build_cli
from memory import load_template
from scripts import reference
from tests.process import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = ["bot", "memory", "benchmarks", "scripts", "examples", "tests/release", ".github", ".ci"]
COMMANDS = get_group(build_cli()).commands

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def parse(text):
    """Return the blocks, each followed by the spans inside it."""
    blocks = MarkdownIt().enable("table").parse(text)
    return [token for block in blocks for token in (block, *(block.children or ()))]


def anchors(page):
    """Return the anchors that GitHub makes of the page's headings."""
    tokens = parse(page.read_text())
    titles = [tokens[number + 1].content for number, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def leads_somewhere(link, page):
    address = urlsplit(link)
    if address.scheme:
        return True
    target = page.parent / address.path if address.path else page
    return target.exists() and (not address.fragment or address.fragment in anchors(target))


def broken_links(page):
    text = page.read_text()
    links = [token.attrs.get("href") or token.attrs.get("src") for token in parse(text)]
    links += re.findall(r'<img src="(.*?)"', text)
    return [link for link in links if link and not leads_somewhere(link, page)]


def code_lines(text):
    for token in parse(text):
        if token.type in ("code_inline", "code_block") or token.info == "sh":
            yield from token.content.splitlines()


def options_in(arguments):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(shlex.split(arguments, comments=True))))


def options_of_module(name):
    """Return the options that a runnable module's source names, or None if there is no such module."""
    spec = find_spec(name)
    if spec and spec.submodule_search_locations:
        spec = find_spec(f"{name}.__main__")
    if spec:
        return {"--help", *re.findall(r"--[\w-]+", Path(spec.origin).read_text())}
    return None


def can_be_run(line):
    """Return whether the project's commands in a line of shell exist, with their options."""
    for name, arguments in re.findall(r"(?<![\w.])mnemogram (?!mnemogram|sh )([a-z]+)([^'<>|&]*)", line):
        if name not in COMMANDS:
            return False
        known = {option for each in COMMANDS[name].params for option in (*each.opts, *each.secondary_opts)}
        if options_in(arguments) - known:
            return False
    for name, arguments in re.findall(r"(?:^|-m )((?:benchmarks|scripts)\.[\w.]+)(.*)", line):
        known = options_of_module(name)
        if known is None or options_in(arguments) - known:
            return False
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    return all(target in targets for target in re.findall(r"(?:^|or: )make ([a-z]+)", line))


def source_files():
    yield from (path for path in ROOT.iterdir() if path.is_file() and path.name != ".env")
    for folder in SOURCES:
        yield from (path for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc")


def test_the_reference_is_what_the_code_says():
    assert reference.PAGE.read_text() == reference.render(), "Run `python -m scripts.reference`."


@each_page
def test_every_link_leads_somewhere(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# It's here\n[a](#its-here) [b](page.md#gone) ![c](gone.png)")
    assert broken_links(page) == ["page.md#gone", "gone.png"]


def test_every_page_that_the_code_names_exists():
    broken = [
        (path.name, link)
        for path in source_files()
        for link in re.findall(r"(?<![\w/])docs/\w+\.md(?:#[\w-]+)?", path.read_text(errors="ignore"))
        if not leads_somewhere(link, ROOT / "README.md")
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in readme] == []


@each_page
def test_every_source_path_exists(page):
    paths = re.findall(r"`((?:bot|memory|tests|scripts|benchmarks)/[\w/.]*)`", page.read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []


@each_page
def test_every_command_and_option_exists(page):
    assert [line for line in code_lines(page.read_text()) if not can_be_run(line)] == []


@pytest.mark.parametrize(
    "line",
    [
        "mnemogram dance",
        "docker compose exec mnemogram mnemogram backup --fast",
        "python -m benchmarks.gone",
        "python -m benchmarks.chaos --gently",
        "make tea",
    ],
)
def test_a_wrong_command_is_found(line):
    assert not can_be_run(line)


def test_the_example_template_loads(tmp_path):
    [example] = [token for token in parse((ROOT / "docs/extending.md").read_text()) if token.info == "toml"]
    (tmp_path / "profile.toml").write_text(example.content)
    assert "passport" in load_template(tmp_path / "profile.toml").never
