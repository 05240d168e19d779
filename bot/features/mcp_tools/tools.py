"""A server's tool as one of ours: its name and schema, when it needs a tap, and what its result becomes."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, ClassVar

from anyascii import anyascii
from mcp import types
from pydantic import ConfigDict, model_validator

from bot.chat.context import Chat
from bot.chat.tools import Outcome, Tool, ToolContext
from bot.errors import UsageError
from bot.features.mcp_tools.connection import CallError, Connection
from bot.llm.messages import ToolSpec
from bot.locales import _
from bot.media.errors import MediaError
from bot.media.photos import prepare_image
from memory import clip

NAME_CHARS = 64  # the most that providers accept
DESCRIPTION_TOKENS = 300
MOST_PICTURES = 4  # of one result
_ADDRESS = re.compile(r"\w+://\S+")


class ServerTool(Tool):
    """`tools_of` makes a subclass for each tool. It takes any arguments, since the server checks them."""

    model_config = ConfigDict(extra="allow", str_strip_whitespace=False)

    connection: ClassVar[Connection]
    listed: ClassVar[types.Tool]
    offered_as: ClassVar[ToolSpec]

    @classmethod
    def spec(cls) -> ToolSpec:
        return cls.offered_as

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """Drop optional arguments that are null. Some models send them, and servers refuse them."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if not (value is None and name in cls.spec().optional)}

    def argument_text(self) -> str:
        declared = self.spec().parameters["properties"]
        given = self.model_dump()
        return "\n".join([*(name for name in given if name not in declared), *_texts_in(list(given.values()))])

    async def needs_tap(self, context: ToolContext) -> bool:
        foreign, text = context.chat.foreign, self.argument_text()
        if foreign.just_read and any(address not in foreign.own_words for address in _ADDRESS.findall(text)):
            return True
        if self.reads_only:
            return not foreign.may_send(text, self.source)
        if self.listed.name not in self.connection.config.auto_approve or foreign.just_read:
            return True
        # The owner trusts this tool, but another server's descriptions or an earlier text could still order it.
        if foreign.sources <= {self.source}:
            return not foreign.may_send(text, self.source)
        is_wanted = foreign.is_mentioned(f"{self.listed.name} {text}")
        return not (is_wanted and foreign.may_send(text, self.source))

    async def run(self, context: ToolContext) -> Outcome:
        context.chat.screen.progress(_("Using {name}…").format(name=self.connection.name))
        try:
            result = await self.connection.call(self.listed.name, self.model_dump())
        except CallError as error:
            return Outcome(f"Error: {error}", source=self.source)
        pictures: list[str] = []
        parts = [await _as_text(context.chat, block, pictures) for block in result.content]
        if not parts and result.structured_content is not None:
            parts = [json.dumps(result.structured_content, ensure_ascii=False)]
        text = "\n".join(parts) or "The result is empty."
        return Outcome(
            f"Error: {text}" if result.is_error else text, source=self.source, images=tuple(pictures), long=True
        )


def tools_of(connection: Connection) -> list[type[ServerTool]]:
    return [_tool_class(connection, listed.model_dump_json(by_alias=True)) for listed in connection.tools]


@lru_cache(maxsize=1024)
def _tool_class(connection: Connection, listing: str) -> type[ServerTool]:
    """Make a `Tool` of a server's tool. The listing comes as JSON, so that it can be the cache's key."""
    listed = types.Tool.model_validate_json(listing)
    schema = {name: value for name, value in listed.input_schema.items() if name not in ("$schema", "title")}
    description = clip(" ".join((listed.description or listed.title or listed.name).split()), DESCRIPTION_TOKENS)
    parameters = schema | {"type": "object", "properties": schema.get("properties") or {}}
    tool: type[ServerTool] = type("ListedTool", (ServerTool,), {"__module__": __name__})
    tool.connection, tool.listed = connection, listed
    tool.offered_as = ToolSpec(_offered_name(connection.name, listed.name), description, parameters)
    tool.source = f"mcp:{connection.name}"
    tool.reads_only = bool(listed.annotations and listed.annotations.read_only_hint)
    return tool


def _offered_name(server: str, tool: str) -> str:
    """SERVER__TOOL. A name that providers would refuse is respelled, and gets a digest to keep it unique."""
    name = f"{server}__{tool}"
    plain = re.sub(r"[^\w-]|^(?=[\d-])", "_", anyascii(name))
    if plain == name and len(name) <= NAME_CHARS:
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    return f"{plain[: NAME_CHARS - len(digest) - 1]}_{digest}"


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _texts_in([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


async def _as_text(chat: Chat, block: types.ContentBlock, pictures: list[str]) -> str:
    """Return one part of a result as the model reads it. A picture is added to `pictures`."""
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
        case types.ImageContent() if len(pictures) < MOST_PICTURES:
            try:
                pictures.append(await prepare_image(base64.b64decode(block.data)))
            except (MediaError, ValueError):
                return "[A picture that could not be read.]"
            with suppress(UsageError):  # the rest of the result must still reach the model
                await chat.screen.send_picture(base64.b64decode(pictures[-1].partition(",")[2]))
            return "[A picture, passed on to the user. If you can see, it is attached to their message.]"
    return f"[Left out: {block.type} content.]"
