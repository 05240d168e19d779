"""Subscribing to a feed, and refreshing it in the background."""

from dataclasses import replace
from datetime import datetime, timedelta

from bot.chat.context import Chat
from bot.chat.services import Services
from bot.errors import UsageError
from bot.features.calendar.files import confirm
from bot.locales import _, day
from bot.media import limits
from bot.media.calendars import feed_url, read_feed
from bot.media.causes import Cause
from bot.media.documents import as_title
from bot.media.errors import MediaError
from bot.notifier import Notifier
from bot.queue.jobs import Job, Jobs
from bot.screen import Button, Notice, Screen
from memory import Calendar, Memory

REFRESH = "calendar-refresh"
REFRESH_EVERY = timedelta(hours=1)


async def subscribe(chat: Chat, address: str, origin: str) -> None:
    settings, calendars = chat.services.settings, chat.memory.calendars
    if (await chat.conversation()).private:
        raise UsageError(_("Nothing is kept in private mode. End it with /private, then add the calendar."))
    if not settings.read_links:
        raise UsageError(_("This bot does not open links. Send the calendar as an .ics file."))
    if len(address) > limits.LINK_CHARACTERS or len(address.split()) > 1 or "/" not in address:
        raise UsageError(_("Give the calendar's address, like this: /calendar https://example.com/basic.ics"))
    if sum(feed.address != address for feed in await calendars.feeds()) >= calendars.MOST_FEEDS:
        full = _("You have {limit} calendar subscriptions, which is the limit. Remove one in /calendar.")
        raise UsageError(full.format(limit=calendars.MOST_FEEDS))
    await chat.services.alerts.spend_one(chat.memory.id)
    try:
        async with chat.screen.working():
            chat.screen.progress(_("Reading…"))
            reading = await read_feed(address, settings.link_hosts, chat.today)
    except MediaError as error:
        raise UsageError(f"{_('I could not add that calendar.')}\n{_explained(error)}") from None
    feed = Calendar(
        name=as_title(reading.name) or feed_url(address).host or "?",
        address=address,
        read_at=chat.now,
        known_until=reading.known_until,
        sender=chat.sender,
        origin=origin,
    )
    await _schedule_in(chat.services.jobs, chat.memory, REFRESH_EVERY)  # first, so that a crash leaves no feed without
    await confirm(chat, await calendars.add(feed, reading.events), reading)


async def schedule(jobs: Jobs, memory: Memory) -> None:
    if await memory.calendars.feeds():
        await _schedule_in(jobs, memory, timedelta())


async def _schedule_in(jobs: Jobs, memory: Memory, delay: timedelta) -> None:
    await jobs.schedule_by(memory.id, Notifier.job_name(REFRESH, memory.id), memory.clock() + delay)


async def refresh(job: Job, services: Services) -> datetime | None:
    async with services.memories.open(job.memory_id) as memory, services.notifier.reach(memory) as screen:
        feeds = await memory.calendars.feeds()
        if screen and services.settings.read_links:  # nothing is fetched for someone who has lost access
            for feed in feeds:
                await _refresh(feed, memory, screen, services)
        return memory.clock() + REFRESH_EVERY if feeds else None


async def _refresh(feed: Calendar, memory: Memory, screen: Screen, services: Services) -> None:
    now, zone = memory.clock(), await memory.zone()
    try:
        reading = await read_feed(feed.address or "", services.settings.link_hosts, now.astimezone(zone).date())
    except MediaError as error:
        if await memory.calendars.note_failure(feed):
            text = _("I could not refresh the calendar “{name}”. I keep its events as of {day}, and keep trying.")
            text = text.format(name=feed.name, day=day(feed.read_at, zone))
            buttons = ((Button(_("Calendars"), "calendars 0"),),)
            await screen.show(Notice(f"{text}\n{_explained(error)}", buttons, quiet=True))
        return
    await memory.calendars.refresh(replace(feed, read_at=now, known_until=reading.known_until), reading.events)


def _explained(error: MediaError) -> str:
    """Word the error for a feed, since the advice for a web page does not suit one."""
    if error.cause in (Cause.NEEDS_LOGIN, Cause.NOT_FOUND, Cause.NOT_A_PAGE):
        return _("The site does not give a calendar at this address. Copy its secret or public iCal address anew.")
    if error.cause in (Cause.SITE_FAILED, Cause.UNREACHABLE, Cause.PAGE_TOO_SLOW):
        return _("The site did not answer, or answered with an error.")
    return str(error)
