"""The Markdown that models write: CommonMark, less every rule that would swallow characters meant as text."""

from functools import cache

import regex
from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

# markdown-it drops whatever lies deeper than its own limit, so blocks stop nesting just short of that.
_MAX_NESTING = 24
_MAX_BLOCK_NESTING = _MAX_NESTING - 4

# These scripts put no spaces around a word, so emphasis starts and ends right beside a letter.
_UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\uff00-\uffef"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_BEFORE_A_WORD = r"""\s\p{Ps}\p{Pi}"'*_~—–¿¡"""
_CLOSES = rf"(?<=\S)(?:\*++|_)(?!\.?{_LETTER})"

# Each pattern is tried at the start of a run of markers. Besides `2*3*4`, they leave `(a)*(b)*(c)`, `COUNT(*)`,
# `src/**/*.py`, `x^*`, `.*`, `__init__` and the underscores of a URL as they are.
_OPENS_AND_CLOSES = {
    "_": (rf"(?<![^{_BEFORE_A_WORD}])_(?=[^\s\p{{Pe}},])", rf"(?!_\p{{L}}){_CLOSES}"),
    "*": (rf"(?<![^{_BEFORE_A_WORD}{_UNSPACED}])\*(?=[^\s\p{{Pe}},])", rf"(?<![/^(]){_CLOSES}"),
    "**": (rf"(?<!{_LETTER}|[)\]])\*++(?=[^\s\p{{Pe}},])", rf"{_CLOSES}|(?<=:)\*"),
}
_MARKERS = r"\*+|_+"
_QUOTED_MARKERS = r"""(?<=(["'/]))[*_]+\1"""

# Before any other character a backslash is far more often LaTeX or a Windows path than an escape.
_ESCAPE = r"\\[*_`~#|$]|(?<=\d)\\\."
_CELL = r"(?:^\||^|\|)((?:\\.|`[^`]*`|[^|])*+)"


def parse(markdown: str) -> list[Token]:
    return _parser().parse(markdown)


class _Parser(MarkdownIt):
    """Leaves addresses as they were written: the renderer decides which of them become links."""

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        return url

    def normalizeLinkText(self, link: str) -> str:  # noqa: N802
        return link

    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "maxNesting": _MAX_NESTING})
    parser.enable(["table", "strikethrough"])
    # Without these, `[1]: source`, `&lt;`, a line above `---` and a line's indentation all stay as written.
    parser.disable(["reference", "entity", "lheading", "newline"])
    parser.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    parser.block.ruler.before("table", "too_deep", _too_deep)
    parser.inline.ruler.at("emphasis", _emphasis)
    parser.inline.ruler.at("escape", _escape)
    return parser


@cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.VERSION1)


def _is_next(pattern: str, state: StateInline) -> bool:
    return _compiled(pattern).match(state.src, state.pos) is not None


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= _MAX_BLOCK_NESTING and rules_block.paragraph(state, start, end, silent)


def _escape(state: StateInline, silent: bool) -> bool:
    return state.src[state.pos] == "\\" and _is_next(_ESCAPE, state) and rules_inline.escape(state, silent)


def _emphasis(state: StateInline, silent: bool) -> bool:
    if silent or not (markers := _compiled(_MARKERS).match(state.src, state.pos, state.posMax)):
        return False
    patterns = _OPENS_AND_CLOSES.get(markers[0][:2])
    if not patterns or _is_next(_QUOTED_MARKERS, state):
        state.pending += markers[0]
        state.pos = markers.end()
        return True
    opens, closes = (_is_next(pattern, state) for pattern in patterns)
    rules_inline.emphasis.tokenize(state, silent)
    for delimiter in state.delimiters[-len(markers[0]) :]:
        delimiter.open, delimiter.close = opens, closes
    return True


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Unlike GitHub's tables, a row keeps its surplus cells, and a `|` inside code divides nothing."""
    if not rules_block.table(state, start, end, True):
        return False
    if silent:
        return True
    state.push("table_open", "table", 1)
    state.line = start
    while state.line < end:
        row = state.src[state.bMarks[state.line] : state.eMarks[state.line]].strip()
        if state.line > start + 1 and ("|" not in row or state.sCount[state.line] < state.blkIndent):
            break
        if state.line != start + 1:
            state.push("tr_open", "tr", 1)
            for cell in _compiled(_CELL).findall(regex.sub(r"(?<!\\)\|$", "", row)):
                token = state.push("inline", "", 0)
                token.content, token.children = cell.strip().replace("\\|", "|"), []
            state.push("tr_close", "tr", -1)
        state.line += 1
    state.push("table_close", "table", -1)
    return True
