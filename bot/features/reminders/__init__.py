"""Reminders, briefings, and the questions after a plan: all that the bot writes first."""

from collections.abc import Sequence

from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Command, Feature, JobHandler, RunsIn, Section, Who
from bot.chat.prompt.sources import QUERY_CHARS
from bot.chat.services import Services
from bot.features.reminders import briefings, commands, follow_ups, tools
from bot.features.reminders.delivery import BRIEFING, FOLLOW_UP, REMIND, deliver_due, schedule, schedule_reminders
from bot.features.reminders.offers import offer_reminders
from bot.features.reminders.wording import for_the_model
from bot.locales import N_
from bot.screen import Screen
from memory import Memory, Turn, fence

PROMPT_SHARE = 1 / 16  # of CONTEXT_TOKENS, at most


async def _list_coming(chat: Chat, asked: Sequence[Turn]) -> Section | None:
    coming = await chat.memory.reminders.coming(asked[-1].text[:QUERY_CHARS])
    lines = for_the_model(coming, chat.zone, int(chat.services.settings.context_tokens * PROMPT_SHARE))
    return Section(f"Coming reminders:\n{fence(lines, 'quote')}") if lines else None


async def _note_presence(chat: Chat) -> None:
    if not chat.incoming.relayed:
        await briefings.note_presence(chat.memory)


async def _follow_plans(memory: Memory, screen: Screen | None, services: Services) -> None:
    if screen:
        await offer_reminders(memory, screen)
    await schedule(services.jobs, memory, FOLLOW_UP)


async def _follow_setting(chat: Chat, name: str) -> None:
    if name == "timezone":
        await commands.follow_zone(chat)
    elif name == "follow_ups":
        await follow_ups.after_switching(chat)


FEATURE = Feature(
    commands=[Command("reminders", commands.list_all, N_("See and cancel reminders"))],
    buttons=[
        ButtonHandler("remind", commands.accept_offer),
        ButtonHandler("unremind", commands.cancel),
        ButtonHandler("snooze", commands.snooze),
        ButtonHandler("done", commands.done),
        ButtonHandler("unpause", briefings.resume),
        ButtonHandler("followups", follow_ups.pressed, Who.PRIVATE_CHAT),
    ],
    tools=[tools.Remind, tools.SetTimeZone, tools.ChangeReminder],
    jobs=[
        JobHandler(REMIND, deliver_due, RunsIn.PERSONS_CHANNEL),
        JobHandler(BRIEFING, briefings.deliver_briefings, RunsIn.PERSONS_CHANNEL),
        JobHandler(FOLLOW_UP, follow_ups.follow_up, RunsIn.PERSONS_CHANNEL),
    ],
    schedule_jobs=schedule_reminders,
    prompt_section=_list_coming,
    undo=[commands.RestoreReminder],
    after_message=_note_presence,
    after_setting=_follow_setting,
    after_learning=_follow_plans,
)
