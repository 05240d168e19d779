"""Calendars from files and feeds, the agenda that joins them with plans and reminders, and birthdays."""

from bot.chat.feature import ButtonHandler, Command, Feature, JobHandler, RunsIn, Who
from bot.chat.services import Services
from bot.features.calendar import addresses, agenda, birthdays, feeds, files, screen, sending
from bot.locales import N_
from bot.queue.jobs import Jobs
from bot.screen import Screen
from memory import Memory


async def _schedule_jobs(jobs: Jobs, memory: Memory) -> None:
    await feeds.schedule(jobs, memory)
    await birthdays.schedule(jobs, memory)


async def _after_learning(memory: Memory, _screen: Screen | None, services: Services) -> None:
    await birthdays.schedule(services.jobs, memory)


FEATURE = Feature(
    commands=[Command("calendar", screen.calendar, N_("Your agenda and calendars"))],
    buttons=[
        ButtonHandler("agenda", screen.turn_page),
        ButtonHandler("calendars", screen.list_calendars),
        ButtonHandler("uncalendar", screen.remove),
        ButtonHandler("sendable", sending.list_sendable),
        ButtonHandler("ics", sending.pressed),
        ButtonHandler("nobirthdays", birthdays.turn_off, Who.PRIVATE_CHAT),
    ],
    tools=[agenda.Agenda, sending.SendIcs],
    jobs=[
        JobHandler(feeds.REFRESH, feeds.refresh, RunsIn.PERSONS_CHANNEL),
        JobHandler(birthdays.BIRTHDAYS, birthdays.announce, RunsIn.PERSONS_CHANNEL),
    ],
    schedule_jobs=_schedule_jobs,
    prompt_section=agenda.today_and_tomorrow,
    rewrite=addresses.take_out_addresses,
    read_file=files.take_file,
    after_learning=_after_learning,
)
