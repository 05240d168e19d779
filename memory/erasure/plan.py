"""Works out everything that must go for one thing to be forgotten, and no more."""

from collections.abc import Sequence

from memory.db.store import Store
from memory.erasure.delete import Erasure, item_id
from memory.erasure.message import plan_for_message
from memory.erasure.reader import Reader, sift
from memory.erasure.replies import echoes_of, replies_to
from memory.erasure.sources import told
from memory.erasure.subject import Meant, Subject
from memory.index.index import Index
from memory.records import Conversation, Reminder, Summary, Turn
from memory.text.matching import Stems


async def plan(subject: Subject, store: Store, index: Index, stems: Stems) -> Erasure:
    meant = Meant(subject, stems)
    reader = await Reader.open(store, index)
    if subject.message:
        return await plan_for_message(subject.message, meant, reader)
    logbook = await store.logbook.after()
    found = await reader.with_words(meant.sought)
    said = await told(meant, found, logbook, reader, index.embedder)
    echoes = await echoes_of(meant, said, logbook, reader)
    replies = await replies_to(meant, said, echoes, reader)
    going = {turn.id: turn for turn in (*said.turns, *replies) if item_id(turn) not in subject.keep}
    turns = [going[number] for number in sorted(going)]
    entries, touched = {entry.id for entry in said.entries}, {turn.conversation for turn in said.turns}

    def leaks(text: str | None) -> bool:
        return bool(text and (meant.mentions(text) or echoes.of_facts(text)))

    def reminds(reminder: Reminder) -> bool:
        repeats = meant.may_take(reminder.sender) and echoes.of_facts(reminder.text)
        return meant.covers(reminder) or reminder.entry in entries or (repeats and not meant.is_unrelated(reminder))

    def retells(summary: Summary) -> bool:
        """A summary is written from the one before it, so it can carry a name far from the turn that had it."""
        return leaks(summary.text) or bool(echoes.names & meant.stems(summary.text))

    def names(conversation: Conversation) -> bool:
        theirs = not subject.sender or conversation.id in touched
        return theirs and (leaks(conversation.title) or meant.mentions(conversation.source))

    # What a member asks for changes the group's summaries only if something of theirs goes.
    telling = echoes.fact_words | echoes.names
    echoing = await reader.with_phrases([[telling]] if telling else [])
    summaries = {*found.summaries, *echoing.summaries} if not subject.sender or turns or entries or said.events else ()
    # Quotes are not indexed, but most are copies of a turn that is.
    quoting = [turn for turn in await store.turns.quoting() if turn.id not in going]
    harmless = await reader.stored(t.quote or "" for t in quoting) - {t.text for t in (*found.turns, *echoing.turns)}

    def quotes(turn: Turn) -> bool:
        doubtful = turn.quote not in harmless and meant.may_take(turn.sender)
        return quotes_any(turn, turns) or (doubtful and leaks(turn.quote))

    instructions = (await store.state.preferences()).instructions
    return Erasure(
        turns=tuple(turns),
        entries=tuple(said.entries),
        events=tuple(said.events),
        reminders=tuple(await sift(await store.reminders.all(), reminds)),
        summaries=tuple(await sift(sorted(summaries, key=lambda each: each.id), retells)),
        quotes=tuple(await sift(quoting, quotes)),
        titles=tuple(await sift(await store.conversations.all(), names)),
        instructions=not subject.sender and meant.mentions(instructions),
    ).without(subject.keep)


def quotes_any(turn: Turn, others: Sequence[Turn]) -> bool:
    return bool(turn.quote) and any((turn.quote or "") in other.text for other in others)
