"""A request as litellm takes it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bot.llm.abilities import least_effort, litellm_sends
from bot.llm.messages import Abilities, Message, Request, ToolSpec
from bot.llm.providers import OLLAMA_PREFIX
from memory import fence

_ALREADY_CALLED = "You have already made these tool calls for the message below. Do not repeat them."
_CACHE_MARKS = {"cache_control": {"type": "ephemeral"}, "prompt_cache_breakpoint": {"mode": "explicit"}}


def arguments_for(model: str, request: Request, abilities: Abilities) -> dict[str, Any]:
    arguments: dict[str, Any] = {"messages": _messages(model, request, abilities), "max_tokens": request.max_tokens}
    tools = [_tool(tool, abilities) for tool in request.tools]
    if request.search and abilities.search_tool:
        tools.append({"type": abilities.search_tool})
    elif request.search:
        arguments["web_search_options"] = {"search_context_size": "low"}
    if tools:
        arguments["tools"] = tools
    if request.schema and abilities.schema:
        schema = {"name": "reply", "schema": dict(request.schema), "strict": False}
        arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.schema and abilities.temperature:
        arguments["temperature"] = 0
    if least := least_effort(request, abilities):
        arguments["reasoning_effort"] = least
        if not litellm_sends(model, "reasoning_effort"):  # litellm does not know the model, and the provider may
            arguments["allowed_openai_params"] = ["reasoning_effort"]
    if abilities.cache_mark == "prompt_cache_breakpoint":
        # Or the whole prompt is written to the cache at a higher price, though its end never comes again.
        arguments["extra_body"] = {"prompt_cache_options": {"mode": "explicit"}}
    if abilities.responses_api == "always" or (abilities.responses_api == "to search" and request.search):
        arguments["model"] = "openai/responses/" + model.rpartition("/")[2]
        # That API keeps conversations unless it is told not to, and the reasoning must then travel with them.
        unkept = {"store": False, "include": ["reasoning.encrypted_content"]}
        arguments["extra_body"] = arguments.get("extra_body", {}) | unkept
    if model.startswith(OLLAMA_PREFIX):
        arguments["num_ctx"] = abilities.window + abilities.answer  # its default window silently cuts the prompt
    return arguments


def prefix_digest(request: Request, end: int | None = None) -> str:
    """A digest of the tools and of the messages before `end`."""
    messages = [
        (each.role, each.text, each.images, [call.id for call in each.calls]) for each in request.messages[:end]
    ]
    return hashlib.sha256(repr((request.tools, request.search, messages)).encode(errors="replace")).hexdigest()


def without_stale_reasoning(model: str, request: Request) -> Request:
    """Retell as plain text the tool rounds whose reasoning was written for another prefix, or by another model.

    The prefix changes when old turns or results are shortened to fit. Dropping only the reasoning would not do:
    some models refuse a tool call that comes without it.
    """
    rounds = [place for place, message in enumerate(request.messages) if message.calls]
    for kept_from in rounds:
        candidate = _retold(request, rounds[0], kept_from)
        if not any(_is_stale(model, candidate, place) for place in range(len(candidate.messages))):
            return candidate
    return _retold(request, rounds[0], len(request.messages)) if rounds else request


def _is_stale(model: str, request: Request, place: int) -> bool:
    calls = request.messages[place].calls
    reasoning = calls[0].reasoning if calls else None
    return reasoning is not None and (reasoning.model != model or reasoning.prefix != prefix_digest(request, place))


def _retold(request: Request, start: int, end: int) -> Request:
    """Move the tool calls and results from `start` up to `end` into the user's message before them."""
    if start == end:
        return request
    *earlier, asked = request.messages[:start]
    moved = request.messages[start:end]
    calls = [call for message in moved for call in message.calls]
    results = [message.text for message in moved if message.role == "tool"]
    steps = [f"{call.name}({call.arguments}) gave:\n{result}" for call, result in zip(calls, results, strict=True)]
    told = fence("\n\n".join([_ALREADY_CALLED, *steps]))
    return replace(
        request, messages=(*earlier, replace(asked, text=f"{told}\n\n{asked.text}"), *request.messages[end:])
    )


def _messages(model: str, request: Request, abilities: Abilities) -> list[dict[str, Any]]:
    field, marked = abilities.reasoning_field, _cache_marks(request.messages, abilities.cache_mark)
    bodies = [_message(message, marked.get(place, {})) for place, message in enumerate(request.messages)]
    for message, body in zip(request.messages, bodies, strict=True):
        if field and message.role == "assistant":
            reasoning = message.calls[0].reasoning if message.calls else None
            if reasoning and reasoning.model == model:  # a fallback cannot check another's signatures
                body |= reasoning.blocks | ({field: reasoning.text} if reasoning.text else {})
            if abilities.blank_reasoning and request.tools:
                body.setdefault(field, " ")
    return bodies


def _cache_marks(messages: Sequence[Message], field: str | None) -> dict[int, dict[str, Any]]:
    places = [place for place, message in enumerate(messages) if message.cached]
    if field == "prompt_cache_breakpoint" and places:
        # An answer cannot carry one, and a prefix is found only at a mark, so the last request's is marked again.
        users = [place for place in range(places[-1] + 1) if messages[place].role == "user"]
        places = [place for place in places if messages[place].role == "system"] + users[-2:]
    return {place: {field: dict(_CACHE_MARKS[field])} for place in places} if field else {}


def _message(message: Message, mark: dict[str, Any]) -> dict[str, Any]:
    body: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.images or mark:
        pictures = [{"type": "image_url", "image_url": {"url": image}} for image in message.images]
        body["content"] = [*pictures, {"type": "text", "text": message.text, **mark}]
    if message.calls:
        body["content"] = message.text or None
        body["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    if message.answers:
        body["tool_call_id"] = message.answers
    return body


def _tool(tool: ToolSpec, abilities: Abilities) -> dict[str, Any]:
    parameters = json.loads(json.dumps(tool.parameters))  # a copy, since litellm changes what it is given
    for name in tool.optional if abilities.null_arguments else ():
        argument = parameters["properties"][name]
        if isinstance(argument.get("type"), str):
            argument["type"] = [argument["type"], "null"]
        if "enum" in argument:
            argument["enum"].append(None)
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function | ({"strict": False} if abilities.strict_tools else {})}
