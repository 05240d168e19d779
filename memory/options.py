from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from memory.template import Template

DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """What every memory in one place shares."""

    profile_tokens: int = 1500
    recall_tokens: int = 2000
    consolidate_every: int = 10  # counted in the user's messages
    events: bool = True  # consolidation draws events too; a small model does better without
    zone: tzinfo = UTC  # for people who have not set their own
    index_in_background: bool = False  # recall waits only for a few new vectors, and finds the rest by words meanwhile
    working_set: bool = True
    working_set_fifo: bool = False  # a full tier evicts by age alone
    anchors: tuple[str, ...] = ()  # texts that pull recall toward a domain
    template: Template = field(default_factory=Template)  # what to learn about each person, and what never to record
