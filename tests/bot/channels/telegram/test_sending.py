"""Every error of Telegram's, and what becomes of the answer."""

import asyncio
import time

import pytest

from bot import service
from bot.channels.telegram import activity
from bot.channels.telegram.sender import BURST, OVERALL_GAP, Pacer
from tests.fakes import refusals
from tests.fakes.answers import Hold, Reply
from tests.fakes.refusals import bad_request


@pytest.fixture
def no_preview(monkeypatch):
    """On a busy machine a preview would be sent first, and meet the refusal that is meant for the answer."""
    monkeypatch.setattr(activity, "TICK", 600)


async def test_an_answer_streams_as_a_draft_and_ends_as_a_formatted_message(bot, ana, telegram):
    hold = Hold()
    bot.provider.script(Reply("**Bold** and ", hold, "`code`"))
    ana.say("Hello")
    [draft] = await telegram.until(lambda: ana.drafts)
    assert (draft["text"], draft["can_stop"]) == ("Bold and", True)
    hold.release()
    message = await ana.reply()
    assert (message.text, [entity["type"] for entity in message.entities]) == ("Bold and code", ["bold", "code"])
    assert telegram.calls_to("sendMessage")[0].params["link_preview_options"] == {"is_disabled": True}


async def test_the_first_words_do_not_wait_for_a_tick(bot, ana, telegram, monkeypatch):
    thinking, writing = Hold(), Hold()
    bot.provider.script(Reply(thinking, "First", writing, " words"))
    show_typing = activity.Activity._type

    async def show_typing_and_stop_ticking(self):
        monkeypatch.setattr(activity, "TICK", 3600)
        await show_typing(self)

    monkeypatch.setattr(activity.Activity, "_type", show_typing_and_stop_ticking)
    ana.say("Hello")
    await telegram.until(lambda: telegram.calls_to("sendChatAction"))
    thinking.release()
    [draft] = await telegram.until(lambda: ana.drafts)
    writing.release()
    assert draft["text"] == "First"


@pytest.mark.parametrize("refusal", [refusals.NO_DRAFTS, refusals.NO_METHOD])
@pytest.mark.parametrize("rest", [" and the end.", ""])  # with no rest, the last edit is "not modified"
async def test_where_drafts_are_refused_one_message_is_edited(bot, ana, telegram, monkeypatch, refusal, rest):
    monkeypatch.setattr(activity, "TICK", 0.01)
    telegram.fail("sendMessageDraft", refusal)
    hold = Hold()
    bot.provider.script(Reply("The start", hold, rest))
    message = await ana.ask("Hello")
    assert message.text == "The start"
    hold.release()
    await bot.idle()
    assert [each.text for each in ana.received] == ["The start" + rest]


async def test_a_long_answer_arrives_whole_and_in_order(bot, ana, telegram):
    code = "\n".join(f"print({n}, '😀')" for n in range(500))
    bot.provider.script(Reply("Intro 😀. " * 300 + f"\n\n```python\n{code}\n```\n\nThe end."))
    await bot.tell(ana, "Hello")
    shown = "".join(message.text for message in ana.received)
    assert "".join(shown.split()) == "".join(("Intro 😀. " * 300 + code + "The end.").split())
    assert not any(call.refusal for call in telegram.calls_to("sendMessage"))


@pytest.mark.parametrize("refusal", [refusals.BAD_ENTITIES, bad_request("entity URL 'x' is invalid: Wrong HTTP URL")])
@pytest.mark.usefixtures("no_preview")
async def test_refused_formatting_is_resent_as_plain_text(bot, ana, telegram, refusal):
    telegram.fail("sendMessage", refusal)
    bot.provider.script("**Bold** words")
    message = await ana.ask("Hello")
    assert (message.text, message.entities) == ("Bold words", [])


@pytest.mark.parametrize(
    ("refusal", "dropped"), [(refusals.NO_REPLY_TARGET, "reply_parameters"), (refusals.NO_THREAD, "message_thread_id")]
)
@pytest.mark.usefixtures("no_preview")
async def test_a_vanished_message_or_topic_is_left_out(bot, ana, telegram, refusal, dropped):
    telegram.fail("sendMessage", refusal)
    group = {"id": -100, "type": "supergroup", "title": "Family"}
    ana.say("@mnemo_bot hello", chat=group, message_thread_id=5, is_topic_message=True)
    await bot.idle()
    assert [dropped in call.params for call in telegram.calls_to("sendMessage")] == [True, False]


async def test_a_flood_ban_is_waited_out_in_that_chat_only(bot, ana, boris, telegram):
    telegram.fail("sendMessage", refusals.flood(2))
    ana.say("Hello")
    await telegram.until(lambda: telegram.calls_to("sendMessage"))
    await boris.ask("Hello")
    await ana.reply()
    banned, *others = telegram.calls_to("sendMessage")
    assert [call.params["chat_id"] for call in others] == [boris.id, ana.id]
    assert others[-1].at - banned.at >= 2


async def test_an_outage_is_waited_out_and_the_answer_is_not_paid_for_again(bot, ana, telegram):
    telegram.fail("getUpdates", refusals.BAD_GATEWAY, times=2)
    telegram.fail("sendMessage", refusals.BAD_GATEWAY, times=2)
    await bot.tell(ana, "One", "Two")
    assert (len(ana.received), len(bot.chats)) == (2, 2)


@pytest.mark.usefixtures("no_preview")
async def test_someone_who_blocked_the_bot_keeps_their_memory_and_is_not_pestered(bot, ana, telegram):
    ana.blocked_the_bot = True
    bot.provider.script(Reply("A long answer. " * 800))
    ana.say("Hello")
    await bot.idle()
    assert len(telegram.calls_to("sendMessage")) == 1
    assert len(await bot.turns(ana)) == 2


async def test_an_admin_who_could_not_be_written_to_hears_of_a_trouble_later(stopped_bot, boris):
    await stopped_bot.start(admin_users="43")
    for boris.blocked_the_bot in (True, False, False):
        await stopped_bot.app.alerts.watch("disk", True, lambda: "The disk is full.", lambda: "There is room.")
    assert [message.text for message in boris.received] == ["The disk is full."]


async def test_a_file_that_is_too_large_to_send_gets_the_command_line_way(bot, ana, telegram):
    telegram.fail("sendDocument", refusals.Refusal(413, "Request Entity Too Large"))
    assert "mnemogram export --user 42" in (await ana.ask("/export")).text


def test_pacing_allows_a_burst_and_then_spaces_messages(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 1000.0)
    pacer = Pacer(enabled=True)
    assert [pacer.reserve(42, 1) for _ in range(BURST + 2)] == [0] * BURST + [1, 2]
    assert pacer.reserve(43, 1) == 0


@pytest.fixture
def slow_reading(bot, monkeypatch):
    """Indexing stops at the end of the notes until this is set. Progress shows at once."""
    monkeypatch.setattr(activity, "TICK", 0.01)
    monkeypatch.setattr(activity, "PROGRESS_AFTER", 0)
    monkeypatch.setattr("memory.index.embedding.AT_ONCE", 1)
    done, embed = asyncio.Event(), bot.embedder.embed_passages

    async def slowly(texts):
        if any("boiler" in text for text in texts):
            await done.wait()
        return await embed(["Anything"] * len(texts))

    monkeypatch.setattr(bot.embedder, "embed_passages", slowly)
    yield done
    done.set()


def send_notes(telegram, person):
    notes = b"Nothing happened on that day at all. " * 100 + b"The boiler was serviced in March."
    person.say(document=telegram.upload(notes, file_name="notes.txt"), caption="When?")


async def test_long_work_shows_in_one_silent_message_that_is_edited_and_then_deleted(
    bot, ana, telegram, slow_reading, monkeypatch
):
    monkeypatch.setattr(activity, "EDIT_GAP", 0.01)
    bot.provider.script(Reply("In March", hold := Hold()), model="chat")
    send_notes(telegram, ana)
    await telegram.until(lambda: ana.received and ana.received[0].text.endswith("%"))
    assert (len(ana.received), ana.drafts) == (1, [])
    assert telegram.calls_to("sendMessage")[0].params["disable_notification"]
    slow_reading.set()
    await telegram.until(lambda: ana.drafts)
    [confirmation] = ana.received
    hold.release()
    await bot.idle()
    assert confirmation.text.startswith("📄 notes.txt")
    assert [message.text for message in ana.received] == [confirmation.text, "In March"]
    assert [call.params["disable_notification"] for call in telegram.calls_to("sendMessage")] == [True, True, False]
    assert not any(call.refusal for call in telegram.calls)


async def test_progress_is_not_edited_quickly_and_is_deleted_despite_a_flood_wait(bot, ana, telegram, slow_reading):
    telegram.fail("deleteMessage", refusals.flood(1))
    send_notes(telegram, ana)
    progress = await ana.reply()
    slow_reading.set()
    await bot.idle()
    assert progress not in ana.received
    sent = telegram.calls_to("sendMessage")[0].at
    assert all(edit.at - sent > 3 for edit in telegram.calls_to("editMessageText"))


async def test_progress_is_deleted_when_the_bot_stops(bot, ana, telegram, slow_reading, monkeypatch):
    monkeypatch.setattr(service, "DRAIN_SECONDS", 0)
    send_notes(telegram, ana)
    assert (await ana.reply()).text.startswith("Reading…")
    await bot.stop()
    assert not ana.received


async def test_an_answer_for_a_closed_topic_goes_to_no_other(bot, ana, telegram):
    telegram.closed_topics.add(5)
    group = {"id": -100, "type": "supergroup", "title": "Family"}
    question = ana.say("@mnemo_bot hello", chat=group, message_thread_id=5, is_topic_message=True)
    await bot.idle()
    assert list(telegram.chats[-100].values()) == [question]
    assert "the topic is closed" in ana.received[-1].text


async def test_a_reminder_for_a_closed_topic_comes_to_the_general_one(bot, ana, telegram):
    group = {"id": -100, "type": "supergroup", "title": "Family"}
    bot.call("remind", text="Pay the rent", at="2024-05-08T15:00")
    ana.say("@mnemo_bot remind us to pay the rent", chat=group, message_thread_id=5, is_topic_message=True)
    await bot.idle()
    telegram.closed_topics.add(5)
    await bot.later(hours=3)
    *_, reminder = telegram.chats[-100].values()
    assert reminder.text == "⏰ Reminder: Pay the rent"


def test_previews_give_way_when_the_overall_limit_is_used_up(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 1000.0)
    pacer = Pacer(enabled=True)
    assert pacer.take_spare_slot()
    for _ in range(BURST):
        pacer.reserve(None, OVERALL_GAP)
    assert not pacer.take_spare_slot()
