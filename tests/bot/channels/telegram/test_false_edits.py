"""Telegram reports a first reaction, or a link's preview, as an edit. Such an edit does nothing."""

import pytest

from tests.postgres import on_sqlite

FAMILY = {"id": -7, "type": "group", "title": "Family"}


@pytest.fixture
async def bot(stopped_bot, ana, boris):
    """Boris is the admin, and has written to Ana."""
    await stopped_bot.start(hand_off=True, admin_users="43")
    await stopped_bot.tell(ana, "Hello")
    await stopped_bot.tell(boris, "/write 42 A new flat has come up")
    return stopped_bot


@pytest.fixture
def react(bot, telegram):
    """Returns the texts that the bot sends because of the reaction."""

    async def react(message):
        await bot.idle()
        before = len(telegram.calls_to("sendMessage"))
        telegram.push(edited_message=message.fields | {"edit_date": int(telegram.now())})
        await bot.idle()
        return [call.params["text"] for call in telegram.calls_to("sendMessage")[before:]]

    return react


async def test_an_admins_message_is_sent_to_the_client_again_only_when_it_changes(bot, ana, boris, react):
    message = boris.say("At five?", reply_to=boris.received[-1])
    assert await react(message) == []
    for text in ("At six?", "At five?"):
        boris.edit(message, text)
        assert await react(message) == []
        assert text in ana.received[-1].text


@on_sqlite
@pytest.mark.parametrize("days", [1, 10])
async def test_a_reaction_does_not_restart_a_hand_off(bot, ana, react, days):
    message = ana.say("I would like to see it", reply_to=ana.received[-1])
    await bot.later(days=days)
    await bot.app.inbox.prune()
    assert await react(message) == []


@on_sqlite
@pytest.mark.parametrize("days", [0, 10])
async def test_a_groups_command_is_not_commented_on(bot, ana, react, days):
    command = ana.say("/help@mnemo_bot", chat=FAMILY)
    await bot.later(days=days)
    await bot.app.inbox.prune()
    assert await react(command) == []


@on_sqlite
async def test_a_reaction_to_an_admins_mention_does_not_bring_a_revoked_group_back(bot, boris, react):
    mention = boris.say("@mnemo_bot hello", chat=FAMILY)
    await bot.idle()
    await bot.app.groups.revoke(-7)
    assert await react(mention) == []
    assert not await bot.app.access.allows("-7")


@on_sqlite
async def test_a_reaction_to_an_admins_old_message_does_not_send_it_again(bot, boris, react):
    message = boris.say("At five?", reply_to=boris.received[-1])
    await bot.later(days=10)
    await bot.app.inbox.prune()
    assert await react(message) == []


@on_sqlite
async def test_an_admins_message_that_did_not_arrive_is_not_stored(bot, ana, boris):
    ana.blocked_the_bot = True
    boris.say("At five?", reply_to=boris.received[-1])
    await bot.idle()
    assert "not passed on" in boris.received[-1].text
    assert "At five?" not in await bot.texts(ana)
