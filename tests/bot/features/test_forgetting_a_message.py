"""`/forget` as a reply erases that message, and no other."""

import pytest

from tests import samples
from tests.bot.harness import patch
from tests.memory.import_export.samples import as_lines, encoded, line
from tests.postgres import on_sqlite
from tests.process import traces_of

pytestmark = on_sqlite

FAMILY = {"id": -7, "type": "group", "title": "Family"}
NOT_FOUND = "I did not find that message"
PASTE = " ".join(f"Point {n} is settled." for n in range(120))


@pytest.fixture
async def bot(stopped_bot):
    await stopped_bot.start(llm_vision=True, transcription_model="openai/whisper-1")
    return stopped_bot


@pytest.fixture
def send(bot):
    async def send(person, text=None, **fields):
        message = person.say(text, **fields)
        await bot.idle()
        return message

    return send


@pytest.fixture
def forget(bot, telegram, send):
    """Replies to the message with /forget, confirms if asked, and returns what the bot then says."""

    async def forget(person, message):
        chat = message.fields["chat"]
        await send(person, "/forget", reply_to=message, chat=chat)
        answer = list(telegram.chats[chat["id"]].values())[-1]
        if answer.buttons:
            await bot.press(person, answer)
        return answer.text

    return forget


@pytest.fixture
def photo(telegram):
    return lambda: [telegram.upload(samples.jpeg("green"), width=640, height=480)]


@pytest.fixture
def file(telegram):
    return lambda text, name="lease.txt": telegram.upload(text.encode(), file_name=name)


async def said(bot, person):
    return [turn.text for turn in await bot.turns(person) if turn.role == "user"]


async def test_a_document_leaves_the_disk(bot, ana, send, forget, file):
    await forget(ana, await send(ana, document=file("No quokkas are allowed."), caption="My lease"))
    assert await bot.texts(ana) == []
    assert not traces_of("quokka", bot.data)


async def test_a_documents_confirmation_stands_for_the_document(bot, ana, send, forget, file):
    await send(ana, document=file("No quokkas are allowed."))
    await forget(ana, ana.received[0])
    assert await bot.texts(ana) == []


async def test_of_files_sent_together_only_the_one_goes(bot, ana, send, forget, file):
    ana.say(document=file("Wombats dig.", "a.txt"), media_group_id="7", caption="First")
    await forget(ana, await send(ana, document=file("Quokkas smile.", "b.txt"), media_group_id="7", caption="Second"))
    assert {"First", "Wombats dig."} <= set(await said(bot, ana))
    assert not traces_of("Quokka", bot.data)


async def test_other_photos_stay(bot, ana, send, forget, photo):
    bot.provider.script("A cat.", "OK.", "A dog.", "OK.", model="chat")
    first = await send(ana, photo=photo())
    await send(ana, photo=photo())
    await forget(ana, first)
    assert await said(bot, ana) == ["[photo: A dog.]"]


async def test_an_album_goes_whole_and_other_photos_stay(bot, ana, send, forget, photo):
    bot.provider.script("A cat.", "OK.", "Two dogs.", "OK.", model="chat")
    await send(ana, photo=photo())
    ana.say(photo=photo(), media_group_id="7")
    await forget(ana, await send(ana, photo=photo(), media_group_id="7"))
    assert await said(bot, ana) == ["[photo: A cat.]"]


async def test_a_long_paste_goes_whole_with_the_edits_of_its_parts(bot, ana, send, forget):
    first = ana.say(PASTE)
    second = await send(ana, "The budget is 80k")
    ana.edit(first, "Nothing is settled")
    await forget(ana, second)
    assert await bot.texts(ana) == []


async def test_of_three_equal_messages_one_goes_with_its_event(bot, ana, send, forget):
    messages = [await send(ana, "Taxi 12 euros") for _ in range(3)]
    days = {1: "2024-05-06", 3: "2024-05-07", 5: "2024-05-08"}
    events = [{"sources": [n], "text": "Taxi 12 euros", "amount": 12, "on": day} for n, day in days.items()]
    bot.provider.script(patch(events=events), model="memory")
    await bot.later(hours=1)
    await forget(ana, messages[1])
    assert [turn.id for turn in await bot.turns(ana)] == [1, 2, 5, 6]
    async with bot.app.memories.open("42") as memory:
        assert [event.sources for event in await memory.store.events.all()] == [(1,), (5,)]


async def test_an_edited_message_goes_in_all_its_versions(bot, ana, send, forget):
    message = await send(ana, "I keep a quokka")
    for text in ("I keep a wombat", "I keep a cat"):
        ana.edit(message, text)
        await bot.idle()
    await forget(ana, message)
    assert await bot.texts(ana) == []


async def test_a_message_that_says_all_is_only_that_message(bot, ana, send, forget):
    await send(ana, "Hello")
    await forget(ana, await send(ana, "all"))
    assert await said(bot, ana) == ["Hello"]


async def test_a_forward_goes_and_its_twin_stays(bot, ana, forget):
    for sender in ("Landlord", "Plumber"):
        last = ana.forward("Tuesday at nine", sender)
        await bot.idle()
    await forget(ana, last)
    assert [turn.speaker for turn in await bot.turns(ana) if turn.role == "user"] == ["Landlord"]


@pytest.mark.parametrize("target", ["recording", "transcript"])
async def test_a_voice_note_goes_with_its_transcript(bot, ana, telegram, send, forget, target):
    bot.provider.transcript = "I saw a quokka."
    note = await send(ana, voice=telegram.upload(samples.silence(), duration=3))
    await forget(ana, note if target == "recording" else ana.received[0])
    assert await bot.texts(ana) == []


async def test_an_answer_goes_alone(bot, ana, send, forget):
    bot.provider.script(*["Visit **[Porto](https://example.com)**."] * 2, model="chat")
    await send(ana, "Where to?")
    await send(ana, "Where else?")
    await forget(ana, ana.received[0])
    assert [turn.id for turn in await bot.turns(ana)] == [1, 3, 4]


async def reminders(bot):
    async with bot.app.memories.open("42") as memory:
        return [reminder.text for reminder in await memory.reminders.all()]


@pytest.fixture
async def asked_for_reminder(bot, ana, send):
    bot.call("remind", text="feed the quokka", at="2024-05-09T09:00")
    message = await send(ana, "Remind me of the feeding")
    await bot.later(days=1)
    return message


async def test_a_request_goes_with_its_reminder(bot, ana, forget, asked_for_reminder):
    await forget(ana, asked_for_reminder)
    assert not traces_of("quokka", bot.data)


async def test_a_delivered_reminder_goes_and_its_request_stays(bot, ana, forget, asked_for_reminder):
    await forget(ana, ana.received[-1])
    assert await bot.texts(ana) == ["Remind me of the feeding", "OK."]
    assert await reminders(bot) == []


@pytest.mark.parametrize("target", ["command", "confirmation"])
async def test_a_note_goes_with_its_command(bot, ana, send, forget, target):
    await send(ana, "I like tea")
    command = await send(ana, "/remember I like tea")
    await forget(ana, command if target == "command" else ana.received[-1])
    assert await bot.profile(ana) == {}
    assert await said(bot, ana) == ["I like tea"]


async def test_a_note_goes_with_the_message_that_it_copied(bot, ana, send, forget):
    message = await send(ana, "I keep a quokka")
    await send(ana, "/remember", reply_to=message)
    await forget(ana, message)
    assert not traces_of("quokka", bot.data)


async def test_an_uploaded_history_goes_with_its_message(bot, ana, telegram, send, forget):
    history = encoded(as_lines(line("I keep a quokka")))
    await forget(ana, await send(ana, document=telegram.upload(history, file_name="history.jsonl")))
    assert await bot.texts(ana) == []


@pytest.mark.parametrize("text", ["@mnemo_bot I keep a quokka", "/remember I keep a quokka"])
async def test_a_member_erases_their_own_message(bot, ana, boris, send, forget, text):
    await send(boris, "@mnemo_bot Hello", chat=FAMILY)
    await forget(ana, await send(ana, text, chat=FAMILY))
    assert await bot.texts(-7) == ["Hello", "OK."]
    assert not traces_of("quokka", bot.data)


async def test_a_member_cannot_erase_anothers_message(bot, ana, boris, send, forget):
    await send(ana, "@mnemo_bot I like tea", chat=FAMILY)
    answer = await forget(ana, await send(boris, "@mnemo_bot I like tea", chat=FAMILY))
    assert "Only this group's admins" in answer
    assert await said(bot, -7) == ["I like tea", "I like tea"]


async def test_a_message_that_is_not_stored_takes_no_other_with_it(bot, ana, send, forget):
    await send(ana, "@mnemo_bot I like tea", chat=FAMILY)
    assert NOT_FOUND in await forget(ana, await send(ana, "I like tea", chat=FAMILY))
    assert await said(bot, -7) == ["I like tea"]


async def test_a_message_that_was_set_aside_does_not_come_back(bot, ana, send, forget, monkeypatch):
    with monkeypatch.context() as failing:
        failing.setattr("bot.queue.lanes.RETRY_SECONDS", 0)
        failing.setattr("bot.chat.ingest.receive", None)
        message = await send(ana, "I keep a quokka")
    await forget(ana, message)
    assert not await bot.app.inbox.aside("42")
