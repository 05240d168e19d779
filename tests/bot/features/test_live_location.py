import pytest

from memory.db.backends import copy_memory
from tests.postgres import on_sqlite
from tests.process import traces_of

pytestmark = on_sqlite


def place(latitude):
    return {"latitude": latitude, "longitude": -8.61, "live_period": 3600}


@pytest.fixture
def share(bot, ana, telegram):
    """Begins a live location, and returns a function that moves it."""

    async def share():
        message = ana.say(location=place(41.15))
        await ana.reply()

        async def move(*latitudes):
            for latitude in latitudes:
                telegram.push(edited_message=message.fields | {"location": place(latitude)})
            await bot.idle()

        return move

    return share


async def test_a_move_is_no_turn_and_gets_no_answer(bot, ana, share):
    move = await share()
    await move(41.2345, 41.3456)
    assert len(await bot.turns(ana)) == 2
    assert len(ana.received) == len(bot.chats) == 1


@pytest.mark.parametrize("between", [(), ("/new",)])
async def test_the_model_is_told_the_latest_place(bot, ana, share, between):
    move = await share()
    await move(41.2345, 41.3456)
    await bot.tell(ana, *between, "Where am I?")
    assert "41.3456, -8.61" in bot.chats[-1].last
    assert "Where am I?" in bot.chats[-1].last
    assert "41.2345" not in bot.chats[-1].text


async def test_a_move_does_not_close_a_question(bot, ana, share):
    move = await share()
    await bot.tell(ana, "/remember")
    await move(41.2345)
    await bot.tell(ana, "I like tea")
    assert "I like tea" in str(await bot.profile(ana))


async def test_the_latest_place_is_exported(bot, ana, share):
    move = await share()
    await move(41.2345)
    assert b"41.2345" in (await ana.ask("/export")).content


async def test_an_erased_location_stays_erased_though_it_moves_on(bot, ana, share):
    move = await share()
    await move(41.2345)
    await bot.press(ana, await ana.ask("/forget all"))
    await move(41.3456)
    assert not traces_of("41.2345", bot.data)
    assert not traces_of("41.3456", bot.data / "users")


async def test_private_mode_is_not_told_the_place(bot, ana, share):
    move = await share()
    await move(41.2345)
    await bot.tell(ana, "/private", "Where am I?")
    assert "Where am I?" in bot.chats[-1].last
    assert "41.2345" not in bot.chats[-1].text


async def test_a_place_shared_in_private_mode_does_not_reach_another_topic(bot, ana, share):
    await bot.tell(ana, "/private")
    move = await share()
    await move(41.2345)
    await ana.ask("Where am I?", message_thread_id=5, is_topic_message=True)
    assert "Where am I?" in bot.chats[-1].last
    assert "41.2345" not in bot.chats[-1].text


async def test_a_place_shared_in_private_mode_stays_out_of_backups(bot, ana, share, tmp_path):
    await bot.tell(ana, "/private")
    move = await share()
    await move(41.2345)
    copy_memory(bot.data / "users/42/memory.db", tmp_path / "copy.db")
    assert b"41.2345" not in (tmp_path / "copy.db").read_bytes()
