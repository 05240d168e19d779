import csv
import io

from tests.bot.harness import numbered_turns, patch
from tests.fakes.answers import error
from tests.process import mnemogram, settings_for


def rides(request):
    """A memory model that makes an event of each "Taxi N euros"."""
    said = [(n, int(text.split()[1])) for n, role, text in numbered_turns(request) if text.startswith("Taxi ")]
    fields = {"tags": ["expense", "taxi"], "unit": "EUR"}
    return patch(events=[{"sources": [n], "text": f"Taxi for {fare} EUR", "amount": fare} | fields for n, fare in said])


async def result(bot, ana, tool, said="How much on taxis?", **arguments):
    bot.call(tool, **arguments)
    await bot.tell(ana, said)
    return bot.chats[-1].last


async def test_a_tally_includes_what_was_said_a_minute_ago(bot, ana):
    bot.provider.responders["memory"] = rides
    for _ in range(2):
        await bot.tell(ana, "Taxi 12 euros")
        await bot.later(days=1)
    await bot.tell(ana, "Taxi 12 euros")
    tally = await result(bot, ana, "tally", tags="taxi", **{"from": "2024-05-01"})
    assert tally.startswith("3 events, total 36 EUR. Covers events tagged taxi, from 2024-05-01.")
    assert "(said 3 times, 2024-05-08, 2024-05-09, 2024-05-10)" in await result(bot, ana, "search_memory", query="taxi")


async def test_when_the_memory_model_is_down_nobody_is_misled(bot, ana):
    bot.provider.responders["memory"] = lambda request: error(500, None, "Down")
    await bot.tell(ana, "Taxi 12 euros")
    assert "could not read your latest messages" in (await ana.ask("/memory")).text
    tally = await result(bot, ana, "tally", tags=["taxi"])
    assert "Not counted yet" in tally
    assert "user: Taxi 12 euros" in tally


async def test_events_are_browsed_corrected_exported_and_erased(bot, ana):
    bot.provider.responders["memory"] = rides
    await bot.tell(ana, "Taxi 12 euros")
    page = await ana.ask("/memory")
    for label in ("📅 Spending and events", "May 2024 (1)", "1", "Correct"):
        await bot.press(ana, page, label)
    assert "You: Taxi 12 euros" in page.text
    await ana.reply()
    page = await ana.ask("15")
    assert "8 May 2024\nTaxi for 15 EUR" in page.text
    table = list(csv.reader(io.StringIO((await ana.ask("/export csv")).content.decode("utf-8-sig"))))
    assert table[1] == ["2024-05-08", "Taxi for 15 EUR", "15.0", "EUR", "expense, taxi", ""]
    await bot.press(ana, page, "Erase")
    question = await ana.reply()
    assert "1 expense or past event" in question.text
    await bot.press(ana, question)
    assert not any(b"Taxi" in file.read_bytes() for file in bot.data.rglob("*") if file.is_file())
    assert "📅 Spending and events" not in (await ana.ask("/memory")).buttons


async def test_a_list_is_kept_at_once_read_whole_and_ticked_off(bot, ana):
    for item in ("milk", "doormat", "eggs"):
        await result(bot, ana, "set_entry", f"Put {item} on the list", topic="shopping_list", key=item, value=item)
    await result(bot, ana, "retract_entry", "Got the milk", topic="shopping_list", key="milk")
    assert "Ticked off: milk" in (await ana.reply()).text
    whole = await result(bot, ana, "read_topic", "What is left?", topic="shopping_list")
    assert whole == "The whole list has 2 items.\n- doormat: doormat\n- eggs: eggs"
    page = await ana.ask("/memory")
    await bot.press(ana, page, "Shopping list")
    await bot.press(ana, page, "☐ eggs")
    assert page.text == "✅ Ticked off: eggs\n\nShopping list\n• doormat\n\nTap an item to tick it off."
    await bot.press(ana, page, "Undo")
    assert await bot.profile(ana) == {"shopping_list": {"doormat": "doormat", "eggs": "eggs"}}


async def test_memory_catches_up_first_and_shows_labels(bot, ana):
    await bot.tell(ana, "У меня аллергия на орехи")
    labels = {"label": "аллергия", "topic_label": "Здоровье"}
    bot.provider.script(patch(await bot.change(ana, "health", "nut_allergy", "на орехи", **labels)), model="memory")
    assert "Здоровье\n• аллергия: на орехи" in (await ana.ask("/memory")).text


async def test_a_past_plan_is_history_and_a_fact_shows_its_age(bot, ana):
    await bot.learn(ana, "I have an interview on 24 May", "plans", "interview", "interview on 2024-05-24")
    await bot.learn(ana, "I am a nurse", "work", "job", "nurse")
    await bot.later(days=35)
    await bot.tell(ana, "Hello")
    assert '<profile>\n{"work": {"job": "nurse (2024-05-08)"}}' in bot.chats[-1].system
    assert "In the past\n• interview" in (await ana.ask("/memory")).text


async def test_a_cancelled_trip_offers_to_cancel_a_reminder_that_was_asked_for_apart(stopped_bot, ana):
    bot = stopped_bot
    await bot.start(timezone="UTC")
    await bot.learn(ana, "I fly to Tokyo in June", "travel", "flight", "flight to Tokyo in June")
    for text in ("Check in for Tokyo", "Water the plants"):
        await result(bot, ana, "remind", "Remind me", text=text, at="2024-06-01T10:00")
    await bot.learn(ana, "The flight to Tokyo is cancelled", "travel", "flight", None)
    [offer] = (message for message in ana.received if "Cancel the reminder" in message.buttons)
    assert "Check in for Tokyo" in offer.text


async def test_consolidate_draws_events_from_earlier_turns_after_showing_the_cost(bot, ana, telegram, provider):
    await bot.tell(ana, "Taxi 12 euros")
    await bot.later(hours=1)
    async with bot.app.memories.open("42") as memory:
        await memory.store.turns.update([turn.id for turn in await bot.turns(ana)], before_events=True)
    provider.responders["memory"] = rides
    settings = settings_for(telegram, provider, **bot.where)
    done = await mnemogram("consolidate", "--user", "42", "--yes", cwd=bot.data.parent, **settings)
    assert "Drawing events from earlier conversations: 2 turns will take about 1 calls" in done.err
    table = await mnemogram("export", "--user", "42", "--format", "csv", cwd=bot.data.parent, **settings)
    assert "Taxi for 12 EUR" in table.out


async def test_the_table_for_excel_follows_the_persons_locale(bot, ana):
    bot.provider.responders["memory"] = rides
    await bot.tell(ana, "Taxi 12 euros", "/memory")
    async with bot.app.memories.open("42") as memory:
        await memory.state.prefer(language="pl")
    assert '"Taxi for 12 EUR";"12,0";"EUR"' in (await ana.ask("/export csv")).content.decode()
