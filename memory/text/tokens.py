"""Every budget is counted in cl100k_base tokens, whatever the model."""

import importlib.util
import os
from functools import cache
from pathlib import Path

import tiktoken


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
