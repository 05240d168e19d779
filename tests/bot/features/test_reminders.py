import re
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from bot import background
from bot.app import open_app
from bot.features.reminders.delivery import REMIND, schedule_reminders
from bot.queue.jobs import Worker
from bot.settings import Settings
from memory.records import Reminder
from memory.recurrence import parse_rule, upcoming
from tests.fakes import answers


@pytest.fixture
async def bot(stopped_bot):
    await stopped_bot.start(timezone="Europe/Lisbon")
    return stopped_bot


async def remind(bot, person, **arguments):
    """Returns the bot's own confirmation."""
    bot.call("remind", **{"text": "call Mum"} | arguments)
    confirmation = await person.ask("Remind me")
    await person.reply()
    await bot.idle()
    return confirmation


async def test_a_reminder_is_confirmed_survives_a_restart_and_comes_as_a_turn_with_no_model_call(bot, ana):
    confirmation = await remind(bot, ana, at="2024-05-10T18:00")
    assert "call Mum\nFri 10 May 2024, 18:00 (Europe/Lisbon)" in confirmation.text
    assert list(confirmation.buttons) == ["Cancel"]
    await bot.start()
    await bot.later(days=2, hours=4, minutes=59)
    asked = len(bot.provider.requests)
    assert not ana.unread
    await bot.later(minutes=1)
    assert (await ana.reply()).text == "⏰ Reminder: call Mum"
    assert len(bot.provider.requests) == asked
    await bot.tell(ana, "Make it tomorrow")
    assert "Reminder: call Mum" in bot.chats[-1].messages[-2]["content"]


async def test_reminders_are_listed_exported_cancelled_and_forgotten(bot, ana):
    await remind(bot, ana, at="2024-05-09T08:00", repeat="weekdays", text="take the pills")
    await remind(bot, ana, at="2024-05-09T09:00", text="phone Zanzibar")
    listing = await ana.ask("/reminders")
    assert "every weekday at 8:00; next on Thu 9 May 2024, 08:00" in listing.text
    await bot.press(ana, listing, "Cancel 1")
    await ana.reply()
    assert b"phone Zanzibar" in (await ana.ask("/export")).content
    await ana.reply()
    await bot.press(ana, await ana.ask("/forget Zanzibar"))
    await bot.later(days=3)
    assert not ana.unread


async def test_after_five_days_down_one_late_message_says_so_and_the_schedule_is_unchanged(bot, ana):
    await remind(bot, ana, at="2024-05-09T08:00", repeat="daily")
    await bot.stop()
    bot.clock.advance(days=5)
    await bot.start()
    await bot.idle()
    assert ["This is late" in message.text for message in ana.unread] == [True]
    await ana.reply()
    assert "Tue 14 May 2024, 08:00" in (await ana.ask("/reminders")).text


async def test_snoozing_moves_only_this_occurrence(bot, ana):
    await remind(bot, ana, at="2024-05-08T14:00", repeat="daily")
    await bot.later(hours=1)
    await bot.press(ana, await ana.reply(), "Snooze 60 min")
    await bot.later(hours=1)
    await bot.press(ana, await ana.reply(), "Done")
    assert "every day at 14:00; next on Thu 9 May 2024, 14:00" in (await ana.ask("/reminders")).text


async def test_with_no_time_zone_known_the_person_is_asked_once_and_the_reminder_follows(stopped_bot, ana):
    bot = stopped_bot
    await bot.start()
    assert "(UTC)" in (await remind(bot, ana, at="2024-05-09T08:00")).text
    assert "Which time zone" in ana.received[1].text
    await ana.reply()
    assert "Asia/Tokyo" in (await ana.ask("Tokyo")).text
    assert "Thu 9 May 2024, 08:00" in (await ana.reply()).text
    await bot.later(hours=11)
    assert (await ana.reply()).text == "⏰ Reminder: call Mum"


async def test_a_moment_stays_put_when_the_model_learns_the_time_zone(stopped_bot, ana):
    await stopped_bot.start()
    await remind(stopped_bot, ana, at="2024-05-08T12:20+00:00")
    stopped_bot.call("set_time_zone", zone="Europe/Moscow")
    await stopped_bot.tell(ana, "I am in Saint Petersburg")
    assert "Wed 8 May 2024, 15:20" in ana.received[-2].text


async def test_a_model_that_falls_silent_after_the_tool_or_is_retried_sets_no_second_reminder(bot, ana):
    bot.call("remind", text="call Mum", at="2024-05-09T18:00")
    bot.provider.script(answers.EMPTY, "Done.", model="chat")
    await bot.tell(ana, "Remind me")
    assert (await ana.reply()).text == "Done."
    bot.call("remind", text="call your Mum", at="2024-05-09T18:00")
    await bot.tell(ana, "/retry")
    await ana.reply()
    assert list((await ana.ask("/reminders")).buttons) == ["Cancel 1"]


async def test_the_question_about_the_time_zone_can_be_passed_over(stopped_bot, ana):
    await stopped_bot.start()
    await remind(stopped_bot, ana, at="2024-05-09T08:00")
    await ana.reply()
    await remind(stopped_bot, ana, at="2024-05-10T08:00")
    assert sum("Which time zone" in message.text for message in ana.received) == 1
    assert (await stopped_bot.texts(ana)).count("Remind me") == 2


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"at": "2024-05-01T08:00"}, "in the past"),
        ({"at": "2025-02-30T08:00"}, "day value is outside"),
        ({"at": "2024-05-09"}, "time of day"),
        ({"at": "0001-01-01T00:00"}, "ten years"),
        ({"at": "2024-05-09T08:00", "repeat": "FREQ=MINUTELY"}, "at most hourly"),
        ({"at": "2024-05-09T08:00", "repeat": "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"}, "repeat must be"),
    ],
)
async def test_an_impossible_time_goes_back_to_the_model(bot, ana, arguments, fault):
    bot.call("remind", text="call Mum", **arguments)
    await bot.tell(ana, "Remind me")
    assert fault in bot.chats[-1].last
    assert "no reminders" in (await ana.ask("/reminders")).text


async def test_a_person_has_at_most_fifty(bot, ana):
    async with bot.app.memories.open("42") as memory:
        for n in range(50):
            await memory.store.reminders.put(
                Reminder(text=str(n), first=datetime.fromisoformat("2030-01-01"), due=bot.clock() + timedelta(9))
            )
    bot.call("remind", text="one more", at="2024-05-09T08:00")
    await bot.tell(ana, "Remind me")
    assert "the limit" in bot.chats[-1].last


async def test_an_appointment_gets_one_offer_and_the_reminder_is_offered_to_follow_the_plan(bot, ana):
    async def plan(said, value, **fields):
        await bot.learn(ana, said, "plans", "viewing", value, **fields)
        return await ana.reply() if ana.unread else None

    offer = await plan("The viewing is on Saturday at 11:00", "viewing on 2024-05-11 at 11:00", due="2024-05-11T11:00")
    assert list(offer.buttons) == ["Remind me"]
    assert "Sat 11 May 2024, 10:00" in (await bot.press(ana, offer)).text
    assert not await plan(
        "The viewing on Saturday at 11:00 is in Graça",
        "viewing in Graça on 2024-05-11 at 11:00",
        due="2024-05-11T11:00",
    )
    await bot.press(
        ana,
        await plan("The viewing moved to Saturday at 15:00", "viewing on 2024-05-11 at 15:00", due="2024-05-11T15:00"),
    )
    listing = (await ana.ask("/reminders")).text
    assert ("14:00" in listing, "10:00" in listing) == (True, False)
    await bot.press(ana, await plan("The viewing is cancelled", None), "Cancel the reminder")
    await ana.reply()
    assert "no reminders" in (await ana.ask("/reminders")).text


async def test_a_year_of_reminders_in_three_zones_with_restarts_each_comes_once_at_its_local_time(
    tmp_path, clock, embedder
):
    zones = {"1": "Europe/Warsaw", "2": "America/New_York", "3": "Australia/Lord_Howe"}
    firsts = {"daily": "2025-01-01T08:00", "weekly": "2025-01-05T18:30", "monthly": "2025-01-31T09:15"}
    clock.now, end, came = datetime(2024, 12, 31, tzinfo=UTC), datetime(2026, 1, 2, tzinfo=UTC), []

    async def reach(memory_id, thread):
        async def show(notice):
            came.append((memory_id, notice.text.split()[-1], clock().astimezone(ZoneInfo(zones[memory_id]))))

        return SimpleNamespace(show=show, take_sent=list)

    settings = Settings(data_dir=tmp_path)
    async with open_app(settings, clock=clock, embedder=embedder) as app:
        for user, zone in zones.items():
            async with app.memories.open(user) as memory:
                await memory.store.state.prefer(timezone=zone)
                for repeat, at in firsts.items():
                    first = datetime.fromisoformat(at)
                    draft = Reminder(text=repeat, first=first, due=None, rule=parse_rule(repeat, first))
                    due = upcoming(draft, clock(), ZoneInfo(zone))[0]
                    await memory.store.reminders.put(Reminder(text=repeat, first=first, due=due, rule=draft.rule))
                await schedule_reminders(app.jobs, memory)
    while clock() < end:
        async with open_app(settings, clock=clock, embedder=embedder) as app:
            app.notifier.channel, restart = SimpleNamespace(reach=reach), clock() + timedelta(days=17)
            while clock() < min(restart, end):
                await Worker(app.jobs, background.handlers(app, in_telegram=True)).drain()
                assert not await app.jobs.holders(REMIND, failures=1)  # or the clock would stand still for ever
                clock.now = datetime.fromtimestamp(await app.storage.control.value("SELECT min(due) FROM jobs"), UTC)

    days = [datetime.fromisoformat("2025-01-01") + timedelta(n) for n in range(365)]
    expected = {
        "daily": [f"{day:%F} 08:00" for day in days],
        "weekly": [f"{day:%F} 18:30" for day in days if day.weekday() == 6],
        "monthly": [f"{day:%F} 09:15" for day in days if (day + timedelta(1)).day == 1],
    }
    for user in zones:
        got = {
            repeat: [f"{at:%F %R}" for *who, at in came if who == [user, repeat] and at.year == 2025]
            for repeat in firsts
        }
        assert got == expected


async def test_retry_replaces_only_the_reminders_of_the_answer_that_it_replaces(bot, ana):
    await remind(bot, ana, text="call the dentist", at="2024-05-09T09:00")
    await remind(bot, ana, text="buy milk", at="2024-05-09T09:00")
    calls = [answers.ToolCall("remind", {"text": text, "at": "2024-05-09T09:00"}) for text in ("get milk", "get eggs")]
    bot.provider.script(answers.Reply(*calls), model="chat")
    await bot.tell(ana, "/retry", "/reminders")
    listed = re.findall(r"^\d\. (.*)", ana.received[-1].text, re.MULTILINE)
    assert listed == ["call the dentist", "get milk", "get eggs"]
