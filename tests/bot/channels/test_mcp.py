"""With the SDK's own client."""

import re
from contextlib import asynccontextmanager

import aiohttp
import httpx2
import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from tests.fakes.server import free_port
from tests.postgres import on_sqlite
from tests.process import COMMAND, environment_for, mnemogram, traces_of


@pytest.fixture
async def bot(stopped_bot):
    await stopped_bot.start(mcp_http=True, http_port=free_port(), http_host="127.0.0.1")
    return stopped_bot


def address(bot):
    return f"http://127.0.0.1:{bot.app.settings.port}/mcp"


@asynccontextmanager
async def over_stdio(bot, **settings):
    arguments = [*COMMAND[1:], "mcp", "--user", "42"]
    server = StdioServerParameters(
        command=COMMAND[0], args=arguments, env=environment_for(bot.where | settings), cwd=bot.data.parent
    )
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        yield session


@asynccontextmanager
async def over_http(bot):
    headers = {"Authorization": f"Bearer {await bot.app.tokens.issue('mcp', '42')}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        streamable_http_client(address(bot), http_client=http) as streams,
        ClientSession(*streams) as session,
    ):
        yield session


@pytest.mark.parametrize("transport", [over_stdio, over_http])
async def test_another_assistant_shares_the_memory(bot, ana, boris, transport):
    await bot.learn(ana, "My cat is called Bublik", "pets", "cat", "Bublik")
    await bot.tell(boris, "My cat is called Rex")
    async with transport(bot) as session:

        async def call(tool, **arguments):
            return (await session.call_tool(tool, arguments)).content[0].text

        assert "topics: pets" in (await session.initialize()).instructions
        tools = {tool.name for tool in (await session.list_tools()).tools}
        assert tools == {"recall", "remember", "profile", "read_page", "log", "forget", "tally"}
        brief = await call("recall", query="my cat")
        assert re.match(r"Current:\n\[entry 1\] 2024-05-08 pets.cat: Bublik\nWhere it came up:\n", brief)
        assert "2024-05-08 user: My cat is called Bublik" in brief
        assert "Rex" not in brief
        assert await call("profile") == '{"pets": {"cat": "Bublik"}}'

        tally = await call("tally", tags=["taxi"], by="month", **{"from": "2024-05-01"})
        assert tally.startswith("0 events. Covers events tagged taxi, from 2024-05-01.")

        wrong = re.search(r"entry (\d+)", await call("log", text="The outage was caused by the network"))[1]
        await call("log", text="The outage was caused by a full disk", refutes=int(wrong))
        for page in (await call("read_page", topic="log"), await call("recall", query="outage")):
            assert page.index("full disk") < page.index("by the network [REFUTED")
        assert "no entry 999" in await call("log", text="Nothing", refutes=999)

        for tool in ("remember", "log"):
            assert "never kept" in await call(tool, text="Moje hasło to Zielony42!")
            assert "says nothing" in await call(tool, text="unknown")
            assert await call(tool, text="Keeps bees") == await call(tool, text="Keeps bees")

        await call("remember", text="Prefers window seats")
        await bot.tell(ana, "Book me a flight")
        assert "Prefers window seats" in bot.chats[-1].system

        assert "Nothing is erased yet" in await call("forget", words="Bublik")
        assert traces_of("Bublik", bot.data)
        await bot.later(seconds=0)  # wakes the jobs, which another process cannot
        await bot.press(ana, await ana.reply())
        assert not traces_of("Bublik", bot.data)
        assert "Bublik" not in await call("recall", query="my cat")


async def test_a_wrong_or_revoked_token_opens_nothing(bot):
    async def status(token):
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        async with aiohttp.ClientSession() as http:
            return (await http.post(address(bot), json=ping, headers=headers)).status

    token = (await mnemogram("token", "--user", "42", cwd=bot.data.parent, **bot.where)).out.strip()
    assert [await status(each) for each in (token, "", token[:-1], await bot.app.access.invite())] == [
        200,
        401,
        401,
        401,
    ]
    await mnemogram("token", "--user", "42", "--revoke", cwd=bot.data.parent, **bot.where)
    assert await status(token) == 401


@on_sqlite
async def test_only_a_page_of_this_machine_or_of_the_public_address_may_call(bot):
    await bot.start(webhook_url="https://bot.example/hook")
    token = await bot.app.tokens.issue("mcp", "42")
    expected = {"http://localhost:6274": 200, "http://[::1]:6274": 200, "https://bot.example": 200}
    expected |= dict.fromkeys(["https://other.example", "http://localhost.other.example", "null", "http://[", ""], 403)
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    async with aiohttp.ClientSession(headers=headers) as http:
        got = {page: (await http.post(address(bot), json=ping, headers={"Origin": page})).status for page in expected}
    assert got == expected


@on_sqlite
async def test_a_client_can_tell_the_tools_that_only_read(bot):
    async with over_http(bot) as session:
        await session.initialize()
        tools = (await session.list_tools()).tools
    reading = {tool.name for tool in tools if tool.annotations.read_only_hint}
    assert reading == {"recall", "tally", "profile", "read_page"}


@on_sqlite
async def test_a_brief_that_is_cut_says_so(bot, ana, monkeypatch):
    monkeypatch.setattr("bot.channels.mcp.BRIEF_TOKENS", 30)
    await bot.tell(ana, "My cat is called Bublik, and he sleeps on the windowsill all day", "My cat hates the vet")
    async with over_http(bot) as session:
        await session.initialize()
        assert "Narrow the request" in (await session.call_tool("recall", {"query": "cat"})).content[0].text


async def index_state(bot):
    async with bot.app.memories.open("42") as memory:
        return await memory.index.state()


@on_sqlite
async def test_a_server_with_another_embedder_searches_with_the_bots(bot, ana):
    await bot.tell(ana, "I have two cats")
    before = await index_state(bot)
    async with over_stdio(bot, embedding_model="/no/such/model") as session:
        await session.initialize()
        brief = await session.call_tool("recall", {"query": "У меня две кошки"})
    assert "I have two cats" in brief.content[0].text
    assert (await index_state(bot)).model == before.model


@on_sqlite
async def test_a_server_that_lacks_the_bots_hosted_embedder_leaves_the_index_alone(bot, ana, provider):
    async def embed(texts):
        return [[1.0, float(len(text))] for text in texts]

    provider.embed = embed
    await bot.start(embedding_model="litellm:openai/embed")
    await bot.tell(ana, "I have two cats")
    async with over_stdio(bot) as session:
        await session.initialize()
        assert "Kept" in (await session.call_tool("remember", {"text": "Keeps bees"})).content[0].text
        assert "two cats" in (await session.call_tool("recall", {"query": "cats"})).content[0].text
    assert (await index_state(bot)).model == "litellm:openai/embed"
