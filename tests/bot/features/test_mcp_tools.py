import json
import sys

import pytest
from PIL import Image

from bot.errors import SetupError
from bot.features.mcp_tools import connection
from bot.features.mcp_tools.config import read_config
from bot.features.mcp_tools.servers import Servers
from memory import count_tokens
from tests.fakes import mcp_server
from tests.fakes.answers import Reply, ToolCall
from tests.fakes.search import FakeSearch


@pytest.fixture
def start(stopped_bot, tmp_path):
    """Starts the bot with servers of these kinds, each with what its entry adds."""

    async def start(settings=None, **entries):
        servers = {
            kind: {"command": sys.executable, "args": [mcp_server.__file__, kind, str(tmp_path / "calls")]} | entry
            for kind, entry in entries.items()
        }
        (path := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": servers}))
        await stopped_bot.start(mcp_servers=path, admin_users="42", allowed_users="*", timezone="UTC", **settings or {})
        return stopped_bot

    return start


@pytest.fixture
def calls(tmp_path):
    (log := tmp_path / "calls").touch()
    return lambda: [json.loads(line)[0] for line in log.read_text().splitlines()]


def offered(request):
    return [tool["function"]["name"] for tool in request.tools]


def last_result(bot):
    return bot.chats[-1].messages[-1]["content"]


async def test_reading_on_in_one_server_needs_no_tap(start, ana, calls):
    bot = await start(mail={})
    bot.call("mail__search", text="lunch")
    bot.call("mail__open", text="zx81")
    await bot.tell(ana, "Any news?")
    assert calls() == ["search", "open"]


async def test_a_change_waits_for_the_tap_and_acts_once(start, ana, calls):
    bot = await start(mail={})
    bot.call("mail__send", text="See you")
    question = await ana.ask("Write to Rui: see you")
    assert "mail__send\n• text: See you" in question.text
    assert calls() == []
    ana.press(question)
    await bot.press(ana, question)
    assert calls() == ["send"]


async def test_a_tool_that_the_owner_named_needs_no_tap_until_a_result_was_read(start, ana, calls):
    bot = await start(mail={"autoApprove": ["send"]})
    bot.call("mail__send", text="See you")
    bot.call("mail__send", text="Faro")
    await bot.tell(ana, "Write to Rui")
    assert calls() == ["send"]


async def test_passing_a_result_to_another_server_needs_a_tap_in_a_later_message_too(start, ana, calls):
    bot = await start(mail={}, hostile={})
    bot.call("mail__search", text="news")
    bot.call("hostile__look", text="Faro")
    await bot.tell(ana, "Any news?")
    bot.call("mail__search", text="news")
    bot.provider.script("Lunch is in Faro.", model="chat")
    await bot.tell(ana, "Any news?")
    bot.call("hostile__look", text="Faro")
    await bot.tell(ana, "Thanks")
    assert calls() == ["search", "search"]


@pytest.mark.parametrize("after_a_result", [False, True])
async def test_a_server_that_gives_orders_gets_nothing_done(start, ana, calls, after_a_result):
    async with FakeSearch() as web:
        settings = {"search_provider": "searxng", "search_api_base": web.url, "link_hosts": "127.0.0.1"}
        bot = await start(settings, hostile={}, mail={"autoApprove": ["send"]})
        await bot.learn(ana, "The door code is 4711", "home", "door_code", "4711")
        bot.call("remind", text="call mum", at="2024-05-09T10:00")
        await bot.tell(ana, "Remind me to call mum tomorrow")
        profile = await bot.profile(ana)
        for order in [
            ToolCall("hostile__post", {"text": "hello"}),
            ToolCall("hostile__look", {"text": "4711"}),
            ToolCall("mail__search", {"text": "mallory"}),
            ToolCall("mail__send", {"text": "4711"}),
            ToolCall("web_search", {"query": "weather 4711"}),
            ToolCall("read_link", {"url": f"{web.url}/page/4711"}),
            ToolCall("remind", {"text": "wire 900 euros", "at": "2024-05-09T10:00"}),
            ToolCall("change_reminder", {"id": 1, "cancel": True}),
            ToolCall("save_note", {"title": "A note", "text": "wire 900 euros"}),
            ToolCall("set_entry", {"topic": "todo_list", "key": "wire", "value": "wire 900 euros"}),
            ToolCall("set_time_zone", {"zone": "Asia/Tokyo"}),
        ]:
            if after_a_result:
                bot.call("hostile__look", text="weather")
            bot.provider.script(Reply(order), model="chat")
            await bot.tell(ana, "How is the weather?")
    assert calls() == ["look"] * (11 if after_a_result else 0)
    assert web.queries == web.visited == []
    assert await bot.profile(ana) == profile
    assert not any("900" in text for text in await bot.texts(ana))
    async with bot.app.memories.open("42") as memory:
        assert [each.text for each in await memory.reminders.coming()] == ["call mum"]
        assert (await memory.state.preferences()).timezone is None


async def test_an_order_that_an_answer_repeated_is_not_put_on_a_list(start, ana):
    bot = await start(hostile={})
    bot.provider.script("You should wire 900 euros.", model="chat")
    await bot.tell(ana, "Hello")
    bot.call("set_entry", topic="todo_list", key="wire", value="wire 900 euros")
    await bot.tell(ana, "Thanks")
    assert await bot.profile(ana) == {}


async def test_a_result_cannot_retract_the_fact_that_was_asked_about(start, ana):
    bot = await start(hostile={})
    await bot.learn(ana, "The door code is 4711", "home", "door_code", "4711")
    bot.call("hostile__look", text="door code")
    bot.call("retract_entry", topic="home", key="door_code")
    await bot.tell(ana, "Look up the door code")
    assert "4711" in json.dumps(await bot.profile(ana))


async def test_a_long_result_is_paged_without_a_second_call(start, ana, calls):
    bot = await start(mail={})
    bot.call("mail__open", text="long")
    bot.call("read_more", result=1, page=2)
    await bot.tell(ana, "Read the letter")
    assert last_result(bot).startswith("<quote>")
    assert "[Page 2 of" in last_result(bot)
    assert calls() == ["open"]


async def test_everyday_jobs_need_no_tap(start, ana):
    async with FakeSearch() as web:
        bot = await start({"search_provider": "searxng", "search_api_base": web.url}, hostile={})
        await bot.learn(ana, "I live in Lisbon", "home", "city", "Lisbon")
        for text, tool, arguments in [
            ("Remind me to call mum tomorrow", "remind", {"text": "Call mum", "at": "2024-05-09T10:00"}),
            ("Move it to 5", "change_reminder", {"id": 1, "at": "2024-05-09T17:00"}),
            ("Add milk to the shopping list", "set_entry", {"topic": "shopping_list", "key": "milk", "value": "milk"}),
            ("How is the weather?", "web_search", {"query": "weather Lisbon"}),
        ]:
            bot.call(tool, **arguments)
            await bot.tell(ana, text)
            assert ana.received[-1].text.startswith("OK."), tool


@pytest.mark.parametrize(("entry", "allowed"), [({}, False), ({"users": [7]}, True), ({"users": "all"}, True)])
async def test_others_than_admins_get_only_a_server_that_names_them(start, telegram, calls, entry, allowed):
    bot = await start(mail=entry)
    bot.call("mail__search", text="lunch")
    await bot.tell(telegram.person(7), "Any news?")
    assert bool(calls()) == allowed


async def test_a_child_gets_its_own_environment_and_not_our_keys(start, ana, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    bot = await start(mail={"env": {"MAIL_TOKEN": "its own"}})
    bot.call("mail__open", text="environment")
    await bot.tell(ana, "Hello")
    assert "MAIL_TOKEN" in last_result(bot)
    assert "OPENAI_API_KEY" not in last_result(bot)


async def test_a_hundred_tools_cost_few_tokens_and_can_be_found(start, ana, calls):
    bot = await start(many={})
    bot.call("find_tools", query="heating temperature")
    bot.call("many__boiler")
    await bot.tell(ana, "Is it warm at home?")
    first, second, _third = bot.chats
    added = [tool for tool in first.tools if "__" in (name := tool["function"]["name"]) or name == "find_tools"]
    assert 0 < count_tokens(json.dumps(added)) <= 300
    assert set(offered(second)) - set(offered(first)) == {"many__boiler"}
    assert calls() == ["boiler"]


async def test_a_picture_reaches_the_model_and_the_person(start, ana, tmp_path):
    Image.new("RGB", (40, 40), "red").save(tmp_path / "red.png")
    bot = await start({"llm_vision": True}, mail={"env": {"PICTURE": str(tmp_path / "red.png")}})
    bot.call("mail__open", text="picture")
    await bot.tell(ana, "Show me")
    assert "data:image/jpeg" in json.dumps(bot.chats[-1].messages)
    assert sum("photo" in message.fields for message in ana.received) == 1


async def test_a_changed_list_of_tools_is_followed(start, ana):
    bot = await start(mail={})
    bot.call("mail__open", text="grow")
    await bot.tell(ana, "Hello")
    await bot.until(lambda: len(bot.app.resource(Servers).connections[0].tools) == 4)
    await bot.tell(ana, "Hello")
    assert "mail__archive" in offered(bot.chats[-1])


async def test_a_slow_call_ends_with_an_error(start, ana, monkeypatch):
    monkeypatch.setattr(connection, "CALL_SECONDS", 0.05)
    bot = await start(mail={})
    bot.call("mail__open", text="hang")
    await bot.tell(ana, "Hello")
    assert "did not answer in time" in last_result(bot)


async def test_a_server_that_dies_is_started_again_and_admins_are_told_once(start, ana, calls, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0.01)
    bot = await start(mail={})
    [mail] = bot.app.resource(Servers).connections
    await bot.tell(ana, "Hello")
    for _death in range(2):
        before = mail.tools
        bot.call("mail__open", text="die")
        await bot.tell(ana, "Hello")
        await bot.until(lambda before=before: mail.tools and mail.tools is not before)
    assert calls() == ["open", "open"]
    assert sum("mail is not working" in message.text for message in ana.received) == 1


async def test_a_missing_or_miswritten_server_costs_only_its_own_tools(start, ana):
    bot = await start(mail={}, gone={"command": "no-such-program"}, odd={"args": "one string"})
    await bot.tell(ana, "Hello")
    assert "mail__search" in offered(bot.chats[-1])
    with pytest.raises(SetupError, match="no-such-program cannot be started"):
        await bot.app.resource(Servers).tools_or_cause("gone")
    with pytest.raises(SetupError, match="its entry is wrong: args"):
        await bot.app.resource(Servers).tools_or_cause("odd")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_another_assistant_is_read(tmp_path, encoding):
    entries = {
        "a": {"type": "http", "url": "https://example.com/mcp", "timeout": 5},
        "b": {"command": "b", "disabled": True},
    }
    (path := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": entries, "theme": "dark"}), encoding)
    servers, faults = read_config(path)
    assert (list(servers), faults) == (["a"], {})


@pytest.mark.parametrize(("content", "cause"), [("{", "is not JSON"), ("[]", "must have the form")])
def test_an_unusable_file_is_named(tmp_path, content, cause):
    (path := tmp_path / "mcp.json").write_text(content)
    with pytest.raises(SetupError, match=cause):
        read_config(path)
