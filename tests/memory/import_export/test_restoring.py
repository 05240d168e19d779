import json
from dataclasses import replace

import pytest

from memory.db.tables.state import PENDING, Preferences
from memory.documents import Document, Page
from memory.erasure.plan import Subject
from memory.errors import InputError
from memory.import_export.history import SkipReason
from memory.import_export.json_export import export_json, take_snapshot
from memory.import_export.storing import undo_import
from memory.records import Entry, Reminder, Role, Shown, State, Summary, Turn, document_reference
from tests.memory.import_export.samples import gpt_chat, texts, values

LEASE = Document(title="lease.pdf", origin="lease", pages=(Page("No pets", "p. 1"),), source="/srv/lease.pdf")


@pytest.fixture
async def lived(ana, clock):
    """Ana's memory with something of every kind, and gaps in its ids."""
    store = ana.store

    async def say(text, role=Role.USER, **fields):
        at = clock.advance(minutes=1)
        return (await ana.add([Turn(role=role, text=text, at=at, origin=f"chat:{text}", state=State.DONE, **fields)]))[
            0
        ]

    await say("Zanzibar")
    await ana.remember("Zanzibar")
    await ana.forget(Subject(words="Zanzibar"))
    first, second = await say("Up to 80k"), await say("Make it 90k", quote="Up to 80k")
    old = Entry(topic="housing", key="budget", value="80k", at=first.at, said_at=first.at, sources=(first.id,))
    await store.logbook.append(old)
    new = await store.logbook.append(replace(old, value="90k", said_at=second.at, sources=(second.id,), refutes=True))
    gist = Summary(conversation=first.conversation, first_turn=1, last_turn=second.id, at=second.at, text="So far")
    await store.summaries.put(gist)
    episode = await store.summaries.put(replace(gist, text="Budget talk", sitting=first.sitting))
    await say("Noted", Role.ASSISTANT, shown=Shown((first.id,), (new.id,), (episode.id,)), cut=True)
    await store.conversations.update([first.conversation], window_start=second.id)
    await ana.remember("Allergic to nuts")
    await ana.documents.add(LEASE, clock())
    first_time = clock().replace(tzinfo=None)
    await store.reminders.put(Reminder(text="Pay rent", first=first_time, due=clock(), rule="FREQ=DAILY", entry=new.id))
    await store.state.prefer(timezone="Europe/Lisbon", instructions="Be brief")
    return ana


async def meaning(memory):
    """What a memory holds, with each id replaced by what it stands for."""
    held = await take_snapshot(memory)
    said, believed = {t.id: t.text for t in held.turns}, {e.id: e.value for e in held.entries}
    gists, talks = {s.id: s.text for s in held.summaries}, {c.id: c for c in held.conversations}
    turns = [
        (
            replace(t, id=0, conversation=0, sitting=0, exchange=0, origin=None, shown=Shown()),
            (talks[t.conversation].thread, talks[t.conversation].title, t.id >= talks[t.conversation].window_start),
            (said[t.sitting], said[t.exchange], *map(said.get, t.shown.turns), *map(believed.get, t.shown.entries)),
            tuple(map(gists.get, t.shown.episodes)),
        )
        for t in held.turns
    ]
    entries = [
        replace(e, id=0, key=e.key[:4], sources=tuple(map(said.get, e.sources)), supersedes=believed.get(e.supersedes))
        for e in held.entries
    ]
    summaries = [(s.text, said[s.last_turn], said.get(s.sitting)) for s in held.summaries]
    reminders = [replace(r, id=0, entry=believed.get(r.entry)) for r in held.reminders]
    return turns, entries, summaries, reminders, held.preferences


async def test_the_export_holds_everything_and_its_turns_have_the_fields_of_a_line_in_order(lived):
    await lived.store.state.set(f"{PENDING}1", "forget my cat?")

    export = json.loads(await export_json(lived, extra={"groups": ["hello"]}))

    assert list(export["turns"][0].items())[:5] == [
        ("user", "ana"),
        ("role", "user"),
        ("text", "Up to 80k"),
        ("at", "2024-05-08T12:02:00+00:00"),
        ("speaker", None),
    ]
    assert export["profile"] == {"housing": {"budget": "90k"}, "notes": {"note_2": "Allergic to nuts"}}
    for held in ("80k", "Budget talk", "lease.pdf", "No pets", "Be brief", "Pay rent", "forget my cat?", "hello"):
        assert f'"{held}"' in json.dumps(export)


@pytest.mark.parametrize("sort_keys", [False, True])
async def test_the_export_imports_back_whole_and_twice_changes_nothing(lived, bring, boris, sort_keys):
    export = json.dumps(json.loads(await export_json(lived)), sort_keys=sort_keys)

    await bring(export, user="boris")
    again = await bring(export, user="boris")

    assert await meaning(boris) == await meaning(lived)
    assert await boris.summary() == "So far"
    assert (again.turns, again.entries, again.import_id) == (0, 0, None)


async def test_nothing_is_new_to_the_memory_that_it_came_from_even_by_way_of_another(lived, bring, boris):
    before = await take_snapshot(lived)

    await bring(await export_json(lived), user=None)
    await bring(await export_json(lived), user="boris")
    await bring(await export_json(boris), user="ana")

    assert await take_snapshot(lived) == before


async def test_a_used_memory_keeps_its_conversation_notes_newer_facts_and_preferences(lived, bring, boris, clock):
    now = clock.advance(days=1)
    await boris.add([Turn(role=Role.USER, text="Hello", at=now, origin="chat:Up to 80k")])
    for note in ("Plays chess", "Has a dog"):
        await boris.remember(note)
    await boris.store.logbook.append(Entry(topic="housing", key="budget", value="100k", at=now, said_at=now))
    await boris.store.state.prefer(timezone="Asia/Tokyo")
    await boris.documents.add(LEASE, now)
    before = await meaning(boris)

    await bring(await export_json(lived), user="boris")

    assert [turn.text for turn in await boris.recent(10)] == ["Hello"]
    assert await texts(boris) == ["Hello", "No pets", "Up to 80k", "Make it 90k", "Noted"]
    assert await values(boris) == ["Plays chess", "Has a dog", "100k", "Allergic to nuts"]
    assert await boris.store.state.preferences() == Preferences(timezone="Asia/Tokyo", instructions="Be brief")
    await undo_import(boris)
    assert await meaning(boris) == before


async def test_new_messages_and_notes_do_not_collide_with_restored_ones(lived, bring, boris, clock):
    await bring(await export_json(lived), user="boris")

    assert await boris.add([Turn(role=Role.USER, text="New", at=clock(), origin="chat:Noted")])
    for note in ("Plays chess", "Has a dog"):
        await boris.remember(note)
    assert "Allergic to nuts" in await values(boris)


async def test_a_turn_still_refers_to_the_document_that_it_brought(lived, bring, boris, clock):
    (lease,) = await lived.documents.all()
    await lived.add([Turn(role=Role.USER, text="Read this", at=clock(), files=(document_reference(lease.id),))])
    await boris.archive("Takes the first id")

    await bring(await export_json(lived), user="boris")

    (restored,) = await boris.documents.all()
    assert restored.id != lease.id
    assert (await boris.recent(1))[0].files == (document_reference(restored.id),)


@pytest.mark.parametrize(
    ("fields", "restored"),
    [
        ({"rule": "FREQ=WEEKLY;BYDAY=MO,FR;INTERVAL=2", "thread": "another chat"}, True),
        ({"rule": "FREQ=YEARLY;BYMONTHDAY=28,29;BYSETPOS=-1;BYMONTH=2"}, True),
        ({"rule": "FREQ=SECONDLY"}, False),
        ({"rule": "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"}, False),
        ({"rule": "FREQ=DAILY;UNTIL=never"}, False),
        ({"zone": "Mars/Olympus"}, False),
        ({"first": "1001-01-01T00:00:00"}, False),
    ],
)
async def test_only_a_reminder_that_the_bot_could_have_set_is_restored(lived, bring, boris, fields, restored):
    export = json.loads(await export_json(lived))
    export["reminders"][0] |= fields

    report = await bring(export, user="boris")

    assert [reminder.thread for reminder in await boris.store.reminders.all()] == ["main"] * restored
    assert report.skipped == ({} if restored else {SkipReason.REMINDER: 1})


async def test_a_vendors_export_is_still_known_after_a_move(ana, bring, boris):
    await bring([gpt_chat("Chat", "Hello")])
    await bring(await export_json(ana), user="boris")

    await bring([gpt_chat("Chat", "Hello", "New")], user="boris")

    assert await texts(boris) == ["Hello", "New"]
    assert len(await boris.store.conversations.all()) == 1


async def test_private_turns_are_exported_but_not_imported_and_private_mode_stays_on(lived, bring, boris, clock):
    for memory in (lived, boris):
        await memory.store.conversations.start("main", private=True)
    await lived.add([Turn(role=Role.USER, text="Off the record", at=clock())])
    export = await export_json(lived)

    report = await bring(export, user="boris")

    assert "Off the record" in export
    assert "Off the record" not in await texts(boris)
    assert report.skipped == {SkipReason.PRIVATE: 1}
    assert (await boris.store.conversations.current("main")).private


async def test_an_edited_export_gets_no_more_than_its_text(lived, bring, boris, clock):
    export = json.loads(await export_json(lived))
    export["preferences"] |= {"model": "the-dearest", "timezone": "../../etc/passwd"}
    export["turns"][0] |= {"user": "ana", "state": "pending", "files": ["/etc/passwd"]}
    export["logbook"][1] |= {"said_at": "2999-01-01T00:00:00Z", "value": "password: hunter22", "sources": [1, 999]}

    await bring(export, user="boris")

    turn = (await boris.store.turns.after())[0]
    assert (turn.state, turn.files) == (State.IMPORTED, ("import:/etc/passwd",))
    assert await boris.store.state.preferences() == Preferences(instructions="Be brief")
    assert [document.source for document in await boris.documents.all()] == [None]
    planted = (await boris.store.logbook.current())[0]
    assert (planted.secret, planted.sources) == (True, ())
    assert (await boris.correct(planted, "90k")).current


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda export: export["turns"][2].pop("text"), 'turn 3: "text" is missing'),
        (lambda export: export["logbook"][0].update(importance=99), "logbook.0.importance"),
        (lambda export: export.update(mnemogram=99), "newer Mnemogram"),
    ],
)
async def test_a_faulty_export_is_refused_whole(lived, bring, boris, change, fault):
    export = json.loads(await export_json(lived))
    change(export)

    with pytest.raises(InputError, match=fault):
        await bring(export, user="boris")

    assert await texts(boris) == []
