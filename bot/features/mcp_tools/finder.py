"""`find_tools`: stands in for the servers' tools when there are too many to offer with every message."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import ClassVar

from pydantic import Field

from bot.chat.tools import FOUND_TOOLS_SHARE, Outcome, Tool, ToolContext
from bot.llm.messages import ToolSpec
from memory import clip, wording

MOST_FOUND = 5
SERVER_NAMES_TOKENS = 120
NAME_WEIGHT = 2  # of a word in a tool's name, against one in its description


class FindTools(Tool):
    """Get tools for the user's other apps. Search in English, by what a tool should do. Apps:"""

    reads_only = True
    among: ClassVar[Sequence[type[Tool]]] = ()
    servers: ClassVar[str] = ""

    query: str = Field(max_length=300)

    @classmethod
    def spec(cls) -> ToolSpec:
        plain = super().spec()
        return replace(plain, description=f"{plain.description} {cls.servers}")

    async def run(self, context: ToolContext) -> Outcome:
        if not (matches := _ranked(self.among, self.query)):
            for tool in self.among:
                context.chat.foreign.add(tool.source, tool.spec().name)
            return Outcome(f"No tool matches. Search for one of these by name: {_names(self.among)}", long=True)
        found, room = matches[:MOST_FOUND], context.chat.services.settings.context_tokens * FOUND_TOOLS_SHARE
        while len(found) > 1 and sum(tool.spec().tokens for tool in found) > room:
            found.pop()
        text = f"You can now call: {_names(found)}."
        if len(matches) > len(found):
            text += f" {len(matches) - len(found)} more match less well; other words may find them."
        return Outcome(text, offers=tuple(found))


@lru_cache(maxsize=16)
def finder_for(tools: tuple[type[Tool], ...], servers: tuple[str, ...]) -> type[Tool]:
    """Make a `find_tools` for these tools.

    Its description has only the owner's names for the servers, so it brings no foreign text.
    """
    finder: type[FindTools] = type(
        FindTools.__name__, (FindTools,), {"__module__": __name__, "__doc__": FindTools.__doc__}
    )
    finder.among, finder.servers = tools, clip(", ".join(servers), SERVER_NAMES_TOKENS)
    return finder


def _ranked(tools: Sequence[type[Tool]], query: str) -> list[type[Tool]]:
    """The tools that have words of the query, best first. A word counts for more the fewer tools have it."""
    asked = wording(query)
    weights: dict[type[Tool], dict[object, int]] = {}
    for tool in tools:
        weights[tool] = {}
        for text, weight in ((tool.spec().description, 1), (tool.spec().name, NAME_WEIGHT)):
            described = wording(text)
            in_common = [*described.among(asked.words), *(described.numbers & asked.numbers)]
            weights[tool] |= dict.fromkeys(in_common, weight)
    tools_with = Counter(word for words in weights.values() for word in words)
    scores = {tool: sum(weight / tools_with[word] for word, weight in weights[tool].items()) for tool in tools}
    named = [tool for tool in tools if query in (tool.spec().name, tool.spec().name.partition("__")[2])]
    return named or sorted((tool for tool in tools if scores[tool]), key=lambda tool: -scores[tool])


def _names(tools: Sequence[type[Tool]]) -> str:
    return ", ".join(tool.spec().name for tool in tools)
