"""The owner's documents, in KNOWLEDGE_DIR."""

import asyncio
import logging
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from bot.chat.context import Chat
from bot.chat.feature import Feature, JobHandler, Periodic, RecallQuery, RunsIn, Section
from bot.chat.services import Services
from bot.common.knowledge import KNOWLEDGE
from bot.media.documents import read_document
from bot.queue.jobs import Job
from memory import Document, Recalled, Turn, sync_folder

FOLLOW_FOLDER = "knowledge"
RECALL_SHARE = 0.5  # of the recall budget, at most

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


FEATURE = Feature(
    jobs=[JobHandler(FOLLOW_FOLDER, _follow_job, RunsIn.TELEGRAM)],
    periodic=[Periodic(_schedule, timedelta(minutes=1))],
    prompt_section=_mention,
    recall=_recall,
)
