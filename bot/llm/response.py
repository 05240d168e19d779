"""litellm's response, whole or in chunks, as a reply."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from bot.llm.lazy_litellm import bookkeeping
from bot.llm.messages import Abilities, Reasoning, Reply, Request, ToolCall
from bot.llm.request import prefix_digest
from bot.llm.text_calls import read_calls, split_calls
from memory import without_reasoning

# Anthropic's, OpenRouter's and OpenAI's fields for signed reasoning.
_REASONING_BLOCKS = ("thinking_blocks", "reasoning_details", "reasoning_items")
_THOUGHT_END = "</think>"


class ResponseReader:
    """Fills a reply from a response, and keeps what is needed to charge for it."""

    def __init__(self, model: str, request: Request, abilities: Abilities, reply: Reply) -> None:
        self._opens_thought = abilities.opens_thought
        self.reply = reply
        self._request = request
        self._tools = tuple(tool.name for tool in request.tools)
        self.raw = ""
        self.reasoning = Reasoning(model, prefix_digest(request) if abilities.binds_reasoning else "")
        self.usage: Any = None
        self.stated_cost: float | None = None
        self.finish_reason: str | None = None
        self._search_calls = 0
        self._calls: dict[int, ToolCall] = {}

    async def follow(self, stream: Any, on_text: Callable[[str], None] | None) -> None:
        async for chunk in stream:
            self.take(chunk)
            if on_text:
                on_text(self.reply.text)
            if self.finish_reason and self.usage:  # past the end litellm builds the whole response, for nothing
                break
        self.usage = self.usage if stream.final_usage() else None  # or it is litellm's guess
        # litellm invents a finish reason for a stream that just ends.
        self.finish_reason = stream.received_finish_reason or stream.intermittent_finish_reason
        with suppress(AttributeError):  # only the Responses API has it, and litellm's chunks leave its searches out
            self._take_searches(stream.completion_stream.streaming_response.completed_response.model_dump())
            self.stated_cost = None  # there it is always litellm's estimate

    def take(self, response: Any) -> None:
        if usage := _field(response, "usage"):
            self.usage = usage
            # Where litellm wrote its own estimate over the provider's figure, it keeps that one aside.
            cost = bookkeeping(response).get("upstream_usage_cost", getattr(usage, "cost", None))
            self.stated_cost = cost if isinstance(cost, int | float) else self.stated_cost
        for choice in response.choices[:1]:
            part = getattr(choice, "delta", None) or choice.message
            self.finish_reason = choice.finish_reason or self.finish_reason
            if part.content:
                self.raw += part.content
                if not self._opens_thought or _THOUGHT_END in self.raw or self.reasoning.text:
                    self.reply.text, _ = self._split(finished=False)
            self._take_reasoning(part)
            for place, piece in enumerate(part.tool_calls or ()):
                self._take_call(piece, getattr(piece, "index", 0) if hasattr(choice, "delta") else place)
            notes = [note.get("url_citation") for note in _field(part, "annotations") or ()]
            anthropics = (_field(part, "provider_specific_fields") or {}).get("citation")
            self._take_sources([*notes, anthropics])

    def finish(self) -> None:
        reply, details = self.reply, getattr(self.usage, "completion_tokens_details", None)
        reply.complete = self.finish_reason not in (None, "length", "content_filter")
        reply.out_of_room = self.finish_reason == "length"
        reply.text, written = self._split(finished=reply.complete)
        if not reply.calls:  # some servers leave in the text a call that they did take out
            reply.calls += [call for each in written for call in read_calls(each, self._tools)]
        reasoned = bool(self.reasoning.text or self.reasoning.blocks)
        reply.thought = reasoned or bool(getattr(details, "reasoning_tokens", 0)) or self.raw.lstrip() != reply.text
        optional = {tool.name: tool.optional for tool in self._request.tools}
        for call in reply.calls:
            call.reasoning = self.reasoning if reasoned else None
            call.arguments = _without_nulls(call.arguments, optional.get(call.name, set()))

    @property
    def began_in_thought(self) -> bool:
        thought, end, _ = self.raw.partition(_THOUGHT_END)
        return bool(end) and "<think>" not in thought and not self.reply.text.startswith(thought.strip())

    @property
    def searches(self) -> int:
        """As the provider counts them. Where it does not, sources show that there was at least one."""
        parts = (getattr(self.usage, name, None) for name in ("server_tool_use", "prompt_tokens_details"))
        counts = (getattr(part, "web_search_requests", 0) or 0 for part in parts)
        return max(self._search_calls, bool(self.reply.sources), *counts)

    def _split(self, *, finished: bool) -> tuple[str, list[str]]:
        """The text for the reader, and the tool calls that were written in it."""
        # JSON escapes can split a surrogate pair across chunks.
        whole = self.raw.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
        text = without_reasoning(whole, finished=finished, prose=not self._request.background)
        return (text, []) if self._request.background else split_calls(text, self._tools, finished=finished)

    def _take_searches(self, last_event: dict[str, Any]) -> None:
        for item in last_event["response"].get("output") or ():
            self._search_calls += item.get("type") == "web_search_call"
            for part in item.get("content") or ():
                self._take_sources(part.get("annotations") or ())

    def _take_sources(self, citations: Sequence[dict[str, Any] | None]) -> None:
        for cited in citations:
            if cited and cited.get("url"):
                self.reply.sources[cited["url"]] = cited.get("title") or cited["url"]

    def _take_reasoning(self, part: Any) -> None:
        self.reasoning.text += _field(part, "reasoning_content") or ""
        for field in _REASONING_BLOCKS:
            for piece in _field(part, field) or (_field(part, "provider_specific_fields") or {}).get(field) or ():
                _append_block(self.reasoning.blocks.setdefault(field, []), dict(piece))

    def _take_call(self, piece: Any, index: int) -> None:
        call = self._calls.get(index)
        if call is None or (piece.id and piece.function.name and piece.id != call.id):  # some number every call 0
            call = self._calls[index] = ToolCall(piece.id or f"call_{len(self.reply.calls)}")
            self.reply.calls.append(call)
        call.name = piece.function.name or call.name
        call.arguments += piece.function.arguments or ""


def keep_think_tags(stream: Any) -> None:
    """Have litellm pass on Ollama's text as it came.

    Where Ollama leaves the thoughts in the text, litellm drops the tags and gives the thoughts as the answer. It has
    no option for that, so this wraps the stream's parser.
    """
    parse = stream.completion_stream.chunk_parser

    def parse_verbatim(chunk: dict[str, Any]) -> Any:
        parsed = parse(chunk)
        delta, message = parsed.choices[0].delta, chunk["message"]
        delta.content, delta.reasoning_content = message.get("content"), message.get("thinking")
        return parsed

    stream.completion_stream.chunk_parser = parse_verbatim


def _append_block(blocks: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """A block of text comes in pieces, and its signature ends it. Other blocks come whole."""
    last = blocks[-1] if blocks else {}
    text = next((name for name in ("thinking", "text", "summary") if isinstance(last.get(name), str)), None)
    same = all(last.get(name) == piece.get(name) for name in ("type", "index"))
    if not (text and same) or last.get("signature"):
        return blocks.append(piece)
    more = piece.get(text) or ""
    repeated = piece.get("signature") and more == last[text]  # litellm repeats the whole text beside the signature
    last |= {name: value for name, value in piece.items() if value} | {text: last[text] + ("" if repeated else more)}


def _without_nulls(arguments: str, optional: set[str]) -> str:
    """Some models write null for an argument that they mean to leave out."""
    with suppress(ValueError, AttributeError, RecursionError):  # the tool loop tells the model of broken JSON
        given = json.loads(arguments)
        if (kept := {k: v for k, v in given.items() if v is not None or k not in optional}) != given:
            return json.dumps(kept)
    return arguments


def _field(model: Any, name: str) -> Any:
    """A field of a pydantic model, or None. pydantic is slow to say that one is missing, as these mostly are."""
    return vars(model).get(name) or (model.model_extra or {}).get(name)
