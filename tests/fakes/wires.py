"""The providers' formats. Each reads a request into OpenAI's shape, and writes a reply in its own."""

import json
import time
from dataclasses import dataclass, field

from tests.fakes.answers import Reasoning, Reply, Source, ToolCall

SIGNATURE = "c2lnbmVkIGJ5IHRoZSBwcm92aWRlcg=="

Part = str | Reasoning | ToolCall | Source


@dataclass
class Request:
    body: dict
    key: str
    path: str
    wire: type["Wire"]
    earlier: list["Request"] = field(default_factory=list, repr=False)  # all that the provider got before
    hung_up: bool = False  # the client left before the answer's end
    refused: bool = False  # by a habit of the provider's
    at: float = field(default_factory=time.monotonic)

    @property
    def model(self) -> str:
        """Without litellm's `openai/` or `ollama_chat/`."""
        return self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]

    @property
    def messages(self) -> list[dict]:
        return self.wire.messages(self.body)

    @property
    def tools(self) -> list[dict]:
        return self.body.get("tools", [])

    @property
    def streamed(self) -> bool:
        return bool(self.body.get("stream")) or ":stream" in self.path

    @property
    def max_tokens(self) -> int:
        options = self.body | self.body.get("generationConfig", {}) | self.body.get("options", {})
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
        return next(options[name] for name in names if name in options)

    @property
    def text(self) -> str:
        """All that the model reads in the messages."""
        return "\n".join(map(_text_of, self.messages))

    @property
    def system(self) -> str:
        return "\n".join(_text_of(message) for message in self.messages if message["role"] == "system")

    @property
    def last(self) -> str:
        return _text_of(self.messages[-1])


@dataclass
class Wire:
    request: Request
    reply: Reply
    stream_type = "text/event-stream"

    @staticmethod
    def messages(body: dict) -> list[dict]:
        return body["messages"]

    @property
    def tokens(self) -> tuple[int, int]:
        """Read and written, at four characters each."""
        return len(self.request.text) // 4 + 1, len(self.reply.text) // 4 + 1

    def opening(self) -> str:
        return ""

    def place(self, call: ToolCall) -> int:
        return [id(other) for other in self.reply.tool_calls].index(id(call))

    def call_id(self, call: ToolCall) -> str:
        return f"call_{len(self.request.messages)}_{self.place(call)}"


class OpenAIChat(Wire):
    def reasoning(self, text: str) -> dict:
        return {"reasoning_content": text}

    def chunk(self, step: Part) -> str:
        match step:
            case Reasoning(text):
                return self._delta(self.reasoning(text))
            case Source():
                return self._delta({"annotations": [self._citation(step)]})
            case ToolCall():  # the name comes first, and the arguments in pieces
                call, middle = self._call(step), len(step.encoded) // 2
                head = call | {"function": {"name": step.name, "arguments": step.encoded[:middle]}}
                tail = {"index": call["index"], "function": {"arguments": step.encoded[middle:]}}
                return self._delta({"tool_calls": [head]}) + self._delta({"tool_calls": [tail]})
        return self._delta({"content": step})

    def ending(self) -> str:
        if not self.reply.finish:
            return ""
        wants_usage = self.request.body.get("stream_options", {}).get("include_usage")
        usage = self._event(choices=[], usage=self._usage()) if wants_usage else ""
        return self._delta({}, self.reply.finish) + usage + "data: [DONE]\n\n"

    def whole(self) -> str:
        message = {"role": "assistant", "content": self.reply.text or None}
        if self.reply.reasoning:
            message |= self.reasoning(self.reply.reasoning)
        if self.reply.tool_calls:
            message["tool_calls"] = [self._call(call) for call in self.reply.tool_calls]
        if self.reply.sources:
            message["annotations"] = list(map(self._citation, self.reply.sources))
        choice = {"index": 0, "message": message, "finish_reason": self.reply.finish}
        return self._json("chat.completion", choices=[choice], usage=self._usage())

    def _call(self, call: ToolCall) -> dict:
        function = {"name": call.name, "arguments": call.encoded}
        return {"index": self.place(call), "id": self.call_id(call), "type": "function", "function": function}

    def _citation(self, source: Source) -> dict:
        return {"type": "url_citation", "url_citation": vars(source) | {"start_index": 0, "end_index": 1}}

    def _usage(self) -> dict:
        read, written = self.tokens
        return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    def _delta(self, delta: dict, finish: str | None = None) -> str:
        return self._event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    def _event(self, **fields: object) -> str:
        return f"data: {self._json('chat.completion.chunk', **fields)}\n\n"

    def _json(self, kind: str, **fields: object) -> str:
        return json.dumps({"id": "chatcmpl-1", "object": kind, "created": 1, "model": self.request.model} | fields)


class Groq(OpenAIChat):
    def reasoning(self, text: str) -> dict:
        return {"reasoning": text}


class OpenRouter(OpenAIChat):
    COST = 0.00123

    def reasoning(self, text: str) -> dict:
        details = [
            {"type": "reasoning.text", "text": text, "index": 0},
            {"type": "reasoning.encrypted", "data": SIGNATURE, "index": 1},
        ]
        return {"reasoning": text, "reasoning_details": details}

    def _usage(self) -> dict:
        return super()._usage() | {"cost": self.COST}


class Mistral(OpenAIChat):
    def call_id(self, call: ToolCall) -> str:
        return f"c{len(self.request.messages):06}{self.place(call):02}"


class Ollama(Wire):
    stream_type = "application/x-ndjson"

    def chunk(self, step: Part) -> str:
        return self._line(Reply(step), done=False)

    def ending(self) -> str:
        return self._line(Reply(), done=True) if self.reply.finish else ""

    def whole(self) -> str:
        return self._line(self.reply, done=True)

    def _line(self, part: Reply, done: bool) -> str:
        message = {"role": "assistant", "content": part.text}
        if part.reasoning:
            message["thinking"] = part.reasoning
        if part.tool_calls:
            message["tool_calls"] = [{"function": vars(call)} for call in part.tool_calls]
        line = {"model": self.request.model, "message": message, "done": done}
        if done:
            read, written = self.tokens
            line |= {"done_reason": self.reply.finish, "prompt_eval_count": read, "eval_count": written}
        return json.dumps(line) + "\n"


class Anthropic(Wire):
    _index = -1  # of the last block that was sent

    @staticmethod
    def messages(body: dict) -> list[dict]:
        messages = [{"role": "system", "content": body["system"]}] if body.get("system") else []
        for message in body["messages"]:
            results = [block for block in message["content"] if block["type"] == "tool_result"]
            messages += [{"role": "tool", "content": result["content"]} for result in results] or [message]
        return messages

    def opening(self) -> str:
        return _named("message_start", message=self._message([], None))

    def chunk(self, step: Part) -> str:
        block = self._block(step)
        match step:
            case Reasoning(text):
                block, deltas = (
                    block | {"thinking": "", "signature": ""},
                    [
                        *({"type": "thinking_delta", "thinking": half} for half in (text[:5], text[5:])),
                        {"type": "signature_delta", "signature": SIGNATURE},
                    ],
                )
            case ToolCall():
                block, deltas = block | {"input": {}}, [{"type": "input_json_delta", "partial_json": step.encoded}]
            case Source():
                block, deltas = (
                    block | {"citations": []},
                    [{"type": "citations_delta", "citation": block["citations"][0]}],
                )
            case _:
                block, deltas = block | {"text": ""}, [{"type": "text_delta", "text": step}]
        self._index += 1
        events = [
            _named("content_block_start", index=self._index, content_block=block),
            *(_named("content_block_delta", index=self._index, delta=delta) for delta in deltas),
            _named("content_block_stop", index=self._index),
        ]
        return "".join(events)

    def ending(self) -> str:
        whole = self._message([], self.reply.finish)
        last = _named("message_delta", delta={"stop_reason": whole["stop_reason"]}, usage=whole["usage"])
        return last + _named("message_stop")

    def whole(self) -> str:
        return json.dumps(self._message(list(map(self._block, self.reply.steps)), self.reply.finish))

    def _block(self, step: Part) -> dict:
        match step:
            case Reasoning(text):
                return {"type": "thinking", "thinking": text, "signature": SIGNATURE}
            case ToolCall(name, arguments):
                return {"type": "tool_use", "id": self.call_id(step), "name": name, "input": arguments}
            case Source():
                cited = vars(step) | {"type": "web_search_result_location", "cited_text": "", "encrypted_index": "x"}
                return {"type": "text", "text": "", "citations": [cited]}
        return {"type": "text", "text": step}

    def _message(self, content: list[dict], finish: str | None) -> dict:
        reasons = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}
        usage = dict(zip(("input_tokens", "output_tokens"), self.tokens, strict=True))
        usage["server_tool_use"] = {"web_search_requests": len(self.reply.sources)}
        about = {"id": "msg_1", "type": "message", "role": "assistant", "model": self.request.model}
        return about | {"content": content, "stop_reason": reasons.get(finish), "stop_sequence": None, "usage": usage}


class Gemini(Wire):
    """Its thoughts are counted and signed, but not sent."""

    @staticmethod
    def messages(body: dict) -> list[dict]:
        system = body.get("system_instruction")
        messages = [{"role": "system", "content": system["parts"]}] if system else []
        for content in body["contents"]:
            results = [part["function_response"] for part in content["parts"] if "function_response" in part]
            said = {"role": "assistant" if content.get("role") == "model" else "user", "content": content["parts"]}
            messages += [{"role": "tool", "content": json.dumps(result["response"])} for result in results] or [said]
        return messages

    def chunk(self, step: Part) -> str:
        parts = self._parts(step)
        return (
            f"data: {json.dumps({'candidates': [{'content': {'role': 'model', 'parts': parts}}]})}\n\n" if parts else ""
        )

    def ending(self) -> str:
        return f"data: {self._last([{'text': ''}])}\n\n"

    def whole(self) -> str:
        return self._last(self._parts(*self.reply.steps))

    def _parts(self, *steps: Part) -> list[dict]:
        return [
            {"text": step}
            if isinstance(step, str)
            else {"functionCall": {"name": step.name, "args": step.arguments}, "thoughtSignature": SIGNATURE}
            for step in steps
            if isinstance(step, str | ToolCall)
        ]

    def _last(self, parts: list[dict]) -> str:
        reason = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}.get(self.reply.finish, "STOP")
        candidate = {"content": {"role": "model"} | ({"parts": parts} if parts else {}), "finishReason": reason}
        if sources := self.reply.sources:
            candidate["groundingMetadata"] = {
                "webSearchQueries": [source.title for source in sources],
                "groundingChunks": [{"web": {"uri": source.url, "title": source.title}} for source in sources],
                "groundingSupports": [{"segment": {"startIndex": 0, "endIndex": 1}, "groundingChunkIndices": [0]}],
            }
        (read, written), thought = self.tokens, len(self.reply.reasoning) // 4
        usage = {"promptTokenCount": read, "candidatesTokenCount": written, "thoughtsTokenCount": thought}
        return json.dumps(
            {"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": sum(usage.values())}}
        )


class OpenAIResponses(Wire):
    @staticmethod
    def messages(body: dict) -> list[dict]:
        messages = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
        return messages + [
            {"role": "tool", "content": item["output"]} if "output" in item else item
            for item in body["input"]
            if "output" in item or "role" in item
        ]

    def opening(self) -> str:
        return _named("response.created", response=self._response() | {"status": "in_progress", "output": []})

    def chunk(self, step: Part) -> str:
        text = {"item_id": "msg_1", "output_index": 1, "content_index": 0}
        match step:
            case Reasoning():
                return _named("response.output_item.done", output_index=0, item=self._thought())
            case ToolCall():
                item, where = self._call(step), {"output_index": 2 + self.place(step)}
                return (
                    _named("response.output_item.added", item=item | {"arguments": ""}, **where)
                    + _named("response.function_call_arguments.delta", item_id=item["id"], delta=step.encoded, **where)
                    + _named("response.output_item.done", item=item, **where)
                )
            case Source():
                note = self._citation(step)
                return _named("response.output_text.annotation.added", annotation=note, annotation_index=0, **text)
        return _named("response.output_text.delta", delta=step, **text)

    def ending(self) -> str:
        response = self._response()
        return _named(f"response.{response['status']}", response=response)

    def whole(self) -> str:
        return json.dumps(self._response())

    def _thought(self) -> dict:
        wanted = "reasoning.encrypted_content" in self.request.body.get("include", ())
        return {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE if wanted else None}

    def _call(self, call: ToolCall) -> dict:
        ids = {"id": f"fc_{self.place(call)}", "call_id": self.call_id(call)}
        return ids | {"type": "function_call", "name": call.name, "arguments": call.encoded, "status": "completed"}

    def _citation(self, source: Source) -> dict:
        return vars(source) | {"type": "url_citation", "start_index": 0, "end_index": 1}

    def _response(self) -> dict:
        reply, (read, written), cut = self.reply, self.tokens, self.reply.finish == "length"
        text = {"type": "output_text", "text": reply.text, "annotations": list(map(self._citation, reply.sources))}
        message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}
        search = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
        output = (
            [self._thought()] * bool(reply.reasoning) + [search] * len(reply.sources) + [message] * bool(reply.text)
        )
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": self.request.model,
            "status": "incomplete" if cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
            "output": output + list(map(self._call, reply.tool_calls)),
            "usage": {"input_tokens": read, "output_tokens": written, "total_tokens": read + written},
        }


def _named(kind: str, **fields: object) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n"


def _text_of(message: dict) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)
