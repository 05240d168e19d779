"""What was not allowed, or is no longer, is not done by any route."""

import aiohttp

from tests.fakes.server import free_port
from tests.postgres import on_sqlite
from tests.process import traces_of

FAMILY = {"id": -7, "type": "group", "title": "Family"}


async def test_telegram_groups_and_mcp_agree_on_who_has_access(stopped_bot, ana, boris, telegram):
    bot, port, admin, guest = stopped_bot, free_port(), telegram.person(1), telegram.person(44)
    await bot.start(allowed_users="42 43", admin_users="1", mcp_http=True, http_host="127.0.0.1", http_port=port)
    tokens = {user: await bot.app.tokens.issue("mcp", user) for user in ("42", "43", "-7", "me")}

    async def opening():
        ping, found = {"jsonrpc": "2.0", "id": 1, "method": "ping"}, {}
        async with aiohttp.ClientSession() as http:
            for user, token in tokens.items():
                headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
                found[user] = (await http.post(f"http://127.0.0.1:{port}/mcp", json=ping, headers=headers)).status
        assert set(found.values()) <= {200, 401}
        return [user for user, status in found.items() if status == 200]

    async def answered(*people):
        found = []
        for person in people:
            before = len(bot.chats)
            person.say("@mnemo_bot hello", chat=FAMILY)
            await bot.idle()
            found.append(len(bot.chats) > before)
        return found

    assert (await answered(ana, boris, guest), await opening()) == ([True] * 3, ["42", "43", "-7", "me"])
    await bot.tell(admin, "/revoke 42")
    assert (await answered(ana, boris, guest), await opening()) == ([False, True, True], ["43", "-7", "me"])
    await bot.start(allowed_users="42")
    assert (await answered(ana, boris, guest), await opening()) == ([False] * 3, ["me"])
    await bot.start(allowed_users="43")
    await bot.tell(admin, "/revoke -7")
    assert (await answered(boris), await opening()) == ([False], ["43", "me"])


@on_sqlite
async def test_a_tool_that_was_not_offered_does_not_run(bot, ana):
    await bot.tell(ana, "/private")
    bot.call("save_note", title="Rent", text="Zanzibar")
    assert (await ana.ask("Note this")).text == "OK."
    await bot.tell(ana, "/private")
    assert not traces_of("Zanzibar", bot.data)


@on_sqlite
async def test_nobody_waits_for_a_confirmation_in_someone_elses_busy_memory(bot, ana, boris):
    await bot.tell(ana, "My cat is called Bublik")
    question = await ana.ask("/forget all")
    await bot.idle()
    async with bot.app.memories.open("42") as memory, memory.transaction():
        ana.press(question, 0)
        ana.press(question, 0)
        assert (await boris.ask("Hello")).text == "OK."
    await bot.idle()
    assert not traces_of("Bublik", bot.data)
