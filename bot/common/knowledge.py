"""The memory that holds the owner's documents. The feature `knowledge` fills it."""

from bot.chat.services import Services
from memory import Memories, Turn

KNOWLEDGE = "#knowledge"  # the memory that holds them
HITS_A_PAGE = 5
MOST_HITS = 1000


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
