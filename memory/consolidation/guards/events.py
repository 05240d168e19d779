"""Turns a reported event into a record, or refuses it."""

from dataclasses import replace
from datetime import date

from memory.consolidation.guards.context import UNCITED, GuardContext, Refusal, is_anothers
from memory.consolidation.guards.evidence import Claim
from memory.consolidation.patch import MAX_TAGS, ReportedEvent
from memory.events.amounts import with_canonical_unit
from memory.pages.names import page_meant
from memory.records import Author, Event, Kind, Turn
from memory.text.dates import anchored
from memory.text.matching import wording

CAPTION_CHARS = 120


async def judge_event(reported: ReportedEvent, context: GuardContext) -> Event | Refusal:
    """A correction has the id of the event that it replaces, and no text if that event never happened."""
    old = next((event for event in context.events if event.id == reported.replaces), None)
    if old and not reported.text:
        return await _withdrawal(old, reported, context)
    if refusal := context.check_content(reported.text, reported.unit, reported.subject, *reported.tags):
        return refusal
    if old and not (set(reported.tags) & set(old.tags) or wording(old.text).among(wording(reported.text).words)):
        old = None
    claim = Claim(reported.text, before=old.text if old else "", amount=reported.amount)
    sources = await context.sources(claim, reported.sources)
    if sources is UNCITED and (caption := _caption_of(reported, context)):
        reported, sources = reported.model_copy(update={"text": caption.text, "subject": None}), [caption]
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
        unit=reported.unit,
        author=context.author,
        subject=page_meant(reported.subject, context.entries) or (old.subject if old else None),
        sensitive=reported.sensitive or bool(old and old.sensitive),
        about=source.speaker,
        sender=source.sender,
    )
    reading = True if old and old.reading else reported.reading
    event = with_canonical_unit(event, context.locale, reading=reading)
    if not old or is_anothers(old, source) or _is_repeat_of(old, reported, source, said_on):
        return event
    if _is_newer(old, source):
        return Refusal("The event is newer than that turn.")
    # A model that does not work the day out gives the correction's own.
    is_redated = reported.on and (
        reported.on != said_on or (source.kind is not Kind.EDIT and event.amount == old.amount)
    )
    corrected = replace(event, id=old.id, on=event.on if is_redated else old.on, tags=event.tags or old.tags)
    if event.amount is None:
        return replace(corrected, amount=old.amount, unit=old.unit, reading=old.reading)
    return replace(corrected, unit=event.unit or old.unit)


def _is_repeat_of(old: Event, reported: ReportedEvent, source: Turn, said_on: date) -> bool:
    """The same words, told of today, are another event, whatever the model says that they replace."""
    said = wording(source.text)
    if source.kind is Kind.EDIT or said_on == old.on or not said.among(wording(reported.text).words):
        return False
    if reported.amount == old.amount:
        return reported.on in (None, said_on)
    return reported.on == said_on and abs(old.amount or 0) not in said.numbers


def _is_newer(old: Event, source: Turn) -> bool:
    return source.at < old.said_at or (old.author is Author.USER and source.at == old.said_at)


def _caption_of(reported: ReportedEvent, context: GuardContext) -> Turn | None:
    """Return the user's short message that gives the amount, where the model took the words from a receipt."""
    for turn in reversed(context.own_turns(reported.sources)):
        gives_amount = reported.amount and abs(reported.amount) in wording(turn.text).numbers
        is_statement = len(turn.text) <= CAPTION_CHARS and not turn.text.rstrip().endswith(("?", "？", "؟"))
        if gives_amount and is_statement and not context.check_content(turn.text):
            return turn
    return None


async def _withdrawal(old: Event, reported: ReportedEvent, context: GuardContext) -> Event | Refusal:
    """To drop an event always takes a second look."""
    if not (own := context.own_turns(reported.sources)) or is_anothers(old, own[-1]) or _is_newer(old, own[-1]):
        return UNCITED
    sources = context.unless_confirmed(f"This did not happen, or was counted twice: {old.text}", own)
    return sources if isinstance(sources, Refusal) else replace(old, text="", sources=(sources[-1].id,))
