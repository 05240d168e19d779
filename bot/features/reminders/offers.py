"""When an appointment is learned, moved or dropped, the bot offers once to follow it with a reminder."""

from datetime import timedelta

from bot.locales import _, day_and_time
from bot.screen import Button, Notice, Screen
from memory import Entry, Memory, with_name, without_time

AHEAD = timedelta(hours=1)
ALREADY_COVERED = timedelta(hours=3)  # by a reminder this long before the appointment, or less


async def offer_reminders(memory: Memory, screen: Screen) -> None:
    made = set()  # a trip, its flight and its hotel may all lead to one reminder
    async for entry in memory.reminders.moved_plans():
        for text, button in await _offers(memory, entry):
            if button not in made:
                made.add(button)
                await screen.show(Notice(text, ((button,),), quiet=True))


async def _offers(memory: Memory, entry: Entry) -> list[tuple[str, Button]]:
    reminder = await memory.reminders.for_plan(entry)
    if not entry.due or entry.due <= memory.clock():
        idle = await memory.reminders.for_dropped(entry) if entry.value is None else [reminder] if reminder else []
        text = _("This plan seems to be off: {text}")
        return [(text.format(text=each.text), Button(_("Cancel the reminder"), f"unremind {each.id}")) for each in idle]
    zone = await memory.zone()
    words = with_name(without_time(entry.value or "", entry.due.astimezone(zone)), entry.about)
    plan = f"{words}\n{day_and_time(entry.due, zone)}"
    if reminder:
        return [
            (_("This plan has moved: {text}").format(text=plan), Button(_("Move the reminder"), f"remind {entry.id}"))
        ]
    times = [each.due for each in await memory.reminders.all() if each.due and not each.rule]
    if any(entry.due - ALREADY_COVERED <= time <= entry.due for time in times):
        return []
    return [(_("Shall I remind you? {text}").format(text=plan), Button(_("Remind me"), f"remind {entry.id}"))]
