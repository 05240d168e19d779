"""After a dated plan that matters, the bot asks once how it went, if the person has turned that on."""

from dataclasses import replace
from datetime import datetime, time, timedelta

from bot.chat.context import Chat
from bot.chat.services import Services
from bot.common.learning import BudgetedModel
from bot.common.time_zone import ask_zone_once
from bot.errors import LimitError
from bot.features.reminders.delivery import FOLLOW_UP, rerun_if_late, schedule
from bot.locales import _
from bot.notifier import unprompted_turn
from bot.queue.incoming import is_chat, is_person
from bot.queue.jobs import Job
from bot.screen import Button, Notice, Screen
from memory import MAIN_THREAD, SITTING_GAP, ErasedError, LanguageModel, Memory, Plan, Shown

MORNING, EVENING = time(10), time(20)
BUSY_WAIT = timedelta(hours=1)
_OFFERED = "kept.follow-ups-offered"
_LAST_DAY = "kept.followed-up"


async def after_switching(chat: Chat) -> None:
    """Act on the person's choice, which also answers the offer."""
    await chat.memory.state.set(_OFFERED, "yes")
    await schedule(chat.services.jobs, chat.memory, FOLLOW_UP)
    if chat.preferences.follow_ups:
        await ask_zone_once(chat)


async def pressed(chat: Chat, arguments: str) -> None:
    await chat.prefer(follow_ups=arguments == "on")
    await chat.screen.retire_buttons()
    if chat.preferences.follow_ups:
        await chat.say(_("I will ask how things went, at most once a day. You can change that in /settings."))
    else:
        await chat.say(_("I won't ask how things went. You can change that in /settings."))
    await after_switching(chat)


async def follow_up(job: Job, services: Services) -> datetime | None:
    if is_chat(job.memory_id) and not is_person(job.memory_id):
        return None
    async with services.memories.open(job.memory_id) as memory, services.notifier.reach(memory) as screen:
        if not screen:
            return None
        if not (await memory.state.preferences()).follow_ups:
            await _offer(memory, screen)
            return None
        try:
            return await _ask_next(memory, screen, BudgetedModel(services, memory.id)) or rerun_if_late(job)
        except ErasedError:
            return memory.clock()
        except LimitError:
            return memory.clock() + BUSY_WAIT


async def _offer(memory: Memory, screen: Screen) -> None:
    if await memory.state.get(_OFFERED):
        return
    ahead = [plan for plan in await memory.follow_ups.plans() if plan.is_important and plan.ends > memory.clock()]
    if ahead:
        await memory.state.set(_OFFERED, "yes")
        text = _("After plans like this, shall I ask you how it went? {text}").format(text=ahead[0].entry.value)
        buttons = (Button(_("Yes, ask me"), "followups on"), Button(_("No"), "followups off"))
        await screen.show(Notice(text, (buttons,), quiet=True))


async def _ask_next(memory: Memory, screen: Screen, model: LanguageModel) -> datetime | None:
    """Returns when to look again."""
    epoch = await memory.epoch()
    if not (plans := await memory.follow_ups.plans()):
        return None
    if (moment := await _next_chance(memory, plans[0].ends)) > memory.clock():
        return moment
    plan = max((each for each in plans if each.ends <= memory.clock()), key=lambda each: each.entry.importance)
    if not await memory.follow_ups.is_worth_asking(plan, model):
        await memory.follow_ups.settle(plan)
    elif question := await _record(memory, plan, epoch):
        await screen.show(Notice(question, ((Button(_("Stop asking"), "followups off"),),)))
    return memory.clock()


async def _record(memory: Memory, plan: Plan, epoch: int) -> str | None:
    """Store the question before it is sent: after a crash, one too few is better than one too many."""
    text, now = _("How did it go? {text}").format(text=plan.entry.value), memory.clock()
    async with memory.transaction(epoch=epoch):
        wanted = (await memory.state.preferences()).follow_ups and plan in await memory.follow_ups.plans()
        if not (wanted and await memory.follow_ups.settle(plan)):  # things may have changed while the model judged
            return None
        await memory.state.set(_LAST_DAY, str(now.astimezone(await memory.zone()).date()))
        await memory.add([replace(unprompted_turn(text, now), shown=Shown.of([plan.entry]))])
    return text


async def _next_chance(memory: Memory, earliest: datetime) -> datetime:
    """Find a time to ask: in the person's daytime, on a day with no such question yet, and not during a talk."""
    now, zone = memory.clock(), await memory.zone()
    moments = [now, earliest]
    if (latest := await memory.conversations.latest_turn()) and latest.at <= now:
        moments.append(latest.at + SITTING_GAP)
    if (await memory.conversations.current(MAIN_THREAD)).private:
        moments.append(now + BUSY_WAIT)
    local = max(moments).astimezone(zone)
    if local.time() >= EVENING or str(local.date()) == await memory.state.get(_LAST_DAY):
        return datetime.combine(local.date() + timedelta(days=1), MORNING, zone)
    return max(local, datetime.combine(local.date(), MORNING, zone))
