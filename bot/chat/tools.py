"""Tools: what the chat model can do besides answering."""

import asyncio
import json
import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, PositiveInt

from bot.chat.context import Chat
from bot.errors import UsageError
from bot.llm.messages import ToolSpec
from bot.locales import N_
from bot.screen import Notice
from bot.settings import Settings
from memory import Shown, Turn, defuse, paginate

LONG_RESULT_SHARE = 1 / 3  # of CONTEXT_TOKENS
FOUND_TOOLS_SHARE = 1 / 4  # for the schemas of tools that join an answer on its way
PAGE_NOTICE_TOKENS = 40


def _day_part(value: object) -> object:
    """Keep only the day. Models send a time with the day too, or an empty string for none."""
    if isinstance(value, str):
        return value[: len("YYYY-MM-DD")] or None
    return value


# Types for arguments, which forgive what models commonly send.
Day = Annotated[date | None, BeforeValidator(_day_part)]
Page = Annotated[PositiveInt, BeforeValidator(lambda value: value or 1)]
Flag = Annotated[bool, BeforeValidator(lambda value: value or False)]


@dataclass(frozen=True, slots=True)
class ToolContext:
    """The answer in which a tool is called."""

    chat: Chat
    asked: Sequence[Turn]  # the messages being answered
    window: Sequence[Turn]  # all the recent turns, ending with those
    approved: bool = False  # the person has seen this very call and tapped, which counts as their own word


@dataclass(frozen=True, slots=True)
class Outcome:
    """A tool's result."""

    text: str  # for the model
    shown: Shown = field(default_factory=Shown)  # the memories in it, for /why
    question: Notice | None = None  # ends the answer, with this for the person
    is_final: bool = False  # the person has seen it done and asked for nothing else, so the model need not go on
    long: bool = False  # it may take more of the request than most
    source: str = ""  # where it came from, if a stranger wrote it: see `foreign.py`
    images: tuple[str, ...] = ()  # data URLs, for a model that sees
    offers: "tuple[type[Tool], ...]" = ()  # further tools, for the rest of this answer
    waiting: "Tool | None" = None  # the call that was not run, because it needs a tap
    changed: "Tool | None" = None  # the call, if it ran and does more than read


class Tool(BaseModel):
    """Subclass it. The class's name is the tool's, its fields are the arguments, and the model reads its docstring."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)
    reads_only: ClassVar[bool] = False  # a briefing may use it
    status: ClassVar[str] = N_("Working on it…")  # what the person sees meanwhile
    source: ClassVar[str] = ""  # whose tool it is, if a stranger wrote its description
    drop_order: ClassVar[int] = 0  # on a small budget the tool with 1 is left out first; one with 0 always stays

    @abstractmethod
    async def run(self, context: ToolContext) -> Outcome:
        """Do it. A `UsageError` goes back to the model as the result, for it to mend."""

    async def needs_tap(self, context: ToolContext) -> bool:
        """Whether the person must approve this call. A change after foreign text does, unless they asked for it."""
        return not (self.reads_only or context.chat.foreign.may_change(self.argument_text()))

    async def describe(self, chat: Chat) -> str:
        """Say exactly what the call would do, for the person who approves it."""
        lines = [self.spec().name]
        for name, value in json.loads(self.given_arguments()).items():
            written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            lines.append(f"• {name}: {written}".replace("\n", "\n    "))
        return "\n".join(lines)

    def given_arguments(self) -> str:
        return self.model_dump_json(by_alias=True, exclude_unset=True)

    def argument_text(self) -> str:
        """The words of the call, to compare with the person's."""
        return "\n".join(value for value in self.model_dump(exclude_unset=True).values() if isinstance(value, str))

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        """Whether the tool can be of use in this chat. Every message pays for the schemas that are offered."""
        return True

    @classmethod
    def spec(cls) -> ToolSpec:
        return _spec(cls)


class ReadMore(Tool):
    """Read another page of a long result."""

    reads_only = True

    result: PositiveInt
    page: PositiveInt

    async def run(self, context: ToolContext) -> Outcome:
        results = context.chat.long_results
        if self.result > len(results):
            raise UsageError("There is no such result. A result is kept only during the answer that asked for it.")
        result = results[self.result - 1]
        text = one_page(result.pages, self.page, f"read_more with result {self.result}")
        return Outcome(text, long=True, source=result.source)


async def in_pages(text: str, tokens: int) -> list[str]:
    """Cut a result so that each page fits in so many tokens, with its notice."""
    return await asyncio.to_thread(paginate, defuse(text), max(tokens - PAGE_NOTICE_TOKENS, tokens // 2))


def one_page(pages: Sequence[str], number: int, call: str) -> str:
    """Return a page, and say which `call` gives the next."""
    if number > len(pages):
        raise UsageError(f"The last page is {len(pages)}.")
    if len(pages) == 1:
        return pages[0]
    more = f"There is more on page {number + 1}: call {call}." if number < len(pages) else "That is the end."
    return f"{pages[number - 1].rstrip()}\n[Page {number} of {len(pages)}. {more}]"


def long_result_tokens(settings: Settings) -> int:
    return int(settings.context_tokens * LONG_RESULT_SHARE)


def fitting(tools: Sequence[type[Tool]], tokens: float) -> list[type[Tool]]:
    """Leave spare tools out until the schemas fit, so that one more schema does not cost the model all its tools."""
    kept = list(tools)
    for spare in sorted((tool for tool in tools if tool.drop_order), key=lambda tool: tool.drop_order):
        if sum(tool.spec().tokens for tool in kept) > tokens:
            kept.remove(spare)
    return kept


async def own_tools(chat: Chat) -> list[type[Tool]]:
    """The features' fixed tools that can be used in this chat."""
    return [tool for tool in chat.services.features.tools.values() if await tool.is_offered(chat)]


async def more_tools(chat: Chat, tokens: float = math.inf) -> list[type[Tool]]:
    """The tools that are known only while the bot runs, or what stands in for them within so many tokens."""
    hooks = [feature.more_tools for feature in chat.services.features.all if feature.more_tools]
    return [tool for hook in hooks for tool in await hook(chat, tokens)]


async def find_tool(chat: Chat, name: str) -> type[Tool] | None:
    return next((tool for tool in (*await own_tools(chat), *await more_tools(chat)) if tool.spec().name == name), None)


@cache
def _spec(tool: type[Tool]) -> ToolSpec:
    """Build a schema that holds only types and descriptions, since every message pays for it."""
    schema = tool.model_json_schema()

    def lean(field: dict[str, Any]) -> dict[str, Any]:
        whole = field | field.get("anyOf", [{}])[0]
        kept = {name: whole[name] for name in ("type", "enum", "description") if name in whole}
        if "items" in whole:
            kept["items"] = lean(whole["items"])
        return kept

    properties = {name: lean(field) for name, field in schema["properties"].items()}
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", tool.__name__).lower()
    return ToolSpec(name, " ".join(schema["description"].split()), parameters)
