"""A restore loses nobody, and takes back no revocation and no private mode."""

import shutil
from functools import partial

import pytest

from bot.storage import backups
from memory import Event, StorageError
from tests.process import mnemogram, settings_for, traces_of

FAMILY = {"id": -7, "type": "group", "title": "Family"}


@pytest.fixture
async def bot(stopped_bot, ana, boris):
    await stopped_bot.start(admin_users="1", timezone="UTC")
    await stopped_bot.tell(ana, "My cat is called Bublik")
    await stopped_bot.tell(boris, "I like tea")
    return stopped_bot


@pytest.fixture
def run(tmp_path, provider):
    return partial(mnemogram, cwd=tmp_path, **settings_for(None, provider))


@pytest.fixture
def back_up(bot, tmp_path, monkeypatch):
    """Writes a dated backup into `backups`. The disk is too tight for the memory that it is `lacking`."""

    def back_up(lacking=None):
        def copy_memory(source, target, copy=backups.copy_memory):
            if source.parent.name == lacking:
                raise StorageError("database or disk is full")
            copy(source, target)

        writer = backups.Backups(bot.data, None)
        path = writer.new_path(tmp_path / "backups", bot.clock.advance(seconds=1))
        with monkeypatch.context() as tight:
            tight.setattr(backups, "copy_memory", copy_memory)
            writer.write(path, lambda done, total: None)
        return path

    return back_up


@pytest.fixture
def restore(bot, run):
    async def restore(*, after_losing=None):
        await bot.stop()
        if after_losing == "everything":
            shutil.rmtree(bot.data)
        elif after_losing:
            (bot.data / after_losing).write_bytes(b"")
        result = await run("restore", "backups", "--yes")
        await bot.start()
        await bot.idle()
        return result

    return restore


@pytest.mark.parametrize("lost", ["everything", "users/43/memory.db"])
async def test_a_person_whom_the_newest_backup_lacks_is_taken_from_an_older_one(bot, boris, back_up, restore, lost):
    back_up()
    back_up(lacking="43")
    assert (await restore(after_losing=lost)).status == 0
    assert "I like tea" in await bot.texts(boris)


async def test_a_sound_memory_is_not_rewound_to_an_older_backup_than_was_asked_for(bot, boris, back_up, restore):
    back_up()
    await bot.tell(boris, "And scones")
    back_up(lacking="43")
    await restore()
    assert "And scones" in await bot.texts(boris)


async def test_a_memory_begun_on_a_new_server_does_not_hide_the_older_backup(bot, boris, back_up, restore):
    await bot.tell(boris, "And scones")
    back_up()
    back_up(lacking="43")
    await bot.stop()
    shutil.rmtree(bot.data)
    await bot.start()
    await bot.tell(boris, "Do you know me?")
    await restore()
    assert "I like tea" in await bot.texts(boris)


async def test_a_person_in_no_backup_is_reported_and_not_taken_for_new(bot, boris, back_up, restore):
    back_up(lacking="43")
    result = await restore(after_losing="everything")
    assert (result.status, "who stay damaged: 43" in result.err) == (2, True)
    assert "damaged" in (await boris.ask("Do you know me?")).text


async def test_someone_who_joined_after_the_backup_keeps_their_memory_and_access(bot, telegram, back_up, restore):
    back_up()
    await bot.start(allowed_users="42 43")
    carl = telegram.person(44, first_name="Carl")
    carl.say(f"/start {await bot.app.access.invite()}")
    carl.say("I keep bees")
    await bot.idle()
    await restore()
    assert "I keep bees" in await bot.texts(carl)
    assert await bot.app.access.allows("44")


@pytest.mark.parametrize("lost", [None, "control.db"])
async def test_revocations_stand(bot, ana, admin, back_up, restore, lost):
    ana.say("@mnemo_bot hello", chat=FAMILY)
    await bot.idle()
    token = await bot.app.tokens.issue("mcp", "43")
    back_up()
    await bot.tell(admin, "/revoke 43", "/revoke -7")
    await restore(after_losing=lost)
    assert not await bot.app.access.allows("43")
    assert not await bot.app.access.allows("-7")
    assert not await bot.app.tokens.subject("mcp", token)


async def test_a_new_server_does_not_lift_a_revocation(bot, boris, admin, back_up, restore):
    await bot.tell(admin, "/revoke 43")
    back_up()
    await bot.stop()
    shutil.rmtree(bot.data)
    await bot.start()
    await bot.tell(boris, "Am I back?")
    await restore()
    assert not await bot.app.access.allows("43")


async def test_a_used_invitation_does_not_work_again(bot, telegram, back_up, restore):
    await bot.start(allowed_users="42 43")
    invitation = await bot.app.access.invite()
    back_up()
    telegram.person(44, first_name="Carl").say(f"/start {invitation}")
    await bot.idle()
    await restore()
    assert not await bot.app.tokens.subject("invitation", invitation)


async def test_spending_is_not_rewound(bot, ana, back_up, restore):
    back_up()
    await bot.tell(ana, "Tell me more")
    spent = (await bot.app.ledger.today("42")).chat.tokens
    await restore()
    assert (await bot.app.ledger.today("42")).chat.tokens == spent


@pytest.mark.parametrize("lost", [None, "users/42/memory.db"])
async def test_private_mode_stays_on(bot, ana, back_up, restore, lost):
    back_up()
    await bot.tell(ana, "/private")
    await restore(after_losing=lost)
    await bot.tell(ana, "Zanzibar")
    assert [turn.state for turn in await bot.turns(ana) if turn.text == "Zanzibar"] == ["private"]


async def test_a_message_that_was_kept_for_a_damaged_memory_is_answered(bot, ana, back_up, restore, cut):
    back_up()
    await cut(42, 0)
    await bot.tell(ana, "What is my cat called?")
    await restore()
    await bot.until(lambda: ana.received[-1].text == "OK.")
    assert "What is my cat called?" in await bot.texts(ana)


async def test_a_corrected_rent_outlives_private_mode_and_a_restore(bot, ana, back_up, run):
    async with bot.app.memories.open("42") as memory:
        rent = Event(text="Paid 900 in rent", amount=900, on=bot.clock().date(), said_at=bot.clock(), sources=(1,))
        rent = await memory.store.events.append(rent)
        back_up()
        await memory.events.correct(rent, "950")
    await bot.tell(ana, "/private", "/private")
    await run("restore", "backups", "--user", "42", "--yes")
    async with bot.app.memories.open("42") as memory:
        assert [event.amount for event in await memory.store.events.all()] == [900]


async def test_reworded_instructions_outlive_an_erasure_and_a_restore(bot, ana, back_up, restore):
    await bot.tell(ana, "/settings instructions Be brief")
    back_up()
    await bot.tell(ana, "/settings instructions Be very brief", "/private", "/private")
    await restore()
    await bot.tell(ana, "Hello")
    assert "Be very brief" in bot.chats[-1].system


async def test_a_reminder_that_has_come_does_not_come_again(bot, ana, back_up, restore):
    bot.call("remind", text="take the pill", at="2024-05-08T14:00")
    await bot.tell(ana, "Remind me at two")
    back_up()
    await bot.later(hours=3)
    await restore()
    assert sum(message.text.startswith("⏰ Reminder: take the pill") for message in ana.received) == 1


async def test_a_deleted_folder_is_reported_and_its_last_backup_restores_it(bot, ana, admin, back_up, run):
    back_up()
    await bot.stop()
    shutil.rmtree(bot.data / "users/42")
    assert "users/42/memory.db is damaged" in (await run("backup", "backups")).err
    await bot.start()
    assert "damaged" in (await ana.ask("Do you know me?")).text
    await run("restore", "backups", "--user", "42", "--yes")
    assert "My cat is called Bublik" in await bot.texts(ana)


async def test_a_backup_that_is_dated_in_the_future_is_not_taken_for_the_newest(bot, ana, back_up, restore):
    bot.clock.advance(days=36500)
    back_up()
    bot.clock.advance(days=-36500)
    await bot.tell(ana, "Said later")
    back_up()
    await restore()
    assert "Said later" in await bot.texts(ana)


async def test_a_reworded_reminder_does_not_bring_back_an_erased_name(bot, ana, back_up, restore):
    bot.call("remind", text="call Zinaida", at="2024-05-09T09:00")
    await bot.tell(ana, "Remind me to call Zinaida")
    back_up()
    bot.call("change_reminder", id=1, text="call the bank")
    ana.say("Make that the bank")
    await bot.idle()
    ana.say("/forget Zinaida")
    await bot.idle()
    await bot.press(ana, ana.received[-1])
    await restore()
    async with bot.app.memories.open("42") as memory:
        assert [reminder.text for reminder in await memory.reminders.all()] == ["call the bank"]
    assert not traces_of("Zinaida", bot.data)
