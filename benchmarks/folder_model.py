"""Connects the fake provider to an exchange folder, so that the bot's real requests are answered there.

provider.responders["memory"] = FolderModel(Exchange(folder)).wait
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.exchange import Exchange, read_reply, wait_for_reply
from tests.fakes.answers import Answer, Reply, ToolCall
from tests.fakes.provider import Request

STAND_IN = "No reply has been written yet."


@dataclass(slots=True)
class FolderModel:
    exchange: Exchange
    asked: list[Path] = field(default_factory=list)  # each request's reply file, in order

    async def wait(self, request: Request) -> Answer:
        """Hold the request until it is answered: for requests that depend on each other."""
        return _answer(await wait_for_reply(self._post(request)))

    def defer(self, request: Request) -> Answer:
        """Give a stand-in while there is no reply. The caller sees that in `asked`, and runs the message again."""
        return _answer(read_reply(self._post(request)) or STAND_IN)

    def _post(self, request: Request) -> Path:
        messages = request.messages
        last = max(place for place, message in enumerate(messages) if message["role"] == "user")
        offered = {"tools": request.tools, "reply format": request.body.get("response_format")}
        shared = [f"[{name}]\n{json.dumps(value, ensure_ascii=False)}" for name, value in offered.items() if value]
        shared += map(_written, messages[:last])
        self.asked.append(self.exchange.ask("\n\n".join(shared), "\n\n".join(map(_written, messages[last:]))))
        return self.asked[-1]


def _written(message: dict) -> str:
    """Without the calls' ids, which differ in every run."""
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(part.get("text", "[a picture]") for part in content)
    calls = [f"{call['function']['name']}({call['function']['arguments']})" for call in message.get("tool_calls") or ()]
    return "\n".join(filter(None, [f"[{message['role']}]", content, *calls]))


def _answer(reply: str) -> Answer:
    with suppress(ValueError, LookupError, TypeError):
        return Reply(*(ToolCall(call["name"], call["arguments"]) for call in json.loads(reply)["tool_calls"]))
    return Reply(reply)
