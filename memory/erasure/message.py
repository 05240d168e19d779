"""What goes when one message is erased by its id: its versions, what it carried, and what was drawn from it."""

from collections.abc import Collection, Sequence

from memory.db.store import Store
from memory.erasure.delete import Erasure, item_id
from memory.erasure.reader import Reader, filter_in_thread
from memory.erasure.replies import Echoes, find_echoes, revealing_replies
from memory.erasure.subject import Sources, SubjectMatcher
from memory.records import Entry, Kind, MessageLink, Reminder, Role, Summary, Turn
from memory.text.matching import wording


async def plan_for_message(message: str, matcher: SubjectMatcher, reader: Reader) -> Erasure:
    """Other messages stay, even if they say the same."""
    store = reader.store
    links = await _stored_together(message, store)
    held = await store.turns.get(link.turn for link in links if link.turn)
    if not all([await _may_erase(turn, matcher, store) for turn in held]):
        return Erasure()
    said = [turn for turn in held if turn.role is Role.USER]
    said += [page for page in await _pages_sent_with(said, store) if matcher.may_erase(page.sender)]
    turn_ids = {turn.id for turn in (*held, *said)}

    logbook = await store.logbook.after()
    entries = [entry for entry in await _entries(links, turn_ids, logbook, store) if matcher.may_erase(entry.sender)]
    events = [
        event for event in reader.events if turn_ids.intersection(event.sources) and matcher.may_erase(event.sender)
    ]
    # In a group, a note is stored as its sender's words too.
    notes = {link.entry for link in links}
    said += await store.turns.get({turn for entry in entries if entry.id in notes for turn in entry.sources} - turn_ids)
    sources = Sources(said, entries, events)
    echoes = await find_echoes(matcher, sources, logbook, reader)

    reminders, deliveries = await _reminders(links, sources, matcher, store)
    quoting = await _quoting({link.message for link in links}, held, store)
    replies = await revealing_replies(matcher, sources, echoes, reader)
    replies += await _answers_about(said, quoting, echoes, reader)
    kept = matcher.subject.keep
    turns = {turn.id: turn for turn in (*held, *said, *replies, *deliveries) if item_id(turn) not in kept}

    def retells(summary: Summary) -> bool:
        return echoes.of_facts(summary.text) or bool(echoes.names & matcher.stems(summary.text))

    return Erasure(
        turns=tuple(turns[number] for number in sorted(turns)),
        entries=tuple(entries),
        events=tuple(events),
        reminders=tuple(reminders),
        summaries=tuple(await filter_in_thread(await store.summaries.all(), retells)),
        quotes=tuple(turn for turn in quoting if turn.quote and turn.id not in turns),
    ).without(kept)


async def _stored_together(message: str, store: Store) -> list[MessageLink]:
    """The links of the message, and of those that share a turn with it, as an album's photos and a paste's parts do."""
    messages: set[str] = set()
    links: list[MessageLink] = []
    found = {message}
    while found:
        messages |= found
        links = await store.links.of_messages(messages)
        sharing = await store.links.to_turns(link.turn for link in links if link.turn)
        found = {link.message for link in sharing} - messages
    return links


async def _may_erase(turn: Turn, matcher: SubjectMatcher, store: Store) -> bool:
    """An answer belongs to whoever asked."""
    if matcher.may_erase(turn.sender):
        return True
    asked = [each for each in await store.turns.in_exchanges([turn.exchange]) if each.role is Role.USER]
    return turn.role is Role.ASSISTANT and bool(asked) and matcher.may_erase(asked[-1].sender)


async def _pages_sent_with(turns: Sequence[Turn], store: Store) -> list[Turn]:
    files = {file for turn in turns for file in turn.files}
    documents = [each for each in await store.conversations.all() if each.reference in files]
    return [page for document in documents for page in await store.turns.between(document.id, 0)]


async def _entries(
    links: Sequence[MessageLink], turn_ids: Collection[int], logbook: Sequence[Entry], store: Store
) -> list[Entry]:
    """The notes that the message made, in all their versions, and the facts that were drawn from its turns."""
    linked = {link.entry for link in links}
    notes = {entry.place for entry in logbook if entry.id in linked}
    entries = []
    for entry in logbook:
        others = [turn for turn in entry.sources if turn not in turn_ids]
        is_drawn = len(others) < len(entry.sources) and not _is_said_in(entry.value, await store.turns.get(others))
        if is_drawn or entry.place in notes:
            entries.append(entry)
    return entries


async def _reminders(
    links: Sequence[MessageLink], sources: Sources, matcher: SubjectMatcher, store: Store
) -> tuple[list[Reminder], list[Turn]]:
    """The reminders that the message delivered or asked for, and the turns in which the latter were delivered."""
    going, entries = {turn.id for turn in sources.turns}, {entry.id for entry in sources.entries}
    exchanges = {turn.exchange for turn in sources.turns}
    staying = [turn for turn in await store.turns.in_exchanges(exchanges) if turn.id not in going]
    every = [reminder for reminder in await store.reminders.all() if matcher.may_erase(reminder.sender)]
    asked_for = {
        reminder.id
        for reminder in every
        if reminder.entry in entries or (reminder.exchange in exchanges and not _is_said_in(reminder.text, staying))
    }
    deliveries = await store.links.of_messages(link.message for link in await store.links.to_reminders(asked_for))
    wanted = asked_for | {link.reminder for link in links}
    turns = await store.turns.get(link.turn for link in deliveries if link.turn)
    return [reminder for reminder in every if reminder.id in wanted], turns


def _is_said_in(text: str | None, turns: Sequence[Turn]) -> bool:
    """Whether the person's words in these turns bear all of it out."""
    said = [turn.text for turn in turns if turn.is_own_words]
    return bool(said) and (text is None or wording(*said).covers(wording(text), share=1))


async def _quoting(messages: Collection[str], held: Sequence[Turn], store: Store) -> list[Turn]:
    """The turns that reply to these messages. Earlier releases stored only the quote, so those go by its words."""
    by_words = [
        turn
        for turn in await store.turns.quoting()
        if not turn.replies_to and turn.kind is not Kind.EDIT and any(_quotes(turn, other) for other in held)
    ]
    return by_words + await store.turns.replying_to(messages)


def _quotes(turn: Turn, other: Turn) -> bool:
    return turn.id > other.id and (turn.quote or "") in other.text


async def _answers_about(said: Sequence[Turn], quoting: Sequence[Turn], echoes: Echoes, reader: Reader) -> list[Turn]:
    """The answers that were shown the message as a quote, and tell of it. Any answer about a file does."""
    answers = await reader.replies_in(turn.exchange for turn in quoting)
    if any(turn.files for turn in said):
        return answers
    return [answer for answer in answers if any(echoes.of_text(answer.text, turn.text) for turn in said)]
