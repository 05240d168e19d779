"""`Memory.sharing`: an item passes from a person's memory to a group's, and the message around it does not.

The group gets an entry with no source. The person's turn notes the item's text in `shared`, which keeps consolidation
from storing a second copy, and lets an erasure of the turn follow the item.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from memory.consolidation.guards.changes import is_shared_copy
from memory.consolidation.guards.context import GuardContext
from memory.db.store import Store
from memory.errors import InputError
from memory.lists.items import is_same_topic, item_meant, plain_name
from memory.lists.naming import adds_nothing, clause_with, is_named, label_for, translation_in
from memory.options import Options
from memory.profile import PLANS, is_list
from memory.protocols import Clock, Embedder
from memory.records import NAME_CHARS, VALUE_CHARS, Author, Entry, Turn
from memory.text.dates import anchored, time_in
from memory.text.matching import wording
from memory.text.secrets import secrets_in
from memory.visibility import visibility

USUAL_TOPICS = ("shopping_list", "todo_list", PLANS)  # their names tell nothing about anyone


@dataclass(frozen=True, slots=True, kw_only=True)
class SharedItem:
    """All that would cross to the group."""

    topic: str
    key: str  # one that the group has already, or else the text's own words or their translation
    text: str
    is_named: bool  # the person's words hold it as an item. If not, they must see it and agree


def is_shareable(topic: str) -> bool:
    return is_list(topic) or topic == PLANS


class Sharing:
    def __init__(self, store: Store, embedder: Embedder, options: Options, clock: Clock) -> None:
        self._store = store
        self._embedder = embedder
        self._options = options
        self._clock = clock

    # In the group's memory

    async def entries(self) -> list[Entry]:
        """What a linked member sees: the lists' items and the plans."""
        current = [entry for entry in await self._store.logbook.current() if is_shareable(entry.topic)]
        return [entry for entry in (await visibility(self._store)).filter(current) if not entry.secret]

    async def find(self, topic: str, key: str, sender: str, value: str | None = None) -> Entry | None:
        """Return the entry that this member may change: anyone's item, or a plan of their own."""
        entries = [entry for entry in await self.entries() if is_list(entry.topic) or entry.sender == sender]
        return item_meant(topic, key, value, entries)

    async def draft(self, topic: str, key: str, value: str, asked: Sequence[Turn], sender: str) -> SharedItem:
        """Work out what may cross of a model's arguments, given the private messages being answered. Stores nothing."""
        topic, value = plain_name(topic).replace(" ", "_"), " ".join(value.split())
        if not is_shareable(topic):
            raise InputError('Only lists and "plans" can be shared.')
        if not value or len(value) > VALUE_CHARS or max(len(topic), len(key)) > NAME_CHARS:
            raise InputError("The topic, the key or the value is empty or too long.")
        said = [turn.split_photo()[0] for turn in asked if turn.is_own_words]
        known = [entry.topic for entry in await self._store.logbook.all() if is_shareable(entry.topic)]
        known_topic = next((each for each in (*known, *USUAL_TOPICS) if is_same_topic(each, topic)), None)
        named = await self._named_text(topic, plain_name(key), value, said)
        topic_is_named = bool(known_topic) or await self._is_named(plain_name(topic).removesuffix(" list"), said)
        text = named if named and topic_is_named else await self._text_to_confirm(topic, plain_name(key), value)
        await self._check_content(text, topic, asked)
        old = await self.find(topic, key, sender, text) or await self.find(topic, text, sender, text)
        return SharedItem(
            topic=known_topic or topic,
            key=old.key if old else await self._new_key(topic, text, plain_name(key)),
            text=text,
            is_named=bool(named) and topic_is_named,
        )

    async def add(self, item: SharedItem, asked: Turn, *, sender: str, name: str) -> Entry:
        """Store the member's item. Its `at` is the time of their private message, by which an erasure finds it."""
        label = None
        if is_list(item.topic):
            listed = await self.find(item.topic, item.key, sender)
            is_anothers = listed and listed.sender != sender
            if listed and is_anothers and await adds_nothing(item.text, listed.value or "", item.key, self._embedder):
                return listed
            label = await label_for(item.key, item.text, [item.text], self._embedder)
        async with self._store.transaction():
            entries = await self._store.logbook.current()
            key = item.key
            old = next((entry for entry in entries if entry.place == (item.topic, key, None)), None)
            if old and plain_name(old.value or "") == plain_name(item.text):
                return old
            if old and not is_list(item.topic) and old.sender != sender:
                key = f"{key} ({name})"
            zone = await self._store.state.zone(self._options.zone)
            due = time_in(item.text) if item.topic == PLANS else None
            entry = Entry(
                topic=item.topic,
                key=key,
                value=item.text,
                at=asked.at,
                said_at=self._clock(),
                author=Author.MODEL,
                label=label,
                about=name,
                sender=sender,
                due=due.replace(tzinfo=zone) if due else None,
            )
            return await self._store.logbook.append(entry)

    async def added_by(self, sender: str) -> list[list[Entry]]:
        """For each item that the member added in private: its entry, and its ticks and edits since."""
        found = []
        for entry in await self._store.logbook.all():
            if (entry.sender, entry.author) == (sender, Author.MODEL) and entry.value and not entry.sources:
                history = await self._store.logbook.history(*entry.place)
                later = history[history.index(entry) + 1 :]
                found.append([entry, *takewhile(lambda version: version.author is Author.USER, later)])
        return found

    # In the person's memory

    async def has_shared(self) -> bool:
        return bool(await self._store.turns.sharing())

    async def note_shared(self, asked: Turn, item: SharedItem) -> None:
        """Call it before the group's `add`, so that no crash leaves an item that an erasure cannot follow."""
        async with self._store.transaction():
            turns = await self._store.turns.get([asked.id])
            if not turns:
                raise InputError("That message was erased.")
            turn = replace(turns[0], shared=tuple(dict.fromkeys([*turns[0].shared, item.text])))
            await self._store.turns.update([turn.id], shared=turn.shared)
            for entry in await self._store.logbook.citing(turn.id):  # learned while the question waited for a tap
                if entry.current and entry.author is Author.CONSOLIDATION and is_shared_copy(entry, [turn]):
                    ended = replace(entry, value=None, due=None, at=self._clock(), reworded=False)
                    await self._store.logbook.append(ended)

    async def _named_text(self, topic: str, key: str, value: str, said: Sequence[str]) -> str | None:
        """The whole value, if the person named it. The key may be the item, and the value only its details."""
        has_key, dated = clause_with(key, [value]), topic == PLANS
        if not has_key and await self._is_named(f"{key} {value}", said, dated=dated):
            text = f"{key} {value}"
        elif not await self._is_named(value, said, dated=dated):
            return None
        elif not (dated or has_key or wording(value).covers(wording(key))) and await self._is_named(key, said):
            text = f"{key}: {value}"
        else:
            text = value
        return await self._with_date(text, said) if dated else text

    async def _text_to_confirm(self, topic: str, key: str, value: str) -> str:
        """A value such as "2 kg" or "gluten-free" does not say of what."""
        if not is_list(topic) or clause_with(key, [value]) or wording(value).covers(wording(key)):
            return value
        return value if await translation_in(value, key, self._embedder) else f"{key}: {value}"

    async def _new_key(self, topic: str, text: str, proposed: str) -> str:
        """The model's key serves only if it tells the group nothing that the text does not."""
        words, key_words = plain_name(text.replace(":", " ")).split(), proposed.split()
        serves = bool(key_words) and set(key_words) <= set(words)
        if not serves and is_list(topic) and 0 < len(key_words) <= len(words) and set(key_words).isdisjoint(words):
            earlier = {plain_name(entry.key) for entry in await self._store.logbook.all() if is_list(entry.topic)}
            serves = proposed in earlier or bool(await translation_in(text, proposed, self._embedder))
        return "_".join(key_words if serves else words)[:NAME_CHARS]

    async def _with_date(self, text: str, said: Sequence[str]) -> str:
        today = self._clock().astimezone(await self._store.state.zone(self._options.zone)).date()
        return anchored(text, " ".join(said), today)

    async def _is_named(self, text: str, said: Sequence[str], *, dated: bool = False) -> bool:
        return await is_named(text, said, self._embedder, dated=dated)

    async def _check_content(self, text: str, topic: str, asked: Sequence[Turn]) -> None:
        context = GuardContext(
            turns=(),
            entries=(),
            now=self._clock(),
            embedder=self._embedder,
            secrets=secrets_in(asked),
            template=self._options.template,
        )
        if refusal := context.check_content(text, topic):
            raise InputError(refusal.reason)
