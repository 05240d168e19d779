"""Conversations, with their running summaries and episodes."""

from dataclasses import replace

from memory.db.tables.table import Table
from memory.records import Conversation, Summary

_SAME_PLACE = "conversation = :conversation AND coalesce(sitting, 0) = :sitting"


class ConversationTable(Table[Conversation]):
    name, record = "conversations", Conversation

    async def add(self, conversation: Conversation) -> Conversation:
        """Stores it under a new id, or returns the one that has its origin already."""
        async with self._db.transaction():
            if conversation.origin and (known := await self.by_origin(conversation.origin)):
                return known
            conversation = replace(conversation, id=await self._counters.take("conversation"))
            await self._insert(conversation)
        return conversation

    async def start(self, thread: str, *, private: bool = False) -> Conversation:
        return await self.add(Conversation(thread=thread, private=private))

    async def latest(self, thread: str) -> Conversation | None:
        return await self._first("thread = :thread ORDER BY id DESC", thread=thread)

    async def current(self, thread: str) -> Conversation:
        """The thread's latest conversation, started now if it has none."""
        if latest := await self.latest(thread):
            return latest
        async with self._db.transaction():
            return await self.latest(thread) or await self.start(thread)

    async def by_origin(self, origin: str) -> Conversation | None:
        return await self._first("origin = :origin", origin=origin)

    async def in_thread(self, thread: str) -> list[Conversation]:
        return await self._select("thread = :thread ORDER BY id", thread=thread)


class SummaryTable(Table[Summary]):
    name, record = "summaries", Summary

    async def put(self, summary: Summary) -> Summary:
        """Replaces the conversation's running summary, or the sitting's episode, with a row that has a new id."""
        async with self._db.transaction():
            await self._db.rows(
                f"DELETE FROM summaries WHERE memory_id = :memory AND {_SAME_PLACE}",
                conversation=summary.conversation,
                sitting=summary.sitting or 0,
            )
            summary = replace(summary, id=await self._counters.take("summary"))
            await self._insert(summary)
        return summary

    async def running(self, conversation: int) -> Summary | None:
        return await self.episode(conversation, 0)

    async def episode(self, conversation: int, sitting: int) -> Summary | None:
        return await self._first(_SAME_PLACE, conversation=conversation, sitting=sitting)

    async def episodes(self, after: int = 0) -> list[Summary]:
        """Those that are not blank, by id."""
        return await self._select("sitting IS NOT NULL AND text != '' AND id > :after ORDER BY id", after=after)

    async def blanked(self) -> list[Summary]:
        """Newest first."""
        return await self._select("text = '' ORDER BY last_turn DESC")

    async def all(self) -> list[Summary]:
        return await self._select("TRUE ORDER BY first_turn, id")
