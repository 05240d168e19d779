"""A provider's transcriber, through litellm."""

from bot.llm.client import Charge, Endpoint
from bot.llm.failures import explain
from bot.llm.lazy_litellm import listing, litellm
from bot.llm.messages import Usage
from bot.llm.prices import cost_of
from memory import count_tokens

SPOKEN_TOKENS = 3  # a second, at about 140 words a minute: for a provider that does not give a recording's length


async def transcribe(endpoint: Endpoint, name: str, audio: bytes, seconds: float, charge: Charge) -> str:
    try:
        response = await litellm().atranscription(file=(name, audio), timeout=seconds, **endpoint.arguments())
    except Exception as error:  # noqa: BLE001  # litellm's exceptions have no common base
        raise explain(endpoint.model, error, endpoint.key) from None
    text = str(response.text or "").strip()
    tokens = count_tokens(text)
    usage = getattr(response, "usage", None)
    length = getattr(response, "duration", None) or getattr(usage, "seconds", None) or tokens / SPOKEN_TOKENS
    if endpoint.price:
        cost = endpoint.price[0] * length / 60
    else:  # litellm counts nothing where it cannot tell the length
        cost = cost_of(response) or listing(endpoint.model).get("input_cost_per_second", 0) * length
    await charge(Usage(tokens, cost))
    return text
