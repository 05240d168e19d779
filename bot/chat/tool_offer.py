"""Which tools the model is offered during one answer."""

from collections.abc import Sequence

from bot.chat.context import Chat
from bot.chat.prompt.budget import TOOLS_SHARE
from bot.chat.tools import FOUND_TOOLS_SHARE, Tool, fitting, more_tools, own_tools
from bot.llm.messages import Abilities

MORE_TOOLS_TOKENS = 1000  # the most that every message pays for tools other than the bot's own


class ToolOffer:
    def __init__(self, chat: Chat, *, read_only: bool) -> None:
        self._chat = chat
        self._read_only = read_only
        self.found: list[type[Tool]] = []  # tools that joined on the way, the latest first

    async def at_first(self, abilities: Abilities) -> list[type[Tool]]:
        """Choose the tools for the first request: those that can be used here, as far as their schemas fit."""
        services = self._chat.services
        room = min(services.settings.context_tokens, abilities.window) * TOOLS_SHARE
        tools = fitting(self._usable(await own_tools(self._chat)), room)
        room -= sum(tool.spec().tokens for tool in tools)
        more = self._usable(await more_tools(self._chat, min(room, MORE_TOOLS_TOKENS))) if abilities.tools else []
        if sum(tool.spec().tokens for tool in more) > room:
            return tools
        self._note_descriptions(more)
        return [*tools, *more]

    def _usable(self, tools: Sequence[type[Tool]]) -> list[type[Tool]]:
        return [tool for tool in tools if tool.reads_only or not self._read_only]

    def add(self, tools: Sequence[type[Tool]]) -> None:
        """Offer these too, for the rest of the answer. Those found earlier give way if there is no room."""
        self._note_descriptions(tools)
        found = list(dict.fromkeys([*self._usable(tools), *self.found]))
        room = self._chat.services.settings.context_tokens * FOUND_TOOLS_SHARE
        while len(found) > max(1, len(tools)) and sum(tool.spec().tokens for tool in found) > room:
            found.pop()
        self.found = found

    async def add_by_name(self, names: set[str]) -> list[type[Tool]]:
        """Let the model call a tool that it knows of from earlier, without finding it again."""
        tools = [tool for tool in await more_tools(self._chat) if tool.spec().name in names] if names else []
        self.add(tools)
        return self._usable(tools)

    def _note_descriptions(self, tools: Sequence[type[Tool]]) -> None:
        for tool in tools:
            if tool.source:
                spec = tool.spec()
                self._chat.foreign.add(tool.source, f"{spec.name} {spec.description} {dict(spec.parameters)}")
