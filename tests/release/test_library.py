"""What docs/library.md showed at commit 6d00762 keeps working: its names, and a program that uses the main ones."""

import json
import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import memory as library
from memory import (
    Author,
    Embedder,
    EmbedderError,
    Entry,
    ErasedError,
    Erasure,
    Estimate,
    Hit,
    InputError,
    Kind,
    LanguageModel,
    LocalEmbedder,
    Memories,
    Memory,
    MnemogramError,
    ModelRefusedError,
    ModelRequest,
    ModelUnavailableError,
    Options,
    Profile,
    Recalled,
    Report,
    Role,
    StorageError,
    Subject,
    Summary,
    Turn,
)

NOON = datetime(2024, 5, 8, 12, tzinfo=UTC)
FIELDS = {
    Turn: "role text at kind speaker sender files quote origin state shown cut id conversation sitting tokens",
    Entry: "topic key value at said_at author sources about sender due importance reason triggers refutes pinned "
    "muted secret id supersedes current",
    Summary: "conversation first_turn last_turn at text sitting id",
    Hit: "source text score signals",
    Recalled: "text tokens shown hits",
    Profile: "json entries dormant",
    Report: "learned done skipped calls merged owed",
    Estimate: "turns calls tokens",
    Erasure: "turns entries reminders conversations summaries quotes titles instructions",
    Subject: "words entry document sender",
    ModelRequest: "system user schema max_tokens",
    Options: "profile_tokens recall_tokens consolidate_every zone working_set working_set_fifo anchors template",
}
EXPORTS = (
    "Author Clock Conversation DEFAULT_EMBEDDER DamagedError Document Embedder EmbedderError Entry "
    "ErasedError Erasure Estimate Event Finding Format Grouping Hit ImportReport InputError Kind "
    "LanguageModel LocalEmbedder MAIN_THREAD Matrix Memories Memory MnemogramError ModelRefusedError "
    "ModelRequest ModelUnavailableError Options PHOTO_MARK Page Plan Preferences Profile Progress "
    "Recalled Record Reminder Report Restored RewritePendingError Role SITTING_GAP ServerUnavailableError "
    "Shown State StorageError Subject Summary Tally Template Turn Vector clip count_tokens decode defuse "
    "export_json export_member export_vault fence fit_profile has_passed import_file is_export is_list "
    "load_template matcher sync_folder system_clock undo_import write_vault zip_vault"
)
OF_MEMORIES = "open ids exists warm_up expect close_idle is_damaged erase_damaged restored"
OF_MEMORY = (
    "add recent summary profile recall search consolidate estimate remember log archive correct flag "
    "tick_off preview forget find_subject expire wipe observe update_index is_due transaction epoch "
    "has_done scrub check zone"
)
OF_FACETS = {
    "conversations": "current all start end_private reply last_exchange window move_window turns by_origin "
    "versions latest_turn first_at count shown speaker",
    "facts": "current visible all history propose before checked is_forbidden",
    "events": "between months get tally correct mute",
    "reminders": "draft add redraft coming all get times advance snooze cancel follow_zone for_plan "
    "for_dropped moved_plans LIMIT",
    "documents": "add has all pages",
    "lookup": "visible line brief page tally topic around overview",
    "follow_ups": "plans is_worth_asking settle",
    "state": "preferences prefer get set delete",
}


def whole(record, kind):
    """The record, which must be of this kind. The released fields must be there, and be enough to make another."""
    assert isinstance(record, kind)
    kind(**{name: getattr(record, name) for name in FIELDS[kind].split()})
    return record


class Model(LanguageModel):
    def __init__(self, before=None):
        self.before = before

    async def complete(self, request: ModelRequest) -> str:
        whole(request, ModelRequest)
        if self.before:
            await self.before()
        said = re.findall(r"^\[(\d+)\] user .*My cat is called (\w+)", request.user, re.MULTILINE)
        changes = [{"op": "set", "topic": "pets", "key": "cat", "value": cat, "sources": [int(n)]} for n, cat in said]
        return json.dumps({"changes": changes, "summary": "Ana has a cat.", "episode": "Ana spoke of her cat."})


class Letters(Embedder):
    name = "letters"

    async def embed_query(self, text):
        counts = np.bincount([ord(letter) % 64 for letter in text.lower()], minlength=64).astype(np.float32)
        return counts / np.linalg.norm(counts)

    async def embed_passages(self, texts):
        return np.stack([await self.embed_query(text) for text in texts])


@pytest.fixture
async def memory(place, embedder, clock):
    options = Options(profile_tokens=500, recall_tokens=500, consolidate_every=10, zone=ZoneInfo("Europe/Lisbon"))
    async with (
        Memories(place, options=whole(options, Options), embedder=embedder, clock=clock) as memories,
        memories.open("ana") as memory,
    ):
        said = Turn(role=Role.USER, kind=Kind.OWN, text="My cat is called Bublik.", at=NOON, origin="first")
        await memory.add([said, Turn(role=Role.ASSISTANT, text="A fine name.", at=NOON)], thread="pets")
        assert await memory.add([said], thread="pets") == []
        assert (await memories.ids(), await memories.exists("ana"), await memories.exists("bo")) == (
            ["ana"],
            True,
            False,
        )
        yield memory


def missing(names, owner):
    return [name for name in names.split() if not hasattr(owner, name)]


def test_every_documented_name_is_exported():
    assert missing(EXPORTS, library) == []


async def test_every_documented_member_is_there(tmp_path, embedder):
    async with Memories(tmp_path, embedder=embedder) as memories, memories.open("ana") as memory:
        assert missing(OF_MEMORIES, memories) == []
        assert missing(OF_MEMORY, memory) == []
        for facet, names in OF_FACETS.items():
            assert missing(names, getattr(memory, facet)) == []


def test_the_names():
    assert {"Memory", "Memories", *(kind.__name__ for kind in FIELDS)} <= set(library.__all__)
    assert (Role.USER, Role.ASSISTANT) == ("user", "assistant")
    assert (Kind.OWN, Kind.EDIT, Kind.FORWARDED) == ("own", "edit", "forwarded")
    assert (Kind.DOCUMENT, Kind.NOTE) == ("document", "note")
    assert (Author.CONSOLIDATION, Author.MODEL, Author.USER, Author.IMPORT) == (
        "consolidation",
        "model",
        "user",
        "import",
    )
    errors = (ModelUnavailableError, ModelRefusedError, StorageError, EmbedderError, InputError, ErasedError)
    assert all(issubclass(error, MnemogramError) and str(error("Why.")) == "Why." for error in errors)
    assert LocalEmbedder("some/model").name == "some/model"


async def test_learning_and_reading(memory):
    assert isinstance(memory, Memory)
    said, reply = (whole(turn, Turn) for turn in await memory.recent(5, thread="pets"))
    assert (said.origin, said.state, said.is_own_words, said.is_foreign) == ("first", "pending", True, False)
    assert (reply.text, reply.shown.turns, reply.shown.entries, reply.shown.episodes) == ("A fine name.", (), (), ())
    assert said.split_photo() == (said.text, "")
    estimate = whole(await memory.estimate(backlog=True, since=NOON), Estimate)
    assert (estimate.turns, estimate.calls, estimate.tokens > 0) == (2, 1, True)

    report = whole(await memory.consolidate(Model(), sitting_over=True, backlog=True, since=NOON), Report)
    [cat] = (whole(entry, Entry) for entry in report.learned)
    assert (report.done, cat.value, cat.sources, cat.author) == (2, "Bublik", (said.id,), Author.CONSOLIDATION)
    assert await memory.summary(thread="pets") == "Ana has a cat."
    profile = whole(await memory.profile(), Profile)
    assert (json.loads(profile.json), [entry.id for entry in profile.entries]) == (
        {"pets": {"cat": "Bublik"}},
        [cat.id],
    )
    assert [entry.id for entry in (await memory.profile(tokens=1)).dormant] == [cat.id]

    recalled = whole(await memory.recall("Как зовут моего кота?", tokens=300, at=NOON), Recalled)
    assert ("Bublik" in recalled.text, 0 < recalled.tokens <= 300) == (True, True)
    day = timedelta(days=1)
    hits = [whole(hit, Hit) for hit in await memory.search("cat", since=NOON - day, until=NOON + day, limit=9)]
    assert {type(whole(hit.source, type(hit.source))) for hit in hits} == {Turn, Entry, Summary}
    assert await memory.search("cat", since=NOON + day) == []


async def test_writing_and_erasing(memory, clock):
    nuts = await memory.remember("I am allergic to nuts")
    wrong = await memory.log("The network failed")
    right = await memory.log("The disk was full", refutes=wrong.id)
    assert (nuts.author, nuts.pinned, wrong.author) == (Author.USER, True, Author.MODEL)
    assert (right.supersedes, right.refutes) == (wrong.id, True)
    assert (await memory.archive("The gate code is on the fridge")).kind is Kind.NOTE
    corrected = await memory.correct(nuts, "I am allergic to peanuts")
    assert "peanuts" in (await memory.profile()).json
    assert (await memory.flag(corrected, pinned=False, muted=True)).muted
    assert "nuts" not in (await memory.profile()).json

    subject = whole(Subject(words="Bublik"), Subject)
    preview = whole(await memory.preview(subject), Erasure)
    assert [turn.text for turn in preview.turns] == ["My cat is called Bublik.", "A fine name."]
    assert await memory.forget(subject) == preview
    assert not await memory.preview(subject)
    assert len((await memory.forget(Subject(entry=nuts.id))).entries) == 3

    assert await memory.preview(Subject(words="fridge"))
    clock.advance(days=2)
    await memory.expire(timedelta(days=1))
    assert not await memory.preview(Subject(words="fridge"))
    assert "disk" in (await memory.profile()).json
    await memory.wipe()
    assert (await memory.profile()).json == "{}"


async def test_errors(memory):
    async def outage():
        raise ModelUnavailableError("The provider is down.")

    async def refusal():
        raise ModelRefusedError("Never.")

    with pytest.raises(InputError, match="zone"):
        await memory.add([Turn(role=Role.USER, text="When?", at=NOON.replace(tzinfo=None))])
    with pytest.raises(ModelUnavailableError):
        await memory.consolidate(Model(outage), sitting_over=True)
    assert (await memory.estimate()).turns == 2
    assert (await memory.consolidate(Model(refusal), sitting_over=True)).skipped == 2
    with pytest.raises(ErasedError):
        await memory.consolidate(Model(memory.wipe), backlog=True)


async def test_an_embedder_of_ones_own(place):
    async with Memories(str(place), embedder=Letters()) as memories, memories.open("ana") as memory:
        await memory.add([Turn(role=Role.USER, text="My cat is called Bublik.", at=datetime.now(UTC))])
        assert "Bublik" in (await memory.recall("What is my cat called?")).text
