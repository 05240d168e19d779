import json
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from memory import Document, Entry, Event, Kind, MessageLink, Page, Role, Shown, Subject, Turn, export_json, import_file

LEASE = Document(title="lease.txt", origin="lease", pages=(Page("No quokkas"), Page("The rent is 900")))


@pytest.fixture
def send(ana, say):
    async def send(message, text, edit=None, **fields):
        turn = await say(text, **fields)
        await ana.messages.link(MessageLink(message=message, edit=edit, turn=turn.id))
        return turn

    return send


async def said(memory):
    return [turn.text for turn in await memory.store.turns.after() if turn.role is Role.USER]


async def test_of_three_equal_messages_only_the_one_goes(ana, send):
    turns = [await send(message, "Taxi 12 euros", reply="Taxi, 12 euros: noted.") for message in "abc"]
    for turn in turns:
        await ana.store.events.append(Event(text="Taxi 12 EUR", on=turn.at.date(), said_at=turn.at, sources=(turn.id,)))
    await ana.forget(Subject(message="b"))
    assert [turn.id for turn in await ana.store.turns.after()] == [1, 2, 5, 6]
    assert [event.sources for event in await ana.store.events.all()] == [(1,), (5,)]


async def test_every_version_goes(ana, send):
    await send("a", "The code is 4711")
    await send("b", "Hello")
    await send("a", "It is something else", edit="a2", kind=Kind.EDIT, quote="The code is 4711")
    await ana.forget(Subject(message="a"))
    assert await said(ana) == ["Hello"]


async def test_a_document_goes_with_its_message(ana, send, clock):
    stored = await ana.documents.add(LEASE, clock())
    await send("a", "[The user sent a document]", kind=Kind.DOCUMENT, files=(stored.reference,))
    await ana.forget(Subject(message="a"))
    assert not await ana.documents.all()


async def test_all_the_facts_of_the_message_go(ana, send):
    await send("a", "I am a nurse in Kiel", facts={"job": "nurse", "city": "Kiel"})
    await send("b", "I keep bees", facts={"hobby": "bees"})
    await ana.forget(Subject(message="a"))
    assert [entry.value for entry in await ana.facts.all()] == ["bees"]


@pytest.mark.parametrize(("value", "stays"), [("Kiel", True), ("Kiel, Holtenauer Strasse", False)])
async def test_a_fact_from_two_messages_stays_if_the_other_says_all_of_it(ana, send, value, stays):
    first, second = await send("a", "I live in Kiel"), await send("b", "Holtenauer Strasse in Kiel")
    fact = Entry(topic="life", key="home", value=value, sources=(first.id, second.id), at=first.at, said_at=first.at)
    await ana.store.logbook.append(fact)
    await ana.forget(Subject(message="b"))
    assert bool(await ana.facts.all()) is stays


async def test_only_the_quotes_of_that_message_go(ana, send):
    for message in "ab":
        await send(message, "Taxi 12 euros")
        await send(f"about {message}", "That was dear", quote="Taxi 12 euros", replies_to=message)
    await ana.forget(Subject(message="b"))
    assert [turn.replies_to for turn in await ana.store.turns.quoting()] == ["a"]


async def test_a_reminder_keeps_its_link_when_it_is_changed(ana, clock):
    reminder = await ana.reminders.add(await ana.reminders.draft("Pills", clock() + timedelta(days=1), None))
    await ana.messages.link(MessageLink(message="a", reminder=reminder.id))
    await ana.reminders.add(replace(reminder, text="Drops"))
    assert [each.text for each in (await ana.preview(Subject(message="a"))).reminders] == ["Drops"]


async def test_a_member_cannot_erase_anothers_message(ana, send):
    await send("a", "I like tea", sender="1")
    assert not await ana.preview(Subject(message="a", sender="2"))


async def test_a_message_without_a_link_is_recognised_by_its_time_and_words(ana, say):
    turns = [await say("Taxi 12 euros") for _ in range(3)]
    await ana.messages.recognise("b", "Taxi 12 euros", turns[1].at)
    assert await ana.conversations.versions("b") == [turns[1]]


async def test_a_message_that_is_not_stored_is_not_taken_for_one_that_says_the_same(ana, send):
    turn = await send("a", "Taxi 12 euros")
    await ana.messages.recognise("b", "Taxi 12 euros", turn.at)
    assert not await ana.preview(Subject(message="b"))


async def test_links_and_answers_survive_export_and_import(ana, memories, send, clock, tmp_path):
    await send("a", "Taxi 12 euros")
    await send("b", "Taxi 12 euros", quote="Taxi 12 euros", replies_to="a")
    await ana.messages.link(MessageLink(message="c", entry=(await ana.remember("I like tea")).id))
    await ana.add([Turn(role=Role.ASSISTANT, text="Again", at=clock(), answers="b")])
    (path := tmp_path / "ana.json").write_text(await export_json(ana))
    for _ in range(2):
        await import_file(path, memories, user="copy", index=False)
    async with memories.open("copy") as copy:
        restored = json.loads(await export_json(copy))
    assert restored["message_links"] == json.loads(path.read_text())["message_links"]
    assert [turn["replies_to"] for turn in restored["turns"] if turn["quote"]] == ["a"]
    assert [turn["text"] for turn in restored["turns"] if turn["answers"]] == ["Again"]


async def test_a_later_answer_that_gave_the_amount_of_its_event_goes(ana, send, clock):
    turn = await send("a", "Taksówka 54 zł")
    taxi = Event(text="Taksówka do domu", on=turn.at.date(), said_at=turn.at, sources=(turn.id,), amount=Decimal(54))
    await ana.store.events.append(taxi)
    shown = Shown.of(await ana.store.events.all())
    for message, answer in [("b", "54 zł."), ("c", "Tak.")]:
        await send(message, "Ile wydałam?")
        await ana.add([Turn(role=Role.ASSISTANT, text=answer, at=clock(), shown=shown)])
    await ana.forget(Subject(message="a"))
    assert [each.text for each in await ana.store.turns.after() if each.shown.events] == ["Tak."]
