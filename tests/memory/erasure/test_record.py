"""A restore brings back nothing that was erased, and loses nothing else."""

import itertools
import json
import random
import shutil
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta

import pytest

from memory import (
    Calendar,
    CalendarEvent,
    DamagedError,
    Document,
    Entry,
    Event,
    Memories,
    Page,
    Role,
    Subject,
    Summary,
    Turn,
    import_file,
    undo_import,
)
from memory.db.backends import FolderBackend, copy_memory
from memory.records import MessageLink
from tests.process import traces_of


class Server:
    def __init__(self, folder, memories):
        self.folder, self.data, self.memories = folder, folder / "data", memories
        self._numbers = itertools.count()

    @asynccontextmanager
    async def open(self):
        async with self.memories.open("ana") as memory:
            yield memory

    async def say(self, text, **fields):
        async with self.open() as memory:
            [turn] = await memory.add([Turn(role=Role.USER, text=text, at=memory.clock(), **fields)])
        return turn

    async def forget(self, words="", **fields):
        async with self.open() as memory:
            await memory.forget(Subject(words=words, **fields))

    async def texts(self):
        async with self.open() as memory:
            return [turn.text for turn in await memory.store.turns.all()]

    def back_up(self):
        copy_memory(self.data / "users/ana/memory.db", backup := self.folder / f"{next(self._numbers)}.db")
        return backup

    async def restore(self, backup):
        (copy := self.folder / f"{next(self._numbers)}/users/ana/memory.db").parent.mkdir(parents=True)
        copy.write_bytes(backup.read_bytes())
        async with Memories(FolderBackend(copy.parents[2], copy_of=self.data)) as copies:
            restored = await copies.restored("ana")
        await self.memories.backend.replace("ana", copy)
        return restored


@pytest.fixture
async def server(tmp_path, clock):
    async with Memories(tmp_path / "data", clock=clock) as memories:
        yield Server(tmp_path, memories)


def entry(value, source, key="cat"):
    return Entry(topic="pets", key=key, value=value, at=source.at, said_at=source.at, sources=(source.id,))


async def test_every_kind_of_record_stays_erased_in_its_earlier_versions_too(server, clock):
    kept = await server.say("I work as a nurse")
    told = await server.say("My cat is called Bublik")
    async with server.open() as memory:
        store = memory.store
        first = await memory.conversations.reply(Turn(role=Role.ASSISTANT, text="Bublik!", at=clock()), [told])
        await server.say("As I said", quote="My cat is called Bublik")
        await store.logbook.append(entry("Bublik", told))
        await store.logbook.append(entry("nurse", kept, "job"))
        event = await store.events.append(Event(text="Fed Bublik", on=clock().date(), said_at=clock()))
        summary = Summary(conversation=1, first_turn=1, last_turn=1, at=clock(), text="A nurse, and Bublik")
        await store.summaries.put(summary)
        await memory.documents.add(Document(title="Bublik.pdf", origin="a", pages=(Page("Vaccinated"),)), clock())
        reminder = await memory.reminders.add(await memory.reminders.draft("Feed Bublik", clock() + timedelta(days=9)))
        await memory.state.prefer(instructions="Ask after Bublik", timezone="Europe/Lisbon")
        backup = server.back_up()

        await memory.conversations.reply(replace(first, text="Nice"), [told], replacing=[first])
        await store.events.replace(event, replace(event, text="Fed Bublik twice"))
        await store.summaries.put(replace(summary, text="A nurse"))
        await memory.reminders.cancel(reminder)
        await memory.state.prefer(instructions="Be brief")
    await server.forget("Bublik")
    assert (await server.restore(backup)).erased
    assert not traces_of("Bublik", server.data)
    assert await server.texts() == ["I work as a nurse", "As I said"]
    async with server.open() as memory:
        assert [each.value for each in await memory.facts.current()] == ["nurse"]
        assert (await memory.state.preferences()).timezone == "Europe/Lisbon"
    assert not traces_of("nurse", server.data / "erasures")


async def test_an_id_that_is_given_out_again_is_not_mistaken_for_the_erased_one(server):
    await server.say("one")
    early = server.back_up()
    await server.say("walrus")
    await server.say("quokka")
    late = server.back_up()
    await server.forget("walrus")
    await server.restore(early)
    assert [(await server.say(text)).id for text in ("badger", "otter")] == [2, 3]
    other = server.back_up()
    await server.forget("otter")
    await server.restore(late)
    assert await server.texts() == ["one", "quokka"]
    await server.restore(other)
    assert await server.texts() == ["one", "badger"]


async def test_what_a_newer_backup_drew_from_an_erased_turn_goes_with_it(server, clock):
    told = await server.say("My cat is called Bublik")
    early = server.back_up()
    async with server.open() as memory:
        await memory.conversations.reply(Turn(role=Role.ASSISTANT, text="Hello, Bublik", at=clock()), [told])
        await memory.store.logbook.append(entry("Bublik", told))
    await server.say("I work as a nurse")
    late = server.back_up()
    await server.restore(early)
    await server.forget("Bublik")
    await server.restore(late)
    assert await server.texts() == ["I work as a nurse"]
    assert not traces_of("Bublik", server.data)


async def test_an_undone_import_leaves_the_earlier_fact_current(server, tmp_path, clock):
    told = await server.say("My cat is called Bublik")
    clock.advance(days=1)
    (past := tmp_path / "past.jsonl").write_text(json.dumps({"role": "user", "text": "Rex", "at": str(clock())}))
    await import_file(past, server.memories, user="ana", index=False)
    async with server.open() as memory:
        await memory.store.logbook.append(entry("Bublik", told))
        await memory.store.logbook.append(entry("Rex", await memory.conversations.latest_turn()))
        backup = server.back_up()
        await undo_import(memory)
    await server.restore(backup)
    async with server.open() as memory:
        assert [each.value for each in await memory.facts.current()] == ["Bublik"]


async def test_a_backup_holds_no_private_turn(server):
    async with server.open() as memory:
        await memory.conversations.start(private=True)
    await server.say("Zanzibar")
    assert b"Zanzibar" not in server.back_up().read_bytes()


@pytest.mark.parametrize("seed", range(4))
async def test_any_order_of_erasures_backups_and_restores(server, seed):
    chance, held, erased, backups, said = random.Random(seed), ["w0x"], set(), [], {"w0x"}
    await server.say("w0x")
    for step in range(1, 50):
        action = chance.choices(["say", "forget", "back up", "restore", "wipe", "damage"], [10, 4, 5, 5, 0.5, 0.5])[0]
        if action == "say":
            held.append((await server.say(f"w{step}x")).text)
            said.add(held[-1])
        elif action == "forget" and held:
            erased.add(word := held.pop(chance.randrange(len(held))))
            await server.forget(word)
        elif action == "back up":
            backups.append((server.back_up(), list(held)))
        elif action == "restore" and backups:
            backup, then = chance.choice(backups)
            await server.restore(backup)
            held = [word for word in then if word not in erased]
        elif action == "wipe":
            async with server.open() as memory:
                await memory.wipe()
            held, erased = [], set(said)
        elif action == "damage":
            await server.memories.erase_damaged("ana")
            held, erased = [], set(said)
        assert await server.texts() == held, (step, action)
    assert not [word for word in erased if traces_of(word, server.data)]


async def test_a_corrected_event_is_not_taken_for_erased(server, clock):
    told = await server.say("Paid the rent, 900")
    await server.say("I have lupus")
    async with server.open() as memory:
        rent = Event(text="Rent", amount=900, on=clock().date(), said_at=clock(), sources=(told.id,))
        rent = await memory.store.events.append(rent)
        backup = server.back_up()
        await memory.events.correct(await memory.events.correct(rent, "940"), "950")
    await server.forget("lupus")
    await server.restore(backup)
    async with server.open() as memory:
        assert [event.amount for event in await memory.store.events.all()] == [900]


async def is_private(server):
    async with server.open() as memory:
        return (await memory.conversations.current("main")).private


async def test_private_mode_outlives_the_restore_of_a_memory_that_cannot_be_read(server):
    await server.say("Hello")
    backup = server.back_up()
    async with server.open() as memory:
        await memory.conversations.start(private=True)
    await server.memories.close_idle()
    (server.data / "users/ana/memory.db").write_bytes(b"")
    await server.restore(backup)
    assert await is_private(server)


async def test_private_mode_outlives_the_erasure_of_a_damaged_memory(server):
    async with server.open() as memory:
        await memory.conversations.start(private=True)
    await server.memories.erase_damaged("ana")
    assert await is_private(server)


async def test_a_newer_backup_does_not_turn_private_mode_on_again(server):
    await server.say("Hello")
    early = server.back_up()
    async with server.open() as memory:
        await memory.conversations.start(private=True)
    late = server.back_up()
    await server.restore(early)
    async with server.open() as memory:
        await memory.conversations.end_private()
    await server.restore(late)
    assert not await is_private(server)


async def test_a_deleted_folder_is_damage_and_not_a_new_user(server):
    await server.say("Hello")
    await server.memories.close_idle()
    shutil.rmtree(server.data / "users/ana")
    assert await server.memories.ids() == ["ana"]
    with pytest.raises(DamagedError):
        await server.say("Who am I?")


async def test_after_a_restore_an_import_still_skips_what_was_erased(server, tmp_path, clock):
    await server.say("Hello")
    backup = server.back_up()
    (past := tmp_path / "past.jsonl").write_text(json.dumps({"role": "user", "text": "Bublik", "at": str(clock())}))
    await import_file(past, server.memories, user="ana", index=False)
    await server.forget("Bublik")
    await server.restore(backup)
    await import_file(past, server.memories, user="ana", index=False)
    assert await server.texts() == ["Hello"]


async def test_a_newer_backup_brings_back_no_edit_of_an_erased_message(server):
    async def link(turn, **fields):
        async with server.open() as memory:
            await memory.messages.link(MessageLink(message="first", turn=turn.id, **fields))

    await link(await server.say("My cat is called Bublik"))
    early = server.back_up()
    await link(await server.say("My cat is called Pushok"), edit="its edit")
    late = server.back_up()
    await server.restore(early)
    await server.forget("Bublik")
    await server.restore(late)
    assert await server.texts() == []


@pytest.mark.parametrize("words", ["dentist", "Home"])
async def test_a_restore_brings_back_no_erased_calendar_or_event(server, words):
    async with server.open() as memory:
        feed = Calendar(name="Home", address="https://example.org/basic.ics", read_at=memory.clock())
        await memory.calendars.add(feed, [CalendarEvent(title="Dentist")])
    backup = server.back_up()
    await server.forget(words)
    await server.restore(backup)
    async with server.open() as memory:
        assert await memory.store.calendar_events.all() == []
