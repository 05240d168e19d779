"""Which calendars, and which of their events, go with an erasure."""

from dataclasses import replace

from memory.calendar_records import Calendar, CalendarEvent
from memory.db.store import Store
from memory.erasure.delete import Erasure
from memory.erasure.reader import filter_in_thread
from memory.erasure.subject import SubjectMatcher


async def with_calendars(erasure: Erasure, matcher: SubjectMatcher, store: Store) -> Erasure:
    """A calendar goes by its id, its message, its name or its address. An event goes by its words."""
    subject = matcher.subject
    reachable = [each for each in await store.calendars.all() if matcher.may_erase(each.sender)]

    def calendar_goes(calendar: Calendar) -> bool:
        by_message = subject.message is not None and subject.message == calendar.origin
        by_address = subject.words.strip() == calendar.address
        chosen = calendar.id == subject.calendar or by_message or by_address
        return chosen or matcher.is_whole_member or matcher.mentions(calendar.name)

    calendars = tuple(filter(calendar_goes, reachable))
    # One that the person has chosen to keep may still hold events with the words.
    staying = {each.id for each in reachable if each not in calendars or f"calendar:{each.id}" in subject.keep}

    def event_goes(event: CalendarEvent) -> bool:
        return event.calendar in staying and matcher.mentions(event.text)

    events = await filter_in_thread(await store.calendar_events.all(), event_goes) if matcher.phrases else []
    return replace(erasure, calendars=calendars, calendar_events=tuple(events)).without(subject.keep)
