"""Reminders come without a model call, and late rather than never."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta

from bot.chat.services import Services
from bot.locales import _, day_and_time
from bot.notifier import Notifier, unprompted_turn
from bot.queue.jobs import Job, Jobs
from bot.screen import Button, Notice, Screen
from memory import Memory, Reminder

REMIND = "remind"
BRIEFING = "briefing"  # a job of its own, so that a slow model holds up no plain reminder
FOLLOW_UP = "follow-up"
LATE_AFTER = timedelta(minutes=5)
SNOOZES = (10, 60)  # minutes
UNREACHABLE_WAIT = timedelta(hours=1)
LATE_JOB_STAYS = timedelta(days=7)

Deliver = Callable[[Screen, Memory, Reminder], Awaitable[None]]


async def schedule(jobs: Jobs, memory: Memory, kind: str, delay: timedelta = timedelta()) -> None:
    await jobs.schedule(memory.id, Notifier.job_name(kind, memory.id), memory.clock() + delay)


def job_for(reminder: Reminder) -> str:
    return BRIEFING if reminder.compose else REMIND


async def schedule_reminders(jobs: Jobs, memory: Memory) -> None:
    """Start the jobs for a memory's reminders. Each finds for itself when the next one is due."""
    for kind in set(map(job_for, await memory.reminders.all())):
        await schedule(jobs, memory, kind)


async def deliver_due(job: Job, services: Services) -> datetime | None:
    async with services.memories.open(job.memory_id) as memory:
        return await each_due(memory, services.notifier, REMIND, remind) or rerun_if_late(job)


def rerun_if_late(job: Job) -> datetime | None:
    """Keep a job that ran late for one more run. If the clock was only ahead, the job is woken when it returns."""
    return job.taken_at + LATE_JOB_STAYS if job.taken_at - job.due > LATE_AFTER else None


async def each_due(memory: Memory, notifier: Notifier, kind: str, deliver: Deliver) -> datetime | None:
    """Deliver the job's reminders that are due, the earliest first. Return when the next one is due."""
    await memory.reminders.follow_clock()
    while True:
        waiting = [each for each in soonest_first(await memory.reminders.all()) if job_for(each) == kind]
        if not waiting:
            return None
        reminder = waiting[0]
        if reminder.next_time and reminder.next_time > memory.clock():
            return reminder.next_time
        async with notifier.reach(memory, reminder.thread) as screen:
            if not screen:
                return memory.clock() + UNREACHABLE_WAIT
            await deliver(screen, memory, reminder)


def soonest_first(reminders: Sequence[Reminder]) -> list[Reminder]:
    """Sort those that will come again."""
    return sorted((each for each in reminders if each.next_time), key=lambda each: (each.next_time, each.id))


async def remind(screen: Screen, memory: Memory, reminder: Reminder, remark: str = "") -> None:
    now = memory.clock()
    lines = [_("Reminder: {text}").format(text=reminder.text), remark]
    if (due := reminder.next_time) and now - due > LATE_AFTER:
        lines.append(_("This is late: it was due on {time}.").format(time=day_and_time(due, await memory.zone())))
    text = "\n".join(filter(None, lines))
    snoozes = [Button(_("Snooze {minutes} min").format(minutes=m), f"snooze {reminder.id} {m}") for m in SNOOZES]
    await screen.show(Notice(f"⏰ {text}", (tuple(snoozes), (Button(_("Done"), f"done {reminder.id}"),))))
    async with memory.transaction():
        if await memory.reminders.advance(reminder, now):
            [turn] = await memory.add([unprompted_turn(text, now, reminder.sender)], reminder.thread)
            sent = screen.take_sent()
            await memory.messages.link_all(sent, turn=turn.id)
            await memory.messages.link_all(sent, reminder=reminder.id)
