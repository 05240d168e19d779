"""The owner's documents, in KNOWLEDGE_DIR."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from bot.chat.context import Chat
from bot.chat.feature import Feature, JobHandler, Periodic, RecallQuery, RunsIn, Section
from bot.chat.services import Services
from bot.media.documents import read_document
from bot.queue.jobs import Job
from memory import Document, Memories, Recalled, Turn, sync_folder

KNOWLEDGE = "#knowledge"  # the memory that holds them
FOLLOW_FOLDER = "knowledge"
RECALL_SHARE = 0.5  # of the recall budget, at most
HITS_A_PAGE = 5
MOST_HITS = 1000

log = logging.getLogger(__name__)


async def follow_knowledge(services: Services) -> None:
    """Bring the stored documents in step with the folder."""
    settings, memories = services.settings, services.memories

    async def read(path: Path) -> Document:
        return await read_document(await asyncio.to_thread(path.read_bytes), path.name)

    if settings.knowledge_dir:
        async with memories.open(KNOWLEDGE) as knowledge:
            if untyped := await knowledge.tables.untyped():  # the files say more than the text that was stored
                await knowledge.documents.drop(*untyped)
            report = await sync_folder(knowledge, settings.knowledge_dir, read, alone=True)
        if report.added or report.changed or report.removed:
            log.info("KNOWLEDGE_DIR: %s added, %s changed, %s removed", report.added, report.changed, report.removed)


async def _follow_job(_job: Job, services: Services) -> None:
    await follow_knowledge(services)


async def _schedule(services: Services) -> None:
    if services.settings.knowledge_dir:
        await services.jobs.ensure([KNOWLEDGE], FOLLOW_FOLDER)


async def _mention(chat: Chat, _asked: Sequence[Turn]) -> Section | None:
    if not chat.services.settings.knowledge_dir:
        return None
    return Section("The memory also has the documents of this bot's owner.")


async def _recall(chat: Chat, query: RecallQuery) -> Recalled:
    if not chat.services.settings.knowledge_dir:
        return Recalled()
    async with chat.services.memories.open(KNOWLEDGE) as knowledge:
        found = await knowledge.recall(query.text, tokens=int(query.tokens * RECALL_SHARE), context=query.context)
    return Recalled(text=found.text, tokens=found.tokens)  # its ids would name other records in the person's memory


async def search_documents(services: Services, query: str, page: int) -> str:
    """Return a page of matches for the model. Turns' numbers are left out: they are another memory's."""
    if not services.settings.knowledge_dir:
        return ""
    async with services.memories.open(KNOWLEDGE) as knowledge:
        hits = await knowledge.search(query, limit=MOST_HITS)
    found = hits[(page - 1) * HITS_A_PAGE : page * HITS_A_PAGE]
    lines = [" ".join(f"[{hit.source.speaker}] {hit.text}".split()) for hit in found if isinstance(hit.source, Turn)]
    if not lines:
        return ""
    if len(hits) > page * HITS_A_PAGE:
        lines.append(f"There is more on page {page + 1}.")
    return "\n".join([f"In the owner's documents: {len(hits)} matches.", *lines])


async def memories_of_people(memories: Memories) -> list[str]:
    """Return the ids of all memories but the one that holds the owner's documents."""
    return [name for name in await memories.ids() if name != KNOWLEDGE]


FEATURE = Feature(
    jobs=[JobHandler(FOLLOW_FOLDER, _follow_job, RunsIn.TELEGRAM)],
    periodic=[Periodic(_schedule, timedelta(minutes=1))],
    prompt_section=_mention,
    recall=_recall,
)
