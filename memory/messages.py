"""`Memory.messages`: which records came of which message in the chat."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from memory.db.store import Store
from memory.records import Author, Entry, MessageLink, Turn
from memory.text.matching import matcher

SENT_AND_STORED = timedelta(minutes=5)  # how far apart a message's time and its record's can be


class Messages:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.link = store.links.add

    async def link_all(
        self,
        messages: Iterable[str],
        *,
        turn: int | None = None,
        entry: int | None = None,
        reminder: int | None = None,
        import_id: int | None = None,
    ) -> None:
        """Links each of the messages to one record."""
        links = [
            MessageLink(message=message, turn=turn, entry=entry, reminder=reminder, import_id=import_id)
            for message in messages
        ]
        await self.link(*links)

    async def links(self, message: str) -> list[MessageLink]:
        """Those of all its versions, the oldest first."""
        return await self._store.links.of_messages([message])

    async def links_to(self, turns: Iterable[Turn]) -> list[MessageLink]:
        return await self._store.links.to_turns(turn.id for turn in turns)

    async def turns(self, links: Iterable[MessageLink]) -> list[Turn]:
        return await self._store.turns.get(link.turn for link in links if link.turn)

    async def recognise(self, message: str, text: str, at: datetime) -> None:
        """Links a message that was stored without its id to the record of its time that has its words.

        Earlier releases kept no id of an answer or of `/remember`, and other programs' exports have none.
        """
        if await self.links(message):
            return
        is_quoted = matcher(text)
        turns = await self._store.links.unlinked_turns(at - SENT_AND_STORED, at + SENT_AND_STORED)
        candidates: list[Turn | Entry] = [turn for turn in await self._store.turns.get(turns) if is_quoted(turn.text)]
        for entry in await self._store.logbook.all():
            is_near = entry.author is Author.USER and abs(entry.at - at) <= SENT_AND_STORED
            if is_near and entry.value and matcher(entry.value)(text) and not await self._store.links.has(entry):
                candidates.append(entry)
        match min(candidates, key=lambda record: abs(record.at - at), default=None):
            case Turn(id=number):
                await self.link(MessageLink(message=message, turn=number))
            case Entry(id=number):
                await self.link(MessageLink(message=message, entry=number))
