"""What a model can do: from litellm's table, our corrections and the owner's settings, and from what it rejects."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from bot.llm.failures import Failure, ModelError
from bot.llm.lazy_litellm import listing, litellm
from bot.llm.messages import Abilities, Message, Request
from bot.llm.providers import EMBEDDED_PREFIX, OLLAMA_PREFIX
from bot.settings import Settings

UNKNOWN_WINDOW = 32_000
EMBEDDED_PROMPT_TOKENS = 700  # a small CPU reads 20 to 65 tokens a second
EMBEDDED_WINDOW = 7000
EMBEDDED_ANSWER_TOKENS = 300
EMBEDDED_LONGEST_REPLY = 2000  # past this a small model is repeating itself

# What the table lacks or has wrong, by a pattern in the model's name. `Abilities` explains the fields.
_CORRECTIONS: dict[str, dict[str, Any]] = {
    r"claude": {"cache_mark": "cache_control", "binds_reasoning": True},
    r"^(anthropic/)?claude": {"search": True},
    r"gemini": {"temperature": False},  # it can loop at 0
    r"^(openai/|azure/)?(responses/)?gpt-\d": {"strict_tools": True},
    r"^(openrouter/)?deepseek/": {"blank_reasoning": True},
    r"^deepseek/": {"search": False},  # its API ignores the option
    r"^openrouter/": {"search": True, "search_tool": "openrouter:web_search", "states_cost": True},
    r"^groq/": {"null_arguments": True, "reasoning_field": "reasoning"},
}

Change = dict[str, Any]  # new values for fields of `Abilities`

MARGIN = 0.9  # of a stated limit, since providers count tokens differently
SHRINK = 0.6  # of a prompt that overflowed, where no limit explains it
SAMPLE_TOKENS = 500
RED_SQUARE = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQMAAACQp+OdAAAAA1BMVEX/AAAZ4gk3AAAAD0"
    "lEQVR42mNgGAWjgHwAAAJAAAHgTR1EAAAAAElFTkSuQmCC"
)


def known_abilities(name: str, base: str | None, settings: Settings) -> Abilities:
    if name.startswith(EMBEDDED_PREFIX):
        chosen = "context_tokens" in settings.model_fields_set
        window = min(settings.context_tokens if chosen else EMBEDDED_PROMPT_TOKENS, EMBEDDED_WINDOW)
        return Abilities(window, EMBEDDED_ANSWER_TOKENS, EMBEDDED_LONGEST_REPLY)

    ollama = name.startswith(OLLAMA_PREFIX)
    listed = {} if ollama else listing(name)
    usual = settings.context_tokens + 2 * settings.answer_tokens if ollama else UNKNOWN_WINDOW
    limit = settings.llm_window or listed.get("max_input_tokens") or max(usual, settings.context_tokens * 2)
    longest = min(listed.get("max_output_tokens") or limit, limit)
    abilities = Abilities(
        window=limit,
        answer=min(settings.answer_tokens, longest),
        longest_reply=longest,
        tools=listed.get("supports_function_calling", not listed),
        vision=listed.get("supports_vision", False),
        search=listed.get("supports_web_search", not listed) and litellm_sends(name, "web_search_options"),
        efforts=_efforts(listed),
        cache_mark="prompt_cache_breakpoint" if listed.get("supports_prompt_cache_breakpoint") else None,
    )
    changes = share_limit(abilities, limit) | _openai_route(name, base, listed)
    for pattern, corrections in _CORRECTIONS.items():
        if re.search(pattern, name, re.IGNORECASE):
            changes |= corrections
    if not settings.web_search or settings.search_provider:  # Claude's own search has the same name as our tool
        changes["search"] = False
    if settings.llm_tools is not None:
        changes["tools"] = settings.llm_tools
    if settings.llm_vision is not None:
        changes["vision"] = settings.llm_vision
    return replace(abilities, **changes)


def share_limit(abilities: Abilities, limit: int) -> dict[str, Any]:
    """Share a limit between the prompt and the answer."""
    answer = min(abilities.answer, limit // 4)
    return {"window": limit - answer, "answer": answer}


def litellm_sends(name: str, parameter: str) -> bool:
    """Whether litellm would send the parameter. It silently drops those that it takes to be unsupported."""
    return parameter in (litellm().get_supported_openai_params(name) or ())


def _efforts(listed: dict[str, Any]) -> tuple[str, ...]:
    """Where the table is silent "none" comes first, since "low" turns thinking on in a model that has it off."""
    if (listed and not listed.get("supports_reasoning")) or listed.get("default_reasoning_effort") == "none":
        return ()
    if levels := listed.get("reasoning_effort_levels"):
        return (levels[0],)
    minimal = listed.get("supports_minimal_reasoning_effort")
    # litellm sends Gemini "minimal" for "none".
    none = listed.get("supports_none_reasoning_effort", minimal is not False) and not listed.get("thinking_always_on")
    return tuple(effort for effort, taken in (("none", none), ("minimal", minimal), ("low", True)) if taken)


def _openai_route(name: str, base: str | None, listed: dict[str, Any]) -> dict[str, Any]:
    """OpenAI's reasoning models search only in the Responses API, and since GPT-5.6 think beside tools only there.

    A proxy may lack that API, so behind one it is used only where the owner asks for it.
    """
    own = re.match(r"openai/|[^/]+$", name) and listed.get("litellm_provider") == "openai"
    if not (own and listed.get("supports_reasoning")) or "search" in name:
        return {}
    proxied = base or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")
    always = "responses/" in name or (listed.get("supports_prompt_cache_breakpoint") and not proxied)
    route = "always" if always else "to search"
    return {"responses_api": route, "search": listed.get("supports_web_search", False), "search_tool": "web_search"}


@dataclass(frozen=True, slots=True)
class _Feature:
    """Something that a request can do without."""

    used: Callable[[Request, Abilities], object]
    wording: str  # by which a refusal names it
    suspect: bool = True  # when a refusal names nothing


def least_effort(request: Request, abilities: Abilities) -> str | None:
    return abilities.efforts[0] if abilities.efforts and (request.background or not abilities.thinking) else None


def _has_reasoning(request: Request) -> bool:
    return any(call.reasoning for message in request.messages for call in message.calls)


# By their fields in `Abilities`, in the order in which they are given up.
_FEATURES = {
    "reasoning_field": _Feature(
        lambda request, _: _has_reasoning(request), r"reasoning\w*\W+(is unsupported|is not|extra)", suspect=False
    ),
    "schema": _Feature(lambda request, _: request.schema, r"response_format|response_?schema|json|schema"),
    "efforts": _Feature(least_effort, r"reasoning|think|effort"),
    "thinking": _Feature(
        lambda request, able: request.tools and able.efforts and not request.background,
        r"reasoning|thinking|thought",
        suspect=False,
    ),
    "temperature": _Feature(lambda request, _: request.schema, r"temperature"),
    "search": _Feature(lambda request, _: request.search, r"(web|google|browser)[_ ]?search|built-in tool|grounding"),
    "cache_mark": _Feature(lambda *_: True, r"cache", suspect=False),
    "vision": _Feature(lambda request, _: any(m.images for m in request.messages), r"image|vision", suspect=False),
    "tools": _Feature(lambda request, _: request.tools, r"tool|function"),
}


def stated_limit(error: ModelError, abilities: Abilities) -> Change:
    """A limit that the provider states, where it is below the one that we knew."""
    if error.limit and (limit := int(error.limit * MARGIN)) < abilities.window + abilities.answer:
        return share_limit(abilities, limit)
    if error.reply_limit and error.reply_limit < abilities.longest_reply:
        return {"longest_reply": error.reply_limit}
    return {}


def without_feature(error: ModelError, request: Request, abilities: Abilities) -> Change:
    """Gives up the feature that the refusal names, or else the likeliest."""
    if error.failure not in (Failure.REJECTED, Failure.UNKNOWN_MODEL):
        return {}
    used = {
        name: each for name, each in _FEATURES.items() if getattr(abilities, name) and each.used(request, abilities)
    }
    named = (name for name, feature in used.items() if error.mentions(feature.wording))
    # A 404 is about the model's name, unless search took the request to an API that a proxy lacks.
    suspects = (name for name in used if used[name].suspect and (error.failure is Failure.REJECTED or name == "search"))
    if not (name := next(named, None) or next(suspects, None)):
        return {}
    lesser = {"efforts": abilities.efforts[1:], "cache_mark": None, "reasoning_field": None}
    return {name: lesser.get(name, False)}


def sample_of(request: Request) -> Request:
    """The same kind of request with nobody's words in it. If it is refused too, the fault is the model's."""
    images = (RED_SQUARE,) if any(message.images for message in request.messages) else ()
    messages = (Message("system", "Be brief.", cached=True), Message("user", "Say OK.", images))
    return replace(request, messages=messages, tokens=10, max_tokens=SAMPLE_TOKENS)
