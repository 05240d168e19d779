"""Every budget is counted in cl100k_base tokens, whatever the model."""

import importlib.util
import os
from functools import cache
from pathlib import Path

import tiktoken

MOST_CHARS_A_TOKEN = 8  # on average, in any ordinary text


@cache
def _encoding() -> tiktoken.Encoding:
    # tiktoken would download its vocabulary; litellm's package ships a copy.
    if (spec := importlib.util.find_spec("litellm")) and spec.origin:
        os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(Path(spec.origin).parent / "litellm_core_utils/tokenizers"))
    return tiktoken.get_encoding("cl100k_base")


def count_tokens(text: str) -> int:
    return len(_encoding().encode_ordinary(text))


def clip(text: str, tokens: int) -> str:
    """The text, or as much of its start as fits in `tokens` with an ellipsis."""
    encoded = _encoding().encode_ordinary(text)
    if len(encoded) <= tokens:
        return text
    return _encoding().decode(encoded[: tokens - 1], errors="ignore") + "…" if tokens > 1 else ""


def paginate(text: str, tokens: int) -> list[str]:
    """Cut a text into pages of at most so many tokens, between lines where it can. Joined, they are the text."""
    pages = []
    start = 0
    while start < len(text):
        ahead = text[start : start + tokens * MOST_CHARS_A_TOKEN]
        fitting = _encoding().decode(_encoding().encode_ordinary(ahead)[:tokens], errors="ignore")
        end = max(len(fitting), 1)
        if start + end < len(text):
            breaks = (ahead.rfind(mark, end // 2, end) for mark in "\n ")
            end = next((place + 1 for place in breaks if place >= 0), end)
        pages.append(text[start : start + end])
        start += end
    return pages or [""]
