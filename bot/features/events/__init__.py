"""Events: browsing them by month in `/memory`, and correcting them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from dateutil.relativedelta import relativedelta

from bot.chat import pending_input, undo
from bot.chat.buttons import StaleError, numbers, paged, rows
from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Feature, InputHandler, JobHandler, Who
from bot.chat.formatting import MASKED_SECRET, dated, event_text
from bot.chat.undo import Undo
from bot.common.screens import SOURCES, check_text, mute_confirmation, show
from bot.features.events.tools import CATCH_UP, LogEvent, Tally, catch_up_now, note_on_figures
from bot.locales import _, calendar_day, month_name
from bot.screen import Button
from memory import Event, InputError

QUESTION = "event"
MONTHS_A_PAGE = 12
EVENTS_A_PAGE = 15


async def months(chat: Chat, arguments: str) -> None:
    counts = await chat.memory.events.months()
    shown, turning = paged(list(counts), numbers(arguments)[0], MONTHS_A_PAGE, "months")
    buttons = [Button(f"{month_name(first)} ({counts[first]})", _month_action(first)) for first in shown]
    text = _("What you have spent and done. Choose a month.") if counts else _("I have noted no events yet.")
    await show(chat, [text], (*rows(buttons, 2), turning, (Button(_("‹ Back"), "page 0"),)), headings=[text])


async def month(chat: Chat, arguments: str) -> None:
    ordinal, wanted = numbers(arguments, 2)
    if not 0 < ordinal <= date.max.toordinal():
        raise StaleError
    first = date.fromordinal(ordinal)
    if not (events := await _of_month(chat, first)):
        return await months(chat, "0")
    shown, turning = paged(list(enumerate(events, 1)), wanted, EVENTS_A_PAGE, f"month {ordinal}")
    lines = [month_name(first)]
    lines += [f"{n}. {calendar_day(each.on)}: {_masked(each)}{_mark(each)}" for n, each in shown]
    lines += ["", _("Tap a number to correct or erase that line.")]
    buttons = [Button(str(n), f"event {each.id}") for n, each in shown]
    await show(chat, lines, (*rows(buttons, 5), turning, (Button(_("‹ Back"), "months 0"),)), headings=lines[:1])


async def event(chat: Chat, arguments: str) -> None:
    await _show_event(chat, await _get_event(chat, *numbers(arguments)))


async def _show_event(chat: Chat, found: Event, *, done: str = "", back: Button | None = None) -> None:
    lines = [calendar_day(found.on) + _mark(found), event_text(found, 1000)]
    if sources := await chat.memory.conversations.turns(found.sources):
        lines += ["", _("Where I learned it"), *(dated(chat.memory, turn, chat.zone) for turn in sources[-SOURCES:])]
    hint = _("Mute: I keep it, but leave it out of answers and totals.")
    lines += ["", _("Unmute: I use it in my answers again.") if found.muted else hint]
    earlier = [each for each in await _of_month(chat, found.on) if (each.on, each.id) < (found.on, found.id)]
    buttons = (
        (Button(_("Correct"), f"correctevent {found.id}"), Button(_("Erase"), f"dropevent {found.id}")),
        (Button(_("Unmute") if found.muted else _("Mute"), f"muteevent {found.id} {int(not found.muted)}"),),
        (Button(_("‹ Back"), _month_action(found.on, len(earlier) // EVENTS_A_PAGE)),),
    )
    await show(chat, lines, buttons, headings=[lines[0], _("Where I learned it")], done=done, undo=back)


async def ask_correction(chat: Chat, arguments: str) -> None:
    found = await _get_event(chat, *numbers(arguments))
    question = _(
        "Send a new description, or only a number to change the amount. For the date, use year-month-day: {day}"
    )
    await pending_input.ask(chat, f"{event_text(found)}\n{question.format(day=found.on)}", QUESTION, found.id)


async def correct(chat: Chat, correction: str, number: int) -> None:
    check_text(chat, correction)
    before = await _get_event(chat, number)
    try:
        corrected = await chat.memory.events.correct(before, correction)
    except InputError:
        await chat.say(_("I am not sure which amount or day you mean, so I have changed nothing."))
        return await ask_correction(chat, str(number))
    if before.on != corrected.on:
        old, new = calendar_day(before.on), calendar_day(corrected.on)
    else:
        old, new = event_text(before), event_text(corrected)
    back = await undo.offer(chat, RestoreEvent(event=replace(before, id=corrected.id)))
    await _show_event(chat, corrected, done=_("Changed from “{old}” to “{new}”.").format(old=old, new=new), back=back)


async def mute(chat: Chat, arguments: str) -> None:
    number, muted = numbers(arguments, 2)
    before = await _get_event(chat, number)
    await _set_muted(chat, before, muted=bool(muted))
    back = await undo.offer_in_slot(chat.memory, RestoreEventMuting(event=number, muted=before.muted), f"event{number}")
    await _show_event(chat, await _get_event(chat, number), done=mute_confirmation(muted=bool(muted)), back=back)


async def _set_muted(chat: Chat, found: Event, *, muted: bool) -> None:
    await chat.memory.events.mute(found, muted=muted)
    await chat.services.schedule_consolidation(chat.memory)  # which writes the summary again


class RestoreEvent(Undo):
    event: Event

    async def run(self, chat: Chat) -> None:
        before = replace(self.event, muted=(await _get_event(chat, self.event.id)).muted)
        await _show_event(chat, await chat.memory.events.correct(before, before.text), done=_("Undone."))


class RestoreEventMuting(Undo):
    event: int
    muted: bool

    async def run(self, chat: Chat) -> None:
        await _set_muted(chat, await _get_event(chat, self.event), muted=self.muted)
        await _show_event(chat, await _get_event(chat, self.event), done=_("Undone."))


async def _get_event(chat: Chat, number: int) -> Event:
    """Return the event, or raise `StaleError` if it has been corrected or erased since the button was made."""
    if not (found := await chat.memory.events.get(number)):
        raise StaleError
    return found


async def _of_month(chat: Chat, day: date) -> Sequence[Event]:
    return await chat.memory.events.between(day.replace(day=1), day + relativedelta(day=31))


def _month_action(day: date, page: int = 0) -> str:
    return f"month {day.replace(day=1).toordinal()} {page}"


def _masked(found: Event) -> str:
    return MASKED_SECRET if found.secret else event_text(found, 140)


def _mark(found: Event) -> str:
    return " 🔇" if found.muted else ""


FEATURE = Feature(
    buttons=[
        ButtonHandler("months", months),
        ButtonHandler("month", month),
        ButtonHandler("event", event),
        ButtonHandler("correctevent", ask_correction, Who.CHAT_ADMIN),
        ButtonHandler("muteevent", mute, Who.CHAT_ADMIN),
    ],
    tools=[Tally, LogEvent],
    jobs=[JobHandler(CATCH_UP, catch_up_now)],
    prompt_note=note_on_figures,
    inputs=[InputHandler(QUESTION, correct)],
    undo=[RestoreEvent, RestoreEventMuting],
)
