"""Turns a reported event into a record, or refuses it."""

from dataclasses import replace

from memory.consolidation.guards.context import GuardContext, Refusal, is_anothers
from memory.consolidation.guards.evidence import Claim
from memory.consolidation.patch import MAX_TAGS, ReportedEvent
from memory.pages.names import page_meant
from memory.records import Author, Event
from memory.text.dates import anchored
from memory.text.matching import wording


async def judge_event(reported: ReportedEvent, context: GuardContext) -> Event | Refusal:
    """A correction has the id of the event that it replaces."""
    if refusal := context.check_content(reported.text, reported.unit, reported.subject, *reported.tags):
        return refusal
    old = next((event for event in context.events if event.id == reported.replaces), None)
    if old and not (set(reported.tags) & set(old.tags) or wording(old.text).among(wording(reported.text).words)):
        old = None
    claim = Claim(reported.text, before=old.text if old else "", amount=reported.amount)
    sources = await context.sources(claim, reported.sources)
    if isinstance(sources, Refusal):
        return sources
    source = sources[-1]
    said_on = source.at.astimezone(context.zone).date()
    event = Event(
        text=anchored(reported.text, source.text, said_on),
        on=reported.on or said_on,
        said_at=source.at,
        sources=tuple(sorted({turn.id for turn in sources})),
        tags=reported.tags[:MAX_TAGS],
        amount=reported.amount,
        unit=reported.unit if reported.amount is not None else None,
        author=context.author,
        subject=page_meant(reported.subject, context.entries) or (old.subject if old else None),
        sensitive=reported.sensitive or bool(old and old.sensitive),
        about=source.speaker,
        sender=source.sender,
    )
    # The same words, told of today, are another event, whatever the model says that they replace.
    retold = wording(source.text).among(wording(event.text).words)
    if not old or is_anothers(old, source) or (retold and event.on == said_on != old.on):
        return event
    if source.at < old.said_at or (old.author is Author.USER and source.at == old.said_at):
        return Refusal("The event is newer than that turn.")
    corrected = replace(event, id=old.id, on=reported.on or old.on, tags=event.tags or old.tags)
    if event.amount is None:
        return replace(corrected, amount=old.amount, unit=old.unit)
    return replace(corrected, unit=event.unit or old.unit)


def is_same_event(one: Event, other: Event) -> bool:
    """Whether one event was told twice. The model is asked to tell two like events of one day apart in their texts."""
    if (one.on, one.amount, one.sender or one.about) != (other.on, other.amount, other.sender or other.about):
        return False
    return one.text.casefold().rstrip(".") == other.text.casefold().rstrip(".")
