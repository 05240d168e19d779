"""The tools of the owner's MCP servers. Their descriptions and results are foreign text."""

from collections.abc import Sequence

from bot.chat.context import Chat
from bot.chat.feature import Feature
from bot.chat.services import Services
from bot.chat.tools import Tool
from bot.features.mcp_tools.finder import finder_for
from bot.features.mcp_tools.servers import Servers, open_servers


async def server_tools(chat: Chat, tokens: float) -> Sequence[type[Tool]]:
    """All the tools that this chat may use if they fit, and otherwise `find_tools`."""
    usable = await chat.services.resource(Servers).usable_in(chat)
    if not (running := [connection for connection in usable if connection.tools]):
        return ()
    from bot.features.mcp_tools.tools import tools_of  # it loads the SDK

    by_name = {tool.spec().name: tool for connection in running for tool in tools_of(connection)}
    tools = tuple(by_name.values())  # providers refuse a request that has a name twice
    if sum(tool.spec().tokens for tool in tools) <= tokens:
        return tools
    return [finder_for(tools, tuple(connection.name for connection in running))]


async def start(services: Services, _alone: bool) -> None:
    services.resource(Servers).start()


FEATURE = Feature(resource=open_servers, on_start=start, more_tools=server_tools)
