"""What a model's tokens cost, in US dollars."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bot.llm.lazy_litellm import bookkeeping, listing, litellm

USUAL_SEARCH_FEE = 0.01  # OpenAI's and Anthropic's, for a model whose own is not listed


@dataclass(frozen=True, slots=True)
class Unpriced:
    """A model or a search provider that costs an unknown amount."""

    name: str
    unit: str
    example: str


class Prices:
    """A chat model's prices: the owner's figures for a million tokens read and written, or else litellm's."""

    def __init__(self, model: str, per_million: tuple[float, float] | None) -> None:
        self._model = model.replace("responses/", "")
        self._per_million = per_million

    @property
    def known(self) -> bool:
        return bool(self._per_million or self._listed_as)

    def of(self, read: int, written: int, usage: Any = None) -> float:
        """The provider's `usage` tells which tokens were cached, and so cheaper."""
        if self._per_million:
            to_read, to_write = self._per_million
            return (to_read * read + to_write * written) / 1e6
        name = self._listed_as
        return (_listed_cost(name, read, written, usage) or _listed_cost(name, read, written)) if name else 0

    def of_searches(self, count: int) -> float:
        fees = listing(self._model).get("search_context_cost_per_query", {}) if count else {}
        return count * float(fees.get("search_context_size_low", USUAL_SEARCH_FEE))

    @cached_property
    def _listed_as(self) -> str | None:
        """Behind a proxy, `openai/` stands before another provider's model."""
        names = (self._model, self._model.partition("/")[2])
        listed = any(name in litellm().model_cost for name in names)
        return next((name for name in names if listed and _listed_cost(name, 1000, 1000)), None)


def _listed_cost(model: str, read: int, written: int, usage: Any = None) -> float:
    with suppress(Exception):  # litellm raises a bare one for a price that it lacks, which must not cost an answer
        return float(sum(litellm().cost_per_token(model, read, written, usage_object=usage)))
    return 0


def is_listed_with_price(name: str) -> bool:
    """For a transcriber, an embedder or a search provider."""
    return any("cost" in field or "pricing" in field for field in listing(name))


def cost_of(response: object) -> float:
    return float(bookkeeping(response).get("response_cost") or 0)
