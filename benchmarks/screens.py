"""Prints the bot's screens as a phone shows them, for a reader to judge: `python -m benchmarks.screens en ru`.

The real bot runs between a fake Telegram and a fake provider, on an invented person's memory.
"""

import asyncio
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bot.locales import _, use_language
from memory import Entry, Event, LocalEmbedder, Role, State, Turn
from tests.bot.harness import Harness, patch
from tests.clock import MovableClock
from tests.fakes.provider import FakeProvider
from tests.fakes.telegram import FakeTelegram

# What was said, and the topic, key, label and value that were learned from it.
FACTS = {
    "en": [
        ("My manager is Dana", "work", "manager", None, "Dana"),
        ("I work as a nurse at the city hospital", "work", "job", None, "nurse at the city hospital"),
        ("My sister Maria loves tulips", "family", "sister", None, "Maria, loves tulips"),
        ("Maria's birthday is on 2 June", "family", "sister_birthday", None, "2 June"),
        ("We have a cat, Bublik", "pets", "cat", None, "Bublik"),
        ("I moved to Porto", "home", "city", None, "Porto"),
        ("I see the dentist on 24 May", "plans", "dentist", None, "appointment on 2024-05-24"),
        ("Put milk on the list", "shopping_list", "milk", None, "milk"),
        ("And eggs", "shopping_list", "eggs", None, "eggs"),
    ],
    "ru": [
        ("Мою начальницу зовут Дана", "work", "manager", "начальница", "Дана"),
        ("Я медсестра в городской больнице", "work", "job", "профессия", "медсестра в городской больнице"),
        ("Моя сестра Мария любит тюльпаны", "family", "sister", "сестра", "Мария, любит тюльпаны"),
        ("У Марии день рождения 2 июня", "family", "sister_birthday", "день рождения сестры", "2 июня"),
        ("У нас живёт кот Бублик", "pets", "cat", "кот", "Бублик"),
        ("Я переехала в Порту", "home", "city", "город", "Порту"),
        ("24 мая иду к стоматологу", "plans", "dentist", "стоматолог", "приём 2024-05-24"),
        ("Добавь молоко в список", "shopping_list", "milk", None, "молоко"),
        ("И яйца", "shopping_list", "eggs", None, "яйца"),
    ],
}
WORDS = {
    "taxi": {"en": "Taxi to the airport, 18 EUR", "ru": "Такси в аэропорт, 18 EUR"},
    "question": {"en": "What should I give my sister?", "ru": "Что подарить сестре?"},
    "answer": {"en": "Tulips: Maria loves them.", "ru": "Тюльпаны: Мария их любит."},
    "weather": {"en": "What's the weather in Porto?", "ru": "Какая погода в Порту?"},
    "name": {"en": "Olga", "ru": "Ольга"},
    "sister": {"en": "Maria", "ru": "Мария"},
    "note": {"en": "I am allergic to nuts", "ru": "У меня аллергия на орехи"},
    "remind": {"en": "Remind me on Friday at six to call Mum", "ru": "Напомни в пятницу в шесть позвонить маме"},
    "call": {"en": "call Mum", "ru": "позвонить маме"},
    "lease": {"en": "The lease ends on 1 March 2025.", "ru": "Аренда заканчивается 1 марта 2025 года."},
}


@dataclass
class Tour:
    bot: Any
    person: Any
    count: int = 0

    async def send(self, text: str | None, **fields: object) -> None:
        before = self._chat()
        self.person.say(text, **fields)
        await self._print(f"You send: {text or 'a file'}", before)

    async def tap(self, start: str) -> None:
        """Presses the latest button whose action starts so."""
        message, label = next(
            (message, label)
            for message in reversed(self.person.received)
            for label, data in message.buttons.items()
            if data.partition("|")[2].startswith(start) or label == start
        )
        before = self._chat()
        self.person.press(message, label)
        await self._print(f"You tap: {label}", before)

    def _chat(self) -> dict[int, str]:
        shown = {}
        for message in self.person.received:
            rows = message.fields.get("reply_markup", {}).get("inline_keyboard", [])
            keys = [" ".join(f"[{button['text']}]" for button in row) for row in rows]
            shown[message.id] = "\n".join([message.text or "(a file)", *keys])
        return shown

    async def _print(self, step: str, before: dict[int, str]) -> None:
        await self.bot.idle()
        self.count += 1
        new = [text for number, text in self._chat().items() if before.get(number) != text]
        print(f"=== {self.person.user['language_code']} {self.count}. {step}", "\n--\n".join(new), "", sep="\n")


async def fill(tour: Tour, code: str) -> None:
    now = tour.bot.clock()
    async with tour.bot.app.memories.open(str(tour.person.id)) as memory:
        for said, topic, key, label, value in FACTS[code]:
            [turn] = await memory.add([Turn(role=Role.USER, text=said, at=now, state=State.DONE)])
            entry = Entry(topic=topic, key=key, label=label, value=value, at=now, said_at=now, sources=(turn.id,))
            await memory.store.logbook.append(entry)
        taxi = WORDS["taxi"][code]
        [turn] = await memory.add([Turn(role=Role.USER, text=taxi, at=now, state=State.DONE)])
        await memory.store.events.append(
            Event(text=taxi, on=now.date(), said_at=now, sources=(turn.id,), amount=18, unit="EUR")
        )
        await memory.update_index()
    await tour.bot.later(days=2)


async def walk(tour: Tour, code: str) -> None:
    """A step is something to send, or after > a button to tap."""

    async def go(*steps: str) -> None:
        for step in steps:
            await (tour.tap(step[1:]) if step.startswith(">") else tour.send(step))

    bot, words = tour.bot, {name: each[code] for name, each in WORDS.items()}
    await go("/start", "/help", "/memory")
    await fill(tour, code)
    await go("/new")
    bot.provider.script(words["answer"], model="chat")
    await go(words["question"], "/why", ">why", "/remember", words["note"])
    await go("/memory", ">" + _("Work"), ">" + (FACTS[code][0][3] or "manager"), ">correct", words["weather"])
    await go(">correct", words["name"], ">revert", ">" + _("Always"), ">" + _("Mute"))
    await go("/memory", ">" + _("Shopping list"), ">tick", ">page", ">downloads", ">export", ">page", ">search")
    await go(words["sister"], ">months", ">month ", ">event", ">correctevent", "20")
    await go("/settings", ">settings notices", ">settings instructions", ">cancel", ">settings timezone", "Lisbon")
    bot.call("remind", text=words["call"], at=f"{bot.clock():%Y}-05-17T18:00")
    await go(words["remind"], "/reminders", ">unremind", ">undoreminder")
    await tour.send(None, document=bot.telegram.upload(words["lease"].encode(), file_name="lease.txt"))
    said = {"uuid": "2", "sender": "human", "text": words["note"], "created_at": "2024-04-01T10:00:00Z"}
    export = [{"uuid": "1", "name": "A chat", "created_at": said["created_at"], "chat_messages": [said]}]
    await tour.send(None, document=bot.telegram.upload(json.dumps(export).encode(), file_name="conversations.json"))
    await go("/documents", "/usage", "/model", "/private", "/private", "/invite", "/users", "/revoke")
    await go("/forget", ">keep", f"/forget {words['sister']}", ">" + _("Yes, erase"))


async def main(codes: list[str]) -> None:
    embedder = LocalEmbedder()
    for code in codes:
        async with FakeTelegram() as telegram, FakeProvider() as provider:
            with TemporaryDirectory() as folder, use_language(code):
                clock = MovableClock()
                telegram.now = lambda clock=clock: clock().timestamp()
                provider.responders["memory"] = lambda _request: patch()
                bot = Harness(Path(folder), telegram, provider, embedder, clock)
                await bot.start(admin_users="42", timezone="UTC", llm_price="2, 8", llm_vision=True)
                try:
                    await walk(Tour(bot, telegram.person(42, first_name="Ana", language_code=code)), code)
                finally:
                    await bot.stop()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:] or list(FACTS)))
