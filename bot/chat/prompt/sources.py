"""Reads from the memory what a prompt is made of."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import regex

from bot.chat.context import Chat
from bot.chat.feature import RecallQuery, Section
from bot.chat.foreign import SENT
from bot.chat.prompt.budget import Layout, Materials
from bot.chat.prompt.instructions import SystemPrompt
from bot.llm.messages import ToolSpec
from memory import Conversation, Kind, Memory, Recalled, Role, Shown, Turn, clip, is_question

FOLLOW_UPS = 3  # messages for which a picture or a document stays in view
OLD_QUOTE_TOKENS = 300
OPENING_PAGES = 20
QUERY_CHARS = 2000
OPENING_TURNS = 6  # of a sitting, after which the talk is under way
TALK_SHARE = 1 / 6  # of RECALL_TOKENS. At a fifth, `benchmarks.cost.long_talk` left over 1,000 tokens uncached
_SENTENCE_BREAK = regex.compile(r"\p{Sentence_Terminal}\s|[。！？].")


async def gather(
    chat: Chat, conversation: Conversation, asked: Sequence[Turn], tools: tuple[ToolSpec, ...]
) -> Materials:
    """Read everything that may go into the request. In private mode that is only the conversation itself."""
    memory, settings = chat.memory, chat.services.settings
    turns, whole = await memory.conversations.window(conversation, asked)
    turns = [turn if turn.id in whole and turn.kind is not Kind.EDIT else _with_short_quote(turn) for turn in turns]
    system = SystemPrompt(
        persona=settings.system_prompt,
        private=conversation.private,
        group=chat.in_group,
        reads_links=settings.read_links,
    )
    materials = Materials(
        system=system,
        entries=(),
        summary="",
        turns=turns,
        whole=whole,
        tools=tools,
        zone=chat.zone,
        now=chat.now.astimezone(chat.zone),
        context_tokens=settings.context_tokens,
        profile_tokens=settings.profile_tokens,
        recall_tokens=settings.recall_tokens,
    )
    if conversation.private:
        return materials
    entries = await memory.facts.visible()
    for document in await memory.documents.all():  # the overview lists their titles, which strangers chose
        chat.foreign.add(SENT, document.title or "")
    template = memory.options.template
    system = replace(
        system,
        instructions=chat.preferences.instructions,
        overview=await memory.lookup.overview(entries),
        unknown=template.unknown(await memory.facts.current()) if template.topics else (),
        sections=await _sections(chat, asked),
    )
    return replace(
        materials,
        system=system,
        entries=entries,
        summary=await memory.summary(chat.thread),
        document_start=await _opening(memory, files_in_view(turns)),
    )


async def _sections(chat: Chat, asked: Sequence[Turn]) -> list[Section]:
    sections = []
    for feature in chat.services.features.all:
        if feature.prompt_section and (section := await feature.prompt_section(chat, asked)):
            sections.append(section)
    return sections


async def recall(
    chat: Chat, conversation: Conversation, layout: Layout, asked: Sequence[Turn]
) -> tuple[Recalled, Recalled]:
    """Return what the person's memory holds on the message, and what the features add. They share one budget."""
    earlier = [line.turn.text[:QUERY_CHARS] for line in layout.lines if line.turn.id < asked[0].id]
    quotes = [turn.quote[:QUERY_CHARS] for turn in asked if turn.quote]
    query = RecallQuery(
        text="\n".join(turn.text[: QUERY_CHARS // len(asked)] for turn in asked),
        context=(*earlier, *quotes)[-2:],
        tokens=layout.recall_tokens,
        known=Shown.of([*(line.turn for line in layout.lines), *layout.profile.entries]),
    )
    added = Recalled()
    for feature in chat.services.features.all:
        if feature.recall:
            found = await feature.recall(chat, query)
            text = "\n".join(filter(None, [added.text, found.text]))
            added = Recalled(text=text, tokens=added.tokens + found.tokens, shown=added.shown | found.shown)
            query = replace(query, tokens=query.tokens - found.tokens, known=query.known | found.shown)
    if conversation.private:
        return Recalled(), added
    if layout.tools and _goes_on_talking([line.turn for line in layout.lines]):  # the model can search for more
        query = replace(query, tokens=min(query.tokens, int(chat.services.settings.recall_tokens * TALK_SHARE)))
    room = layout.most_recall - added.tokens
    own = await chat.memory.recall(query.text, tokens=query.tokens, context=query.context, known=query.known, room=room)
    return own, added


def _goes_on_talking(turns: Sequence[Turn]) -> bool:
    """Whether the last message carries on a talk that is about no file, and is not just one question."""
    sitting = [turn for turn in turns if turn.sitting == turns[-1].sitting]
    text = turns[-1].text.strip()
    is_one_question = is_question(text) and not _SENTENCE_BREAK.search(text)
    return len(sitting) > OPENING_TURNS and not is_one_question and not any(turn.files for turn in sitting)


def files_in_view(turns: Sequence[Turn]) -> tuple[str, ...]:
    """Return the files that were last sent in this sitting. They stay in view for the next few messages."""
    files: tuple[str, ...] = ()
    answers = 0
    for turn in reversed(turns):
        answers += turn.role is Role.ASSISTANT
        if answers > FOLLOW_UPS or turn.sitting != turns[-1].sitting or (files and turn.role is Role.ASSISTANT):
            break
        files = turn.files + files
    return files


def _with_short_quote(turn: Turn) -> Turn:
    return replace(turn, quote=clip(turn.quote, OLD_QUOTE_TOKENS)) if turn.quote else turn


async def _opening(memory: Memory, files: Sequence[str]) -> list[Turn]:
    """Return the first pages of new documents, taking turns among them. Recall cannot serve "summarise this"."""
    pages = []
    for document in await memory.documents.all() if files else ():
        if document.reference in files:
            pages.append(await memory.documents.pages(document, OPENING_PAGES))
    return [page for same_number in zip_longest(*pages) for page in same_number if page]
