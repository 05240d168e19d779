"""Totals and receipts, as a person meets them."""

from tests.bot.features.test_events import result, rides
from tests.bot.harness import numbered_turns, patch

LUNCH = {"text": "Lunch at Trattoria Roma", "amount": 23.5, "unit": "€", "tags": ["expense", "food"]}
FROM_THE_BANK = {"type": "hidden_user", "sender_user_name": "Bank", "date": 1}


async def totals(bot):
    async with bot.app.memories.open("42") as memory:
        return (await memory.events.tally()).sums


def lunches(request):
    """A memory model that pays no heed to the events that it is shown."""
    said = [n for n, role, text in numbered_turns(request) if text.startswith("Lunch")]
    return patch(events=[LUNCH | {"sources": [n], "text": "Had lunch for 23.50"} for n in said])


async def forward_payment(bot, ana):
    ana.say("Card payment at Trattoria Roma: 23.50 EUR", forward_origin=FROM_THE_BANK)
    await bot.idle()


async def test_an_amount_in_the_persons_own_words_is_recorded_at_once_and_only_once(bot, ana):
    bot.provider.responders["memory"] = lunches
    await forward_payment(bot, ana)
    assert await result(bot, ana, "log_event", "Lunch, 23.50", **LUNCH) == "Recorded."
    assert await totals(bot) == {"EUR": 23.5}
    bot.call("log_event", **LUNCH)
    await bot.tell(ana, "/retry")
    await bot.later(hours=1)
    assert await totals(bot) == {"EUR": 23.5}


async def test_an_amount_that_only_the_bank_gives_waits_for_a_tap(bot, ana):
    bot.provider.responders["memory"] = lunches
    await forward_payment(bot, ana)
    bot.call("log_event", **LUNCH)
    await bot.tell(ana, "Add this to my spending")
    question = ana.received[-1]
    assert "Lunch at Trattoria Roma (23.5 €)" in question.text
    assert await totals(bot) == {}
    await bot.press(ana, question)
    await bot.later(hours=1)
    assert await totals(bot) == {"EUR": 23.5}


async def test_an_edit_of_yesterdays_message_changes_its_amount_and_not_its_day(bot, ana):
    bot.provider.responders["memory"] = rides
    sent = ana.say("Taxi 14 euros")
    await bot.idle()
    await bot.later(days=1)
    ana.edit(sent, "Taxi 40 euros")
    await bot.idle()
    assert "2024-05-08: 1 event, total 40 EUR" in await result(bot, ana, "tally", by="day")


async def test_waiting_messages_are_read_while_the_chat_model_chooses_its_tool(bot, ana):
    await bot.tell(ana, "Taxi 12 euros")
    bot.provider.responders["memory"] = rides
    await bot.tell(ana, "Сколько я потратила на такси?")  # the chat model calls no tool
    assert await totals(bot) == {"EUR": 12}


async def test_other_questions_cost_no_early_consolidation(bot, ana):
    bot.provider.responders["memory"] = rides
    await bot.tell(ana, "Taxi 12 euros")
    await bot.tell(ana, "What is the capital of Peru?")
    assert await totals(bot) == {}


async def test_an_unclear_correction_is_asked_again(bot, ana):
    bot.provider.responders["memory"] = rides
    await bot.tell(ana, "Taxi 12 euros")
    page = await ana.ask("/memory")
    for label in ("📅 Spending and events", "May 2024 (1)", "1", "Correct"):
        await bot.press(ana, page, label)
    await bot.tell(ana, "40 or 41")
    await bot.tell(ana, "41")
    assert await totals(bot) == {"EUR": 41}


async def test_a_person_sets_how_their_numbers_and_weeks_go(bot, ana):
    assert "1,234.5; 5/8/24" in (await ana.ask("/settings region United States")).text
    await bot.tell(ana, "Hello")
    assert "Weeks start on Sunday." in bot.chats[-1].last
