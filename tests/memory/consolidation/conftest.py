from dataclasses import replace

import pytest

from memory.consolidation.consolidator import Consolidator
from memory.index.index import Index
from memory.options import Options
from memory.pages.pages import Pages
from tests.memory.consolidation.talk import user


@pytest.fixture
def consolidator_of(clock, embedder):
    def make(store, **options):
        async def related(turns):
            entries = await store.logbook.current()
            return [entry for entry in entries if any(entry.key in turn.text for turn in turns)]

        return Consolidator(
            store, Options(**options), clock, related, embedder, Pages(store, Index(store, embedder), clock)
        )

    return make


@pytest.fixture
def consolidator(consolidator_of, store):
    return consolidator_of(store)


@pytest.fixture
def say(store, clock):
    """Stores turns. A string is the user's, now."""

    async def append(*turns, thread="main", **fields):
        conversation = await store.conversations.current(thread)
        turns = [user(turn, clock()) if isinstance(turn, str) else turn for turn in turns]
        return await store.turns.append(conversation.id, [replace(turn, **fields) for turn in turns])

    return append


@pytest.fixture
def facts(store):
    async def current():
        return {f"{entry.topic}.{entry.key}": entry.value for entry in await store.logbook.current()}

    return current
