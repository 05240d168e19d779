"""Works out everything that must go for one thing to be forgotten, and no more."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from memory.db.store import Store
from memory.erasure.calendars import with_calendars
from memory.erasure.delete import Erasure, item_id, turn_numbers
from memory.erasure.message import plan_for_message
from memory.erasure.reader import Found, Reader, filter_in_thread
from memory.erasure.replies import find_echoes, revealing_replies
from memory.erasure.subject import Sources, Subject, SubjectMatcher
from memory.errors import EmbedderError
from memory.index.index import Index
from memory.index.passages import statement
from memory.protocols import Embedder
from memory.records import Conversation, Entry, Event, Reminder, Summary, Turn
from memory.text.matching import Stems, telling_stems

# Of one message's facts, those are taken for the subject whose cosine to its words is this close to the best.
COSINE_MARGIN = 0.06


async def plan(subject: Subject, store: Store, index: Index, stems: Stems) -> Erasure:
    matcher, reader = SubjectMatcher(subject, stems), await Reader.open(store, index)
    if subject.calendar:
        erasure = Erasure()
    elif subject.message:
        erasure = await plan_for_message(subject.message, matcher, reader)
    else:
        erasure = await _plan_for_subject(matcher, reader, index.embedder)
    return await with_calendars(erasure, matcher, store)


def quotes_any(turn: Turn, others: Sequence[Turn]) -> bool:
    return bool(turn.quote) and any((turn.quote or "") in other.text for other in others)


async def _plan_for_subject(matcher: SubjectMatcher, reader: Reader, embedder: Embedder) -> Erasure:
    """Finds where the subject was told, and then whatever repeats that."""
    subject, store = matcher.subject, reader.store
    logbook = await store.logbook.after()
    found = await reader.with_words(matcher.phrases)
    sources = await _find_sources(matcher, found, logbook, reader, embedder)
    echoes = await find_echoes(matcher, sources, logbook, reader)
    replies = await revealing_replies(matcher, sources, echoes, reader)
    going = {turn.id: turn for turn in (*sources.turns, *replies) if item_id(turn) not in subject.keep}
    turns = [going[number] for number in sorted(going)]
    entry_ids = {entry.id for entry in sources.entries}
    conversation_ids = {turn.conversation for turn in sources.turns}

    def reveals(text: str | None) -> bool:
        return bool(text and (matcher.mentions(text) or echoes.of_facts(text)))

    def reminder_goes(reminder: Reminder) -> bool:
        if matcher.matches(reminder) or reminder.entry in entry_ids:
            return True
        repeats = matcher.may_erase(reminder.sender) and echoes.of_facts(reminder.text)
        return repeats and not matcher.is_unrelated(reminder)

    def summary_goes(summary: Summary) -> bool:
        # A summary is written from the one before it, so it can carry a name far from the turn that had it.
        return reveals(summary.text) or bool(echoes.names & matcher.stems(summary.text))

    def title_goes(conversation: Conversation) -> bool:
        is_theirs = not subject.sender or conversation.id in conversation_ids
        return is_theirs and (reveals(conversation.title) or matcher.mentions(conversation.source))

    revealing_words = echoes.fact_words | echoes.names
    echoing = await reader.with_phrases([[revealing_words]] if revealing_words else [])
    summaries: list[Summary] = []
    # What a member asks for changes the group's summaries only if something of theirs goes.
    if not subject.sender or turns or entry_ids or sources.events:
        summaries = sorted({*found.summaries, *echoing.summaries}, key=lambda summary: summary.id)

    # Quotes are not indexed, but most are copies of a turn that is.
    quoting = [turn for turn in await store.turns.quoting() if turn.id not in going]
    copies = await reader.whole_texts(turn.quote or "" for turn in quoting)
    harmless = copies - {turn.text for turn in (*found.turns, *echoing.turns)}

    def quote_goes(turn: Turn) -> bool:
        needs_checking = turn.quote not in harmless and matcher.may_erase(turn.sender)
        return quotes_any(turn, turns) or (needs_checking and reveals(turn.quote))

    instructions = (await store.state.preferences()).instructions
    return Erasure(
        turns=tuple(turns),
        entries=tuple(sources.entries),
        events=tuple(sources.events),
        reminders=tuple(await filter_in_thread(await store.reminders.all(), reminder_goes)),
        summaries=tuple(await filter_in_thread(summaries, summary_goes)),
        quotes=tuple(await filter_in_thread(quoting, quote_goes)),
        titles=tuple(await filter_in_thread(await store.conversations.all(), title_goes)),
        instructions=not subject.sender and matcher.mentions(instructions),
    ).without(subject.keep)


async def _find_sources(
    matcher: SubjectMatcher, found: Found, logbook: Sequence[Entry], reader: Reader, embedder: Embedder
) -> Sources:
    """`found` is what may hold the subject's words."""
    candidates = [*found.turns, *await _turns_by_id(matcher, reader), *await reader.store.turns.sharing()]
    turns = {turn.id: turn for turn in await filter_in_thread(candidates, matcher.matches)}
    events = {*await filter_in_thread(found.events, matcher.matches), *filter(matcher.matches_by_id, reader.events)}
    matching = _with_history(matcher, await filter_in_thread(logbook, matcher.matches), logbook)
    entry_sources = {source for entry in matching for source in entry.sources}
    event_sources = {source for event in events for source in event.sources}

    # A fact that is said again makes no new entry, but would make one if it were left.
    facts = {words for entry in matching if entry.value and (words := telling_stems(entry.value, matcher.stems))}
    alike = await reader.with_phrases([[word] for word in fact] for fact in facts)

    def restates(record: Turn | Event) -> bool:
        if not matcher.may_erase(record.sender) or matcher.is_unrelated(record):
            return False
        words = matcher.stems(record.wording if isinstance(record, Event) else record.text)
        return any(fact <= words for fact in facts)

    restating = await filter_in_thread(alike.turns, lambda turn: turn.is_own_words and restates(turn))
    cited = await reader.store.turns.get((entry_sources | event_sources) - turns.keys())
    turns |= {turn.id: turn for turn in (*restating, *cited) if matcher.may_erase(turn.sender)}

    without_a_match = turns.keys() - entry_sources
    if matcher.subject.event:
        without_a_match -= event_sources
    paraphrases = await _paraphrases(matcher, without_a_match, logbook, reader, embedder)
    entries = {entry.id: entry for entry in (*matching, *paraphrases)}

    # An event goes with its turn, unless that turn is known to tell of two.
    events.update(await filter_in_thread(alike.events, restates))
    other_turns = turns.keys() - event_sources
    for event in reader.events:
        if other_turns.intersection(event.sources) and not matcher.is_unrelated(event):
            events.add(event)
    return Sources(
        turns=[turns[number] for number in sorted(turns)],
        entries=[entries[number] for number in sorted(entries)],
        events=[event for event in reader.events if event in events],
    )


async def _turns_by_id(matcher: SubjectMatcher, reader: Reader) -> list[Turn]:
    subject = matcher.subject
    turns = await reader.store.turns.get(turn_numbers(subject.about))
    if subject.document:
        turns += await reader.of_document(subject.document)
    if subject.sender and matcher.is_whole_member:
        turns += await reader.of_sender(subject.sender)
    return turns


def _with_history(matcher: SubjectMatcher, entries: Sequence[Entry], logbook: Sequence[Entry]) -> list[Entry]:
    """Adds their keys' other versions, unless one is known to be about something else, as a new partner is.

    A retraction is about what it took back.
    """
    keys, ids = {entry.place for entry in entries}, {entry.id for entry in entries}
    versions = [entry for entry in logbook if entry.place in keys and matcher.may_erase(entry.sender)]
    ids.update(entry.id for entry in versions if not matcher.is_unrelated(entry))
    return [entry for entry in versions if entry.id in ids or (entry.value is None and entry.supersedes in ids)]


async def _paraphrases(
    matcher: SubjectMatcher, turns: Collection[int], logbook: Sequence[Entry], reader: Reader, embedder: Embedder
) -> list[Entry]:
    """The entries that rest on these turns alone, and so say the same in other words."""
    drawn_from = defaultdict[int, list[Entry]](list)
    for entry in logbook:
        for source in entry.sources:
            if source in turns:
                drawn_from[source].append(entry)
    citing = {entry for entries in drawn_from.values() for entry in entries}
    cited = await reader.store.turns.get({source for entry in citing for source in entry.sources})
    own_words = {turn.id for turn in cited if turn.is_own_words}
    chosen = set[Entry]()
    for turn in own_words.intersection(turns):
        chosen.update(await _nearest_facts(matcher, drawn_from[turn], embedder))
    return [
        entry
        for entry in chosen
        if all(source in turns for source in own_words.intersection(entry.sources)) and not matcher.is_unrelated(entry)
    ]


async def _nearest_facts(matcher: SubjectMatcher, entries: list[Entry], embedder: Embedder) -> list[Entry]:
    """Chooses among one message's facts, none of which has the subject's words: "little girl" means the daughter."""
    if len({entry.place for entry in entries}) < 2 or matcher.is_whole_member or matcher.subject.document:
        return entries
    if not matcher.subject.words:
        return []
    try:
        sought = await embedder.embed_query(matcher.subject.words)
        cosines = await embedder.embed_passages([statement(entry) for entry in entries]) @ sought
    except EmbedderError:  # all are listed, and the person can keep any
        return entries
    return [entry for entry, cosine in zip(entries, cosines, strict=True) if cosine >= cosines.max() - COSINE_MARGIN]
