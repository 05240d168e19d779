"""A search provider, through litellm."""

import re
from dataclasses import dataclass

from bot.llm.client import Charge
from bot.llm.failures import explain
from bot.llm.lazy_litellm import litellm
from bot.llm.messages import Usage
from bot.llm.prices import cost_of
from bot.settings import Settings, reveal
from memory import MnemogramError

SEARCH_SECONDS = 20
RESULTS = 5


class SearchError(MnemogramError):
    """Its text is for the owner, and holds neither the query nor a key."""


@dataclass(frozen=True, slots=True)
class Result:
    title: str
    url: str
    snippet: str
    date: str | None


def providers() -> list[str]:
    return sorted(each.value for each in litellm().types.utils.SearchProviders)


async def search(query: str, settings: Settings, charge: Charge) -> list[Result]:
    provider, key = settings.search_provider or "", reveal(settings.search_api_key)
    try:
        response = await litellm().asearch(
            query=re.sub(r"(?<!\S)!+", "", query),  # "!!name" makes SearXNG redirect the query to another site
            search_provider=provider,
            api_base=settings.search_api_base,
            api_key=key,
            max_results=RESULTS,
            timeout=SEARCH_SECONDS,
        )
    except Exception as error:  # noqa: BLE001  # litellm's exceptions have no common base
        status = explain(provider, error).status
        cure = "Check SEARCH_API_BASE and SEARCH_API_KEY"
        if provider == "searxng":
            cure = "Check SEARCH_API_BASE, and that json is among search.formats in its settings.yml"
        cause = f" (status {status})" if status else ""
        raise SearchError(f"{provider} gave no results{cause}. {cure}") from None
    price = settings.model_prices.get(provider)
    await charge(Usage(0, price[0] if price else cost_of(response)))
    return [Result(each.title, each.url, each.snippet, each.date) for each in response.results[:RESULTS]]
