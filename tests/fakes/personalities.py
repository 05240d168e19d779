"""How each real provider differs from one that accepts everything. A source like owner/name 12 is a GitHub thread.

async with FakeProvider(personality=PERSONALITIES["groq"]) as provider:  # LLM_MODEL is the personality's `model`
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from tests.fakes import wires
from tests.fakes.answers import BAD_KEY, NO_CREDIT, Http, Reasoning, Reply, error
from tests.fakes.wires import SIGNATURE, Request

THOUGHT = "Hmm "  # one token of it

Habit = Callable[[Request], Http | None]


@dataclass(frozen=True)
class Personality:
    model: str  # as litellm names it
    thinks: Callable[[dict], bool]  # given a request's body
    habits: tuple[Habit, ...]
    refusals: dict[str, Http]  # for a test to script, by their cause
    chat_wire: type[wires.Wire] = wires.OpenAIChat

    def refusal_of(self, request: Request) -> Http | None:
        return next(filter(None, (habit(request) for habit in self.habits)), None)

    def colour(self, reply: Reply, request: Request, thought_tokens: int) -> Reply:
        """Thoughts count in `max_tokens`. Sources: deepseek-ai/DeepSeek-V3 1610, googleapis/python-genai 2062."""
        if not self.thinks(request.body):
            return reply
        thought = Reasoning(THOUGHT * min(thought_tokens, request.max_tokens))
        room = 4 * max(0, request.max_tokens - thought_tokens)
        if len(reply.text) >= room:
            return Reply(thought, *filter(None, [reply.text[:room]]), finish="length")
        return Reply(thought, *reply.steps, finish=reply.finish)


def _calls(request: Request) -> list[dict]:
    return [message for message in request.messages if message.get("tool_calls")]


def _functions(request: Request) -> list[dict]:
    return [tool.get("function", tool) for tool in request.tools if tool.get("type") == "function"]


# OpenAI


def _openai_thinks(body: dict) -> bool:
    return (body.get("reasoning", {}).get("effort") or body.get("reasoning_effort")) != "none"


def tools_beside_thinking_need_the_responses_api(request: Request) -> Http | None:
    """Sources: langflow-ai/langflow 14361, onyx-dot-app/onyx 15008."""
    if "messages" in request.body and request.tools and _openai_thinks(request.body):
        said = f"Function tools with reasoning_effort are not supported for {request.model} in /v1/chat/completions."
        return error(400, None, f"{said} To use function tools, use /v1/responses or set reasoning_effort to 'none'.")
    return None


def tools_are_strict_unless_told(request: Request) -> Http | None:
    """The real one makes up the optional arguments; this one refuses. Source: OpenAI's guide to function calling."""
    if "input" in request.body and any(tool.get("strict") is not False for tool in _functions(request)):
        return error(400, "invalid_function_parameters", "Invalid schema for function: 'required' must name every key.")
    return None


def unstored_reasoning_must_travel(request: Request) -> Http | None:
    """The real one loses the thread or refuses; this one refuses. Source: OpenAI's guide to reasoning models."""
    items = request.body.get("input", [])
    called = any(item.get("type") == "function_call" for item in items)
    if called and not any(item.get("encrypted_content") == SIGNATURE for item in items):
        return error(400, None, "Item of type 'function_call' was provided without its required 'reasoning' item.")
    return None


def an_answer_cannot_carry_a_breakpoint(request: Request) -> Http | None:
    """Source: LangChain4j's reference, OpenAiOfficialPromptCacheBreakpoint."""
    if any("prompt_cache_breakpoint" in json.dumps(each) for each in request.messages if each["role"] == "assistant"):
        return error(400, "unknown_parameter", "Unknown parameter: 'prompt_cache_breakpoint'.")
    return None


_OPENAI_HABITS = (
    tools_beside_thinking_need_the_responses_api,
    tools_are_strict_unless_told,
    unstored_reasoning_must_travel,
    an_answer_cannot_carry_a_breakpoint,
)
# Source: OpenAI's guide to error codes.
_OPENAI_REFUSALS = {
    "bad key": BAD_KEY,
    "no credit": NO_CREDIT,
    "region": error(403, "unsupported_country_region_territory", "Country, region, or territory not supported"),
}


# Anthropic


def anthropic_error(status: int, kind: str, message: str) -> Http:
    return Http(status, {"type": "error", "error": {"type": kind, "message": message}})


def _claude_thinks(body: dict) -> bool:
    """Haiku 5.5 does unless it is told not to. Source: litellm's table."""
    return body.get("thinking", {}).get("type") != "disabled"


def thinking_blocks_must_come_back(request: Request) -> Http | None:
    """Sources: Anthropic's guide to extended thinking, danny-avila/LibreChat 13366."""
    for message in request.body["messages"] if _claude_thinks(request.body) else ():
        first, kinds = message["content"][0], [block["type"] for block in message["content"]]
        whole = first.get("signature") == SIGNATURE and re.fullmatch(f"({THOUGHT}){{100}}", first["thinking"])
        if "tool_use" in kinds and not (whole and kinds.count("thinking") == 1):
            said = "messages.1.content.0.type: Expected `thinking` or `redacted_thinking`, but found `tool_use`."
            return anthropic_error(400, "invalid_request_error", said)
    return None


def thinking_is_bound_to_its_prefix(request: Request) -> Http | None:
    """Sources: anomalyco/opencode 48637 and 46653."""

    def prefix(body: dict, end: int | None = None) -> list:
        return [body.get("system"), body.get("tools"), body["messages"][:end]]

    for place, message in enumerate(request.body["messages"]):
        thought = message["content"][0]["type"] == "thinking"
        if thought and prefix(request.body, place) not in [prefix(each.body) for each in request.earlier]:
            said = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
            return anthropic_error(400, "invalid_request_error", f"messages.{place}.content.0: {said}")
    return None


# Gemini


def gemini_error(status: int, message: str, *details: dict) -> Http:
    name = "RESOURCE_EXHAUSTED" if status == 429 else "INVALID_ARGUMENT"
    return Http(status, {"error": {"code": status, "message": message, "status": name, "details": details}})


def gemini_quota(period: str, seconds: float) -> Http:
    """The wait is in the body, even for a quota that lasts a day. Source: MaKTaiL/gemini-srt-translator 137."""
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier", "quotaValue": "20"}
    return gemini_error(
        429,
        "You exceeded your current quota, please check your plan and billing details.",
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"},
    )


def no_minimal_thinking(request: Request) -> Http | None:
    """As the latest Flash models. Sources: ballPointPenguin/artificial-u 150, litellm's table."""
    if request.body["generationConfig"].get("thinkingConfig", {}).get("thinkingLevel") == "minimal":
        return gemini_error(400, "Thinking level MINIMAL is not supported for this model.")
    return None


def no_long_arrays_of_objects(request: Request) -> Http | None:
    """The real limit is not known, so this one is low. Source: vercel/ai 21192."""
    config = request.body["generationConfig"]
    schema = config.get("response_schema") or config.get("response_json_schema") or {}
    if any(each.get("maxItems", 0) > 10 for each in schema.get("properties", {}).values()):
        return gemini_error(400, "Request contains an invalid argument.")
    return None


def a_call_must_keep_its_signature(request: Request) -> Http | None:
    """Source: Google's guide to thought signatures."""
    for content in request.body["contents"]:
        calls = [part for part in content["parts"] if "function_call" in part]
        if calls and calls[0].get("thoughtSignature") != SIGNATURE:
            return gemini_error(400, "Function call is missing a thought_signature in functionCall parts.")
    return None


# DeepSeek and OpenRouter


def _deepseek_thinks(body: dict) -> bool:
    return body.get("thinking", {}).get("type") != "disabled" and body.get("reasoning_effort") != "none"


def no_json_schema(request: Request) -> Http | None:
    """Sources: UKGovernmentBEIS/inspect_ai 4916, BerriAI/litellm 31466."""
    if request.body.get("response_format", {}).get("type") == "json_schema":
        return error(400, "invalid_request_error", "This response_format type is unavailable now")
    return None


def reasoning_content_must_come_back(request: Request) -> Http | None:
    """Source: earendil-works/pi 4047."""
    if _deepseek_thinks(request.body) and any(THOUGHT not in m.get("reasoning_content", "") for m in _calls(request)):
        return error(400, None, "The `reasoning_content` in the thinking mode must be passed back to the API.")
    return None


def openrouter_error(status: int, message: str, **metadata: str) -> Http:
    return Http(status, {"error": {"code": status, "message": message, "metadata": metadata}})


def reasoning_details_must_come_back(request: Request) -> Http | None:
    """As Gemini 3 behind it; another's error comes wrapped. Source: OpenRouter's guide to reasoning tokens."""
    signed = all(SIGNATURE in json.dumps(message.get("reasoning_details")) for message in _calls(request))
    if _deepseek_thinks(request.body) and not signed:
        raw = json.dumps(gemini_error(400, "Function call is missing a thought_signature.").body)
        return openrouter_error(400, "Provider returned error", raw=raw, provider_name="Google")
    return None


# Groq


def groq_failed_generation(code: str, message: str, generation: str) -> Http:
    """It checks its own model's output against the schema. Source: vierisid/jarvis 199."""
    return Http(400, {"error": error(400, code, message).body["error"] | {"failed_generation": generation}})


def prompt_and_answer_must_fit_a_minutes_tokens(request: Request) -> Http | None:
    """The free plan. Source: zeeyado/koassistant.koplugin 106."""
    if (asked := len(request.text + json.dumps(request.tools)) // 4 + request.max_tokens) > 8000:
        said = f"Request too large for model `{request.model}` in organization `org_01` service tier `on_demand`"
        limit = f"on tokens per minute (TPM): Limit 8000, Requested {asked}, please reduce your message size."
        return error(413, "rate_limit_exceeded", f"{said} {limit}", "tokens")
    return None


def optional_arguments_come_as_null(request: Request) -> Http | None:
    """As if its model always wrote them so. Source: vierisid/jarvis 199."""
    for schema in (function["parameters"] for function in _functions(request)):
        for name in schema["properties"].keys() - set(schema["required"]):
            if "null" not in schema["properties"][name].get("type", "null"):
                said = f"Tool call validation failed: `/{name}`: expected string, but got null"
                return groq_failed_generation("tool_use_failed", said, json.dumps({name: None}))
    return None


def thinking_cannot_be_turned_off(request: Request) -> Http | None:
    """Source: theopenco/llmgateway 3422."""
    if request.body.get("reasoning_effort", "low") not in ("low", "medium", "high"):
        return error(400, None, "`reasoning_effort` must be one of `low`, `medium`, or `high`")
    return None


def no_reasoning_content(request: Request) -> Http | None:
    """Source: NousResearch/hermes-agent 11089."""
    if any("reasoning_content" in message for message in request.messages):
        return error(400, None, "'messages.2' : property 'reasoning_content' is unsupported")
    return None


# Mistral


def mistral_error(status: int, message: str) -> Http:
    return Http(status, {"object": "error", "message": message, "type": "invalid_request_error", "code": None})


def call_ids_have_nine_characters(request: Request) -> Http | None:
    """Source: karthink/gptel 1203."""
    for name in (call["id"] for message in _calls(request) for call in message["tool_calls"]):
        if not re.fullmatch("[a-zA-Z0-9]{9}", name):
            return mistral_error(400, f"Tool call id was {name} but must be a-z, A-Z, 0-9, with a length of 9.")
    return None


def no_user_after_a_tool(request: Request) -> Http | None:
    """Source: datapizza-labs/datapizza-ai 98."""
    if "tool user" in " ".join(message["role"] for message in request.messages):
        return mistral_error(400, "Unexpected role 'user' after role 'tool'")
    return None


# Ollama


def the_prompt_must_fit_num_ctx(request: Request) -> Http | None:
    """The real one cuts the prompt without a word; this one refuses. Source: Ollama's FAQ."""
    if len(request.text) // 4 + request.max_tokens > request.body["options"].get("num_ctx", 4096):
        return Http(400, {"error": "the input length exceeds the context length"})
    return None


PERSONALITIES = {
    # litellm takes any other address for a proxy's, so here the Responses API is asked for by name.
    "openai": Personality("openai/responses/gpt-6-luna", _openai_thinks, _OPENAI_HABITS, _OPENAI_REFUSALS),
    "openai-proxy": Personality("openai/gpt-6-luna", _openai_thinks, _OPENAI_HABITS, _OPENAI_REFUSALS),
    "anthropic": Personality(
        "anthropic/claude-haiku-5-5",
        _claude_thinks,
        (thinking_blocks_must_come_back, thinking_is_bound_to_its_prefix),
        {  # Source: the errors' own texts.
            "bad key": anthropic_error(401, "authentication_error", "invalid x-api-key"),
            "no credit": anthropic_error(
                400, "invalid_request_error", "You have reached your specified API usage limits."
            ),
            "region": anthropic_error(403, "forbidden", "Request not allowed"),
        },
    ),
    "gemini": Personality(
        "gemini/gemini-flash-lite-latest",
        lambda _: True,
        (no_minimal_thinking, no_long_arrays_of_objects, a_call_must_keep_its_signature),
        {  # Source: the errors' own texts.
            "bad key": gemini_error(400, "API key not valid. Please pass a valid API key."),
            "no credit": gemini_error(429, "Your prepayment credits are depleted."),
            "quota": gemini_quota("Day", 20),
            "region": gemini_error(400, "User location is not supported for the API use."),
        },
    ),
    "deepseek": Personality(
        "deepseek/deepseek-flash",
        _deepseek_thinks,
        (no_json_schema, reasoning_content_must_come_back),
        {  # Source: DeepSeek's list of error codes.
            "bad key": error(401, "invalid_request_error", "Authentication Fails, Your api key: ****cdef is invalid"),
            "no credit": error(402, "invalid_request_error", "Insufficient Balance"),
        },
    ),
    "openrouter": Personality(
        "openrouter/deepseek/deepseek-v4-flash",
        _deepseek_thinks,
        (reasoning_content_must_come_back, reasoning_details_must_come_back),
        {  # Source: the errors' own texts.
            "bad key": openrouter_error(401, "User not found."),
            "no credit": openrouter_error(403, "Key limit exceeded (total limit)."),
            "quota": openrouter_error(429, "Rate limit exceeded: free-models-per-day."),
        },
        wires.OpenRouter,
    ),
    "groq": Personality(
        "groq/openai/gpt-oss-120b",
        lambda _: True,
        (
            prompt_and_answer_must_fit_a_minutes_tokens,
            optional_arguments_come_as_null,
            thinking_cannot_be_turned_off,
            no_reasoning_content,
        ),
        {  # Source: continuedev/continue 10920.
            "bad key": error(401, "invalid_api_key", "Invalid API Key"),
            "quota": error(
                429,
                "rate_limit_exceeded",
                "Rate limit reached on tokens per day (TPD): Limit 100000, Used 97050, Requested 3619.",
            ),
        },
        wires.Groq,
    ),
    "mistral": Personality(
        "mistral/mistral-small-latest",
        lambda body: body.get("reasoning_effort") == "high",  # which litellm sends for "low"
        (call_ids_have_nine_characters, no_user_after_a_tool),
        {"bad key": Http(401, {"detail": "Unauthorized"})},
        wires.Mistral,
    ),
    "ollama": Personality(
        "ollama_chat/qwen3:8b",
        lambda body: body.get("think") is not False,
        (the_prompt_must_fit_num_ctx,),
        {"unknown model": Http(404, {"error": "model 'qwen3:8b' not found"})},
    ),
}
