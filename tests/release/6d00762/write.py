"""Wrote the files beside it. It runs on the code of commit 6d00762, not on today's:

git archive --prefix=released/ 6d00762 | tar -x -C /tmp
cd /tmp/released && PYTHONPATH=. python "$OLDPWD/tests/release/6d00762/write.py"

Ana (42) uses every feature. Boris (43) has had his memory restored, and has erased something before and after that.
Carl (44) is revoked. Dora (45) has erased everything, and is in private mode. Olga (1) is the admin.
`earlier-backup.zip` was made before all erasures and the revocation; `backup.zip` and `data.zip` at the end.
"""

import asyncio
import json
import shutil
import tempfile
from datetime import date
from io import BytesIO
from pathlib import Path

from openpyxl import Workbook

from bot import service
from memory import LocalEmbedder
from tests import samples
from tests.bot.harness import Harness, patch
from tests.clock import MovableClock
from tests.fakes.answers import STALL, Reply
from tests.fakes.provider import FakeProvider
from tests.fakes.telegram import FakeTelegram
from tests.process import mnemogram

HERE = Path(__file__).parent
FAMILY = {"id": -7, "type": "group", "title": "Family"}
EXPORTS = {"42": "ana", "43": "boris", "44": "carl", "45": "dora", "-7": "group"}
STATEMENT = """Date,Payee,Amount,Currency
2024-04-02,Pingo Doce,-42.10,EUR
2024-04-15,Salary,"2,100.00",EUR
2024-04-20,Pingo Doce,-17.90,EUR
2024-04-28,Metro; monthly pass,-40,EUR
"""
PASTE = "\n".join(f"Clause {n}: the tenant of flat {n + 100} waters the courtyard in week {n}." for n in range(1, 41))


async def read_all(*people):
    for person in people:
        while person.unread:
            await person.reply()


async def send(bot, person, text=None, **fields):
    message = person.say(text, **fields)
    await bot.idle()
    await read_all(person)
    return message


async def confirm(bot, person, command):
    await read_all(person)
    await bot.press(person, await person.ask(command))
    await read_all(person)


async def tell_facts(bot, ana):
    await bot.learn(ana, "My cat is called Bublik", "pets", "cat", "Bublik")
    await bot.learn(ana, "I am vegetarian", "food", "diet", "vegetarian", triggers=["choosing a main course"])
    await bot.learn(ana, "My rent is 900 euros", "housing", "rent", "900 euros")
    await bot.learn(ana, "My rent is 950 euros now", "housing", "rent", "950 euros")
    await bot.learn(ana, "I own a red scooter", "transport", "scooter", "red scooter")
    await bot.learn(ana, "I sold the scooter", "transport", "scooter", None)
    await bot.learn(ana, "My friend Anna Weber is a nurse in Kiel", "friends", "anna_weber_job", "a nurse in Kiel")
    await bot.learn(ana, "Anna Weber's birthday is on 3 November", "friends", "anna_weber_birthday", "3 November")
    await bot.learn(ana, "My brother Tiago plays the oboe", "family", "brother", "Tiago, who plays the oboe")
    await bot.tell(ana, "/remember I am allergic to nuts")
    for topic, item in (("shopping_list", "milk"), ("shopping_list", "saffron"), ("todo_list", "renew the passport")):
        bot.call("set_entry", topic=topic, key=item, value=item)
        await send(bot, ana, f"Put {item} on the list")
    bot.call("retract_entry", topic="shopping_list", key="milk")
    await send(bot, ana, "Got the milk")
    await bot.later(hours=1)
    await bot.learn(ana, "I have narcolepsy", "health", "condition", "narcolepsy")
    page = await bot.press(ana, await bot.press(ana, await ana.ask("/memory"), "Health"), "condition")
    await bot.press(ana, page, "Mute")


async def tell_events(bot, ana):
    told = [
        ("Taxi 12 €", 12, "€", ["expense", "taxi"]),
        ("Taxi to the station, 18 euros", 18, "euros", ["expense", "taxi"]),
        ("Taxi home, 7.50 EUR", 7.5, "EUR", ["expense", "taxi"]),
        ("Museum ticket, 20 dollars", 20, "dollars", ["expense", "museum"]),
        ("I weigh 71.4 kg today", 71.4, "kg", ["health", "weight"]),
        ("Weighed 70.8 kg this morning", 70.8, "kg", ["health", "weight"]),
        ("Ran 5 km by the river", 5, "km", ["sport", "running"]),
        ("Saw a kingfisher in the park", None, None, ["birds"]),
    ]
    events = []
    for text, amount, unit, tags in told:
        await send(bot, ana, text)
        [source] = [turn.id for turn in await bot.turns(ana) if turn.text == text]
        events.append({"sources": [source], "text": text, "amount": amount, "unit": unit, "tags": tags})
    bot.provider.script(patch(events=events), model="memory")
    await bot.later(hours=1)


def workbook():
    book, saved = Workbook(), BytesIO()
    book.active.title = "Flats"
    book.active.append(["Flat", "Rooms", "Rent", "Free from"])
    for row in (["Alfama", 2, 950, date(2024, 6, 1)], ["Belem", 3, 1200.5, date(2024, 7, 15)], ["Graca", 1, None]):
        book.active.append(row)
    visits = book.create_sheet("Visits")
    for row in (["Flat", "Minutes"], ["Alfama", 30], ["Belem", 45]):
        visits.append(row)
    book.save(saved)
    return saved.getvalue()


async def send_files(bot, ana):
    def photo(colour):
        return [bot.telegram.upload(samples.jpeg(colour), width=640, height=480)]

    lease = "Договор аренды квартиры на улице Занзибарской, до конца года.".encode()
    for name, content in (("statement.csv", STATEMENT.encode()), ("flats.xlsx", workbook()), ("lease.txt", lease)):
        await send(bot, ana, document=bot.telegram.upload(content, file_name=name))
    bot.provider.script("A receipt from a bakery.", "Noted.", model="chat")
    await send(bot, ana, photo=photo("white"), caption="Breakfast")
    bot.provider.script("A flat with a green kitchen.", "Lovely.", model="chat")
    ana.say(photo=photo("green"), media_group_id="7", caption="The one on Rua Nova")
    await send(bot, ana, photo=photo("blue"), media_group_id="7")
    await send(bot, ana, PASTE)
    ana.forward("The plumber comes on Tuesday", "Landlord")
    await bot.idle()


async def edit_and_quote(bot, ana):
    earlier = await send(bot, ana, "The dentist was 14")
    latest = await send(bot, ana, "The concert is on Fryday")
    for message, text in (
        (latest, "The concert is on Friday"),
        (latest, "The concert is on Saturday"),
        (earlier, "The dentist was 40"),
    ):
        bot.clock.advance(seconds=5)
        ana.edit(message, text)
        await bot.idle()
    await send(bot, ana, "Is that a lot?", reply_to=earlier)
    await send(bot, ana, "/retry")
    bot.call("archive", text="Speech for Mum: you taught me to swim, and to keep going.")
    await send(bot, ana, "Draft a speech for Mum, and keep it")
    await bot.later(hours=1)


async def set_reminders(bot, ana):
    bot.call("remind", text="call the notary", at="2024-05-20T09:00")
    await send(bot, ana, "Remind me to call the notary on the 20th at nine")
    bot.call("remind", text="water the tulips", at="2024-05-17T18:00", repeat="FREQ=WEEKLY;UNTIL=20240601T000000")
    await send(bot, ana, "Remind me to water the tulips on Fridays at six, until June")
    bot.call("remind", text="Tell me my shopping list", at="2024-05-13T08:00", repeat="weekly", compose=True)
    await send(bot, ana, "Send me my shopping list every Monday morning")
    await bot.later(hours=1)


async def talk_in_the_group(bot, ana, boris, dora):
    for person, drink in ((ana, "rooibos"), (boris, "espresso"), (dora, "kombucha")):
        person.say(f"@mnemo_bot my drink is {drink}", chat=FAMILY)
        await bot.idle()
        bot.provider.script(patch(await bot.change(-7, "food", "drink", drink)), model="memory")
        await bot.later(hours=1)


async def erase_and_restore(bot, command, ana, boris, dora):
    """Boris's ids are given out twice: to the accordion, which a restore drops, and then to the chess club."""
    await confirm(bot, ana, "/forget lupus")
    await confirm(bot, dora, "/forget all")
    await confirm(bot, boris, "/forget Zinaida")
    await send(bot, boris, "I bought an accordion")
    await bot.stop()
    await command("restore", HERE / "earlier-backup.zip", "--user", "43", "--yes")
    await bot.start()
    for kind in ("consolidate", "damage", "private"):  # the command went by the real clock
        await bot.app.jobs.schedule("43", kind, bot.clock())
    await bot.tell(boris, "I joined the chess club", "I owe money to Rasputin")
    await confirm(bot, boris, "/forget Rasputin")
    await bot.later(hours=1)


async def leave_work_undone(bot, boris):
    """One answer is under way, and one has not begun."""
    bot.provider.script(Reply(STALL), model="chat")
    asked = len(bot.chats)
    boris.say("Где я живу?")
    await bot.until(lambda: len(bot.chats) > asked)
    boris.say("И во что я играю?")
    await bot.until(lambda: not bot.telegram.unconfirmed)
    service.DRAIN_SECONDS = 0
    await bot.stop()


async def main(folder):
    async def command(*arguments):
        result = await mnemogram(*arguments, cwd=folder)
        assert result.status == 0, result.err
        return result.out

    for old in HERE.glob("*.zip"):
        old.unlink()
    async with FakeTelegram() as telegram, FakeProvider() as provider:
        provider.responders["memory"] = lambda request: patch()
        clock = MovableClock()
        telegram.now = lambda: clock().timestamp()
        olga = telegram.person(1, first_name="Olga")
        ana = telegram.person(42, username="ana", first_name="Ana")
        boris = telegram.person(43, username="boris", first_name="Boris")
        carl = telegram.person(44, first_name="Carl")
        dora = telegram.person(45, first_name="Dora")
        bot = Harness(folder, telegram, provider, LocalEmbedder(), clock)
        await bot.start(timezone="Europe/Lisbon", admin_users="1", llm_vision=True)

        await bot.tell(boris, "/settings timezone Europe/Moscow")
        await bot.learn(boris, "Я живу в Казани", "home", "city", "Казань")
        await bot.learn(boris, "My ex is called Zinaida", "family", "ex", "Zinaida")
        await bot.learn(carl, "I keep bees", "hobbies", "bees", "keeps bees")
        await bot.learn(dora, "I collect stamps", "hobbies", "stamps", "collects stamps")
        await bot.learn(ana, "My aunt has lupus", "family", "aunt", "has lupus")
        for part in (tell_facts, tell_events, send_files, edit_and_quote, set_reminders):
            await part(bot, ana)
        await talk_in_the_group(bot, ana, boris, dora)
        tokens = {user: (await command("token", "--user", user)).strip() for user in ("42", "44")}
        await command("backup", HERE / "earlier-backup.zip")

        await erase_and_restore(bot, command, ana, boris, dora)
        await bot.tell(olga, "/revoke 44")
        await bot.tell(dora, "/private", "I am thinking of moving to Reykjavik")
        await leave_work_undone(bot, boris)
    print("Stopped at", clock(), "after update", telegram.next_update_id)
    (HERE / "mcp-tokens.json").write_text(json.dumps(tokens) + "\n")
    for user, name in EXPORTS.items():
        await command("export", f"--user={user}", "--output", HERE / f"{name}.json")
    await command("backup", HERE / "backup.zip")
    shutil.make_archive(HERE / "data", "zip", folder / "data")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
