"""Tools: what the chat model can do besides answering, and how its calls are run."""

import json
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError

from bot.chat.browsing import Browsing
from bot.chat.context import Chat
from bot.errors import UsageError
from bot.llm.messages import ToolCall, ToolSpec
from bot.locales import _
from bot.screen import Notice
from bot.settings import Settings
from memory import InputError, Shown, Turn, clip, defuse, fence

RESULT_SHARE = 1 / 6  # of CONTEXT_TOKENS
LONG_RESULT_SHARE = 1 / 3
ECHO_TOKENS = 40  # of an argument, in the later requests of the same answer
MOST_PAGES = 20
AFTER_THE_WEB = "That cannot be done in an answer that has read the web. Ask the user to confirm it in a new message."


def _day_part(value: object) -> object:
    """Models send a time with the day too, or an empty string for none."""
    if isinstance(value, str):
        return value[: len("YYYY-MM-DD")] or None
    return value


# Types for arguments, which forgive what models commonly send.
Day = Annotated[date | None, BeforeValidator(_day_part)]
Page = Annotated[PositiveInt, BeforeValidator(lambda value: value or 1), Field(le=MOST_PAGES)]
Flag = Annotated[bool, BeforeValidator(lambda value: value or False)]


@dataclass(frozen=True, slots=True)
class ToolContext:
    """The answer in which a tool is called."""

    chat: Chat
    asked: Sequence[Turn]  # the messages being answered
    window: Sequence[Turn]  # all the recent turns, ending with those
    browsing: Browsing


@dataclass(frozen=True, slots=True)
class Outcome:
    """A tool's result."""

    text: str  # for the model
    shown: Shown = field(default_factory=Shown)  # the memories in it, for /why
    closing: Notice | None = None  # ends the answer, with this for the person
    long: bool = False  # it may take more of the request than most
    foreign: bool = False  # a stranger wrote it


class Tool(BaseModel):
    """Subclass it. The class's name is the tool's, its fields are the arguments, and the model reads its docstring."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)
    reads_only: ClassVar[bool] = False  # a briefing may use it
    safe_after_web: ClassVar[bool] = False  # though it writes: the user's words must bear it out, or they see it
    drop_order: ClassVar[int] = 0  # on a small budget the tool with 1 is left out first; one with 0 always stays

    @abstractmethod
    async def run(self, context: ToolContext) -> Outcome:
        """Do it. A `UsageError` goes back to the model as the result, for it to mend."""

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        """Every message pays for a schema, so a tool is offered only where it can be used."""
        return True

    @classmethod
    def spec(cls) -> ToolSpec:
        return _spec(cls)


def long_result_tokens(settings: Settings) -> int:
    return int(settings.context_tokens * LONG_RESULT_SHARE)


def fitting(tools: Sequence[type[Tool]], tokens: float) -> list[type[Tool]]:
    """Leave spare tools out until the schemas fit, so that one more schema does not cost the model all its tools."""
    kept = list(tools)
    for spare in sorted((tool for tool in tools if tool.drop_order), key=lambda tool: tool.drop_order):
        if sum(tool.spec().tokens for tool in kept) > tokens:
            kept.remove(spare)
    return kept


async def run_calls(context: ToolContext, tools: Sequence[type[Tool]], calls: Sequence[ToolCall]) -> list[Outcome]:
    """Run one round's calls in order, and return their results as they enter the next request."""
    settings = context.chat.services.settings
    context.chat.screen.status(_("Looking in my memory…"))
    by_name = {tool.spec().name: tool for tool in tools}
    after_web = context.browsing.has_read  # the model wrote this round's calls before it saw any of their results
    outcomes = []
    for call in calls:
        outcome = await _run(context, by_name, call, after_web)
        room = long_result_tokens(settings) if outcome.long else int(settings.context_tokens * RESULT_SHARE)
        text = clip(defuse(outcome.text), room)
        outcomes.append(replace(outcome, text=fence(text, "quote") if outcome.foreign else text))
    return outcomes


async def _run(context: ToolContext, tools: dict[str, type[Tool]], call: ToolCall, after_web: bool) -> Outcome:
    arguments = call.arguments or "{}"
    call.arguments = "{}"  # providers refuse a history that holds broken JSON
    if call.name not in tools:
        call.name = "unknown_tool"
        return Outcome(f"Error: there is no such tool. These exist: {', '.join(tools)}.")
    try:
        tool = tools[call.name].model_validate_json(arguments)
    except ValidationError as error:
        faults = (f"{' '.join(map(str, fault['loc']))} {fault['msg']}" for fault in error.errors(include_input=False))
        return Outcome(f"Error: {'; '.join(faults).strip()}")
    given = tool.model_dump(mode="json", by_alias=True, exclude_unset=True)
    brief = {name: clip(value, ECHO_TOKENS) if isinstance(value, str) else value for name, value in given.items()}
    call.arguments = json.dumps(brief, ensure_ascii=False)
    if after_web and not (tool.reads_only or tool.safe_after_web):
        return Outcome(f"Error: {AFTER_THE_WEB}")
    try:
        return await tool.run(context)
    except (UsageError, InputError) as error:
        return Outcome(f"Error: {error}")


@cache
def _spec(tool: type[Tool]) -> ToolSpec:
    """Build a schema that holds only types and descriptions, since every message pays for it."""
    schema = tool.model_json_schema()

    def lean(field: dict[str, Any]) -> dict[str, Any]:
        whole = field | field.get("anyOf", [{}])[0]
        return {name: whole[name] for name in ("type", "items", "enum", "description") if name in whole}

    properties = {name: lean(field) for name, field in schema["properties"].items()}
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", tool.__name__).lower()
    return ToolSpec(name, " ".join(schema["description"].split()), parameters)
