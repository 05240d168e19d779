import asyncio
import hashlib

import numpy as np
import pytest

from memory.erasure.delete import Erasure, erase, wipe
from memory.errors import EmbedderError
from memory.index import embedding, index as index_module, passages, postings, state
from memory.index.embedder import LocalEmbedder
from memory.index.index import Index
from memory.options import DEFAULT_EMBEDDER
from memory.records import Kind, State
from tests.postgres import on_sqlite

pytestmark = pytest.mark.usefixtures("small_graphs")


class Hashing:
    """Gives each text a random vector of its own, and remembers what it was asked for."""

    def __init__(self, name="hashing", dimensions=16):
        self.name, self.dimensions = name, dimensions
        self.seen = []
        self.before = None

    def vector(self, text):
        seed = int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])
        vector = np.random.default_rng(seed).normal(size=self.dimensions).astype(np.float32)
        return vector / np.linalg.norm(vector)

    async def embed_query(self, text):
        return (await self.embed_passages([text]))[0]

    async def embed_passages(self, texts):
        if self.before:
            await self.before()
        self.seen += texts
        return np.array([self.vector(text) for text in texts])


@pytest.fixture
def embedder():
    return Hashing()


@pytest.fixture
async def elsewhere(open_store):
    """The same memory, as another process has it open."""
    return Index(await open_store(), Hashing())


async def held(index):
    """The texts that a search by meaning can reach."""
    any_held = await index.vectors.centre() is not None
    ids = await index.vectors.nearest(index.embedder.vector(""), 10_000) if any_held else []
    texts = await index.passages.texts(ids)
    assert len(texts) == len(ids)
    return sorted(texts.values())


async def down():
    raise EmbedderError("down")


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


async def test_each_passage_is_embedded_once_and_a_private_turn_never(diary, embedder):
    await diary.say("one", "two")
    await diary.say("hush", state=State.PRIVATE)
    await diary.index.catch_up()
    await diary.note("pets", "cat", "Bublik")
    await diary.index.catch_up()
    await diary.index.catch_up()
    assert embedder.seen == ["one", "two", "pets, cat: Bublik"]
    assert not await diary.index.is_behind()


async def test_an_interrupted_catch_up_resumes(diary, embedder, monkeypatch):
    monkeypatch.setattr(embedding, "AT_ONCE", 2)
    await diary.say(*"abcde")
    steps = []

    def progress(done, total):
        steps.append((done, total))
        embedder.before = down if len(steps) == 1 else None

    with pytest.raises(EmbedderError):
        await diary.index.catch_up(progress)
    embedder.before = None
    await diary.index.catch_up(progress)
    assert steps == [(2, 5), (2, 3), (3, 3)]
    assert embedder.seen == await held(diary.index) == list("abcde")


async def test_a_changed_model_is_re_indexed_and_that_is_said(diary, tmp_path, caplog):
    await diary.say("one", "two")
    await diary.index.catch_up()
    await diary.index.close()
    changed = Index(diary.store, Hashing("wider", 24))
    assert await changed.is_behind()
    await changed.catch_up()
    assert await held(changed) == ["one", "two"]
    assert "changed from hashing to wider" in caplog.text


async def test_a_model_that_does_not_load_costs_no_vectors(diary, tmp_path):
    await diary.say("one")
    await diary.index.catch_up()
    misspelt = Hashing("misspelt")
    misspelt.before = down
    with pytest.raises(EmbedderError):
        await Index(diary.store, misspelt).catch_up()
    assert not await diary.index.is_behind()


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:150]),
        lambda path: path.write_bytes(path.read_bytes()[:100] + b"\xff" * 200 + path.read_bytes()[300:]),
    ],
    ids=["missing", "cut short", "overwritten in the middle"],
)
@on_sqlite
async def test_a_damaged_file_is_rebuilt_and_that_is_said(diary, elsewhere, tmp_path, caplog, damage):
    await diary.say(*"abcde")
    await diary.index.catch_up()
    await diary.index.close()
    damage(*tmp_path.rglob("*.hnsw"))
    await elsewhere.catch_up()
    await elsewhere.close()
    assert "missing or damaged" in caplog.text
    assert elsewhere.embedder.seen == []
    caplog.clear()
    assert await held(diary.index) == list("abcde")
    assert caplog.text == ""


async def test_two_processes_index_one_memory_without_doubles(diary, elsewhere):
    texts = sorted(map(str, range(450)))
    await diary.say(*texts)
    await asyncio.gather(diary.index.catch_up(), elsewhere.catch_up())
    assert await held(diary.index) == await held(elsewhere) == texts


@on_sqlite
async def test_an_erased_turn_leaves_no_term_and_no_vector_even_if_another_process_held_it(diary, elsewhere, tmp_path):
    gone, _ = await diary.say("zanzibar", "kept")
    await diary.index.catch_up()
    await diary.index.vectors.save()
    await elsewhere.catch_up()
    await diary.say("later")
    await elsewhere.catch_up()
    half = diary.index.embedder.vector("zanzibar").astype("<f2")
    traces = (b"zanzibar", half.tobytes(), half.astype("<f4").tobytes())
    assert all(trace in on_disk(tmp_path) for trace in traces)

    await erase(diary.store, Erasure(turns=(gone,)))
    await diary.index.scrub()
    await diary.store.db.scrub()
    await elsewhere.close()
    assert not any(trace in on_disk(tmp_path) for trace in traces)
    assert await held(elsewhere) == await held(diary.index) == ["kept", "later"]


async def test_a_wipe_during_embedding_leaves_nothing_and_the_index_starts_afresh(diary, embedder):
    async def wipe_and_speak():
        embedder.before = None
        await wipe(diary.store)
        await diary.say("new")

    await diary.say("old")
    embedder.before = wipe_and_speak
    await diary.index.catch_up()
    assert await held(diary.index) == []
    await diary.index.catch_up()
    assert await held(diary.index) == ["new"]


async def test_vectors_that_are_not_numbers_are_refused(diary, embedder):
    embedder.vector = lambda _: np.full(16, np.nan)
    await diary.say("one")
    with pytest.raises(EmbedderError, match="not numbers"):
        await diary.index.catch_up()


async def test_a_common_word_is_read_in_part_and_still_counts_for_an_old_candidate(diary, monkeypatch):
    await diary.say(*(f"apple {number}" if number % 2 else f"pear {number}" for number in range(1, 41)))
    await diary.index.catch_up()
    exact = await diary.index.postings.find(frozenset({"appl"}), 40)
    monkeypatch.setattr(postings, "NEWEST", 10)
    partial = await diary.index.postings.find(frozenset({"appl"}), 40)
    assert len(partial.weights) == 10
    assert partial.rarity == pytest.approx(exact.rarity, rel=0.1)
    (completed,) = await diary.index.postings.completed([partial], [1, 2])
    assert completed.weights.keys() - partial.weights.keys() == {1}


async def test_an_older_index_renews_only_the_passages_that_changed(diary, embedder, monkeypatch):
    (turn,) = await diary.say("I cannot eat nuts")
    await diary.note("health", "allergy", "nuts", turn, triggers=("baking",))
    await diary.say("The rent is due in May.\n\nPets are welcome here.", kind=Kind.DOCUMENT)
    with monkeypatch.context() as older:
        older.setattr(index_module, "VERSION", 1)
        older.setattr(state, "VERSION", 1)
        older.setattr(passages, "split_paragraphs", passages.split)
        await diary.index.catch_up()
    embedder.seen.clear()
    assert await diary.index.is_behind()
    await diary.index.catch_up()
    assert embedder.seen == ["The rent is due in May.", "Pets are welcome here.", "health, allergy: nuts", "baking"]
    assert (await diary.index.state()).passages == 5
    assert not await diary.index.is_behind()


@pytest.mark.parametrize(("name", "embedded_again"), [("another/model", ["one", "two"]), (DEFAULT_EMBEDDER, [])])
async def test_vectors_that_another_local_model_made_in_int8_are_made_again(diary, monkeypatch, name, embedded_again):
    class Local(Hashing, LocalEmbedder):
        pass

    await diary.say("one", "two")
    with monkeypatch.context() as older:
        older.setattr(index_module, "VERSION", 2)
        older.setattr(state, "VERSION", 2)
        await Index(diary.store, Local(name)).catch_up()
    upgraded = Index(diary.store, Local(name))
    await upgraded.catch_up()
    await upgraded.catch_up()
    assert upgraded.embedder.seen == embedded_again
    assert await held(upgraded) == ["one", "two"]


async def test_replies_are_embedded_last_and_every_process_finds_them(diary, elsewhere, embedder):
    await diary.say("one", "> first reply", "two", "> second reply")
    await diary.index.catch_up(replies=False)
    assert await held(elsewhere) == ["one", "two"]
    await diary.index.catch_up()
    assert embedder.seen == ["one", "two", "first reply", "second reply"]
    assert await held(elsewhere) == await held(diary.index) == sorted(embedder.seen)


async def test_a_chat_embeds_a_reply_only_once_it_has_left_the_view(diary, embedder):
    _, early, _, late = await diary.say("one", "> first reply", "two", "> second reply")
    await diary.index.catch_up_soon([early.id, late.id])
    assert not await diary.index.is_behind(ignoring=[early.id, late.id])
    assert await diary.index.is_behind(ignoring=[late.id])
    await diary.index.catch_up_soon([late.id])
    assert embedder.seen == ["one", "two", "first reply"]


async def test_a_long_reply_is_embedded_in_part_and_found_by_any_word(diary, embedder):
    reply = "".join(f"{n}. **Step {n}**: {'sand the wood and wipe off the dust, ' * 8}then rest.\n" for n in range(5))
    await diary.say(f"> {reply}Finish with shellac.")
    await diary.index.catch_up()
    assert embedder.seen[0].startswith("Step 0 : sand the wood")
    assert len("".join(embedder.seen)) < len(reply) / 2
    assert (await diary.index.postings.find(frozenset({"shellac"}), 5)).weights
