"""A provider's speech model, through litellm."""

from bot.llm.client import Charge, Endpoint
from bot.llm.failures import Failure, ModelError, explain
from bot.llm.lazy_litellm import listing, litellm
from bot.llm.messages import Usage
from bot.llm.prices import cost_of
from bot.llm.transcription import SPOKEN_TOKENS
from memory import count_tokens

AUDIO_TOKENS = 25  # a second, as Gemini counts them


async def speak(endpoint: Endpoint, voice: str | None, text: str, seconds: float, charge: Charge) -> bytes:
    """Return Ogg Opus, or WAV from Gemini, which makes nothing smaller."""
    is_gemini = "gemini" in endpoint.model
    try:
        response = await litellm().aspeech(
            input=text,
            voice=voice or ("Kore" if is_gemini else "alloy"),
            response_format="wav" if is_gemini else "opus",
            timeout=seconds,
            **endpoint.arguments(),
        )
    except Exception as error:  # noqa: BLE001  # litellm's exceptions have no common base
        raise explain(endpoint.model, error, endpoint.key) from None
    await charge(Usage(count_tokens(text), _cost(endpoint, text, response)))
    if not response.content:
        raise ModelError(endpoint.model, Failure.EMPTY)
    return bytes(response.content)


def _cost(endpoint: Endpoint, text: str, response: object) -> float:
    """Most providers report no usage with the sound, so its length is estimated from the text."""
    if endpoint.price:
        return endpoint.price[0] * len(text) / 1e6
    listed, tokens = listing(endpoint.model), count_tokens(text)
    seconds = tokens / SPOKEN_TOKENS
    sound = listed.get("output_cost_per_second") or listed.get("output_cost_per_token", 0) * AUDIO_TOKENS
    read = listed.get("input_cost_per_character", 0) * len(text) + listed.get("input_cost_per_token", 0) * tokens
    return max(cost_of(response), float(read + sound * seconds))
