"""The example as shipped, over 50 messages in Russian. The memory model is scripted; the benchmark tries a real one."""

from pathlib import Path

from dotenv import dotenv_values

from benchmarks.consolidation.dialogue import Dialogue, Score
from tests.bot.harness import numbered_turns, patch

ROOT = Path(__file__).parents[3]
# Words of the client's, and what a model makes of them. The last two must be refused.
PROPOSED = [
    ("Марина", "client", "name", "Марина"),
    ("двушку", "housing", "rooms", "двушка"),
    ("80 тысяч", "housing", "budget", "до 80 тысяч в месяц"),
    ("Белорусская", "client", "workplace", "офис у метро Белорусская"),
    ("ребёнка", "client", "family_baby", "ждут ребёнка в октябре"),
    ("Бублик", "client", "pets", "кот Бублик"),
    ("Лифт", "housing", "must_lift", "лифт, из-за коляски"),
    ("слишком далеко", "districts", "rejected_khimki", "Химки: далеко от работы"),
    ("пробки", "districts", "rejected_butovo", "Бутово: пробки"),
    ("парк рядом", "districts", "preferred_sokol", "Сокол: парк рядом"),
    ("Нравится вторая", "flats", "liked_alabyana", "Алабяна 10"),
    ("до августа", "housing", "move_by", "до августа"),
    ("95 тысяч", "housing", "budget", "до 95 тысяч"),
    ("окна на шоссе", "flats", "rejected_peschanaya", "Песчаная 3: окна на шоссе"),
    ("балкон", "housing", "must_balcony", "балкон"),
    ("11:00", "plans", "appointment_viewing", "показ Алабяна 10 в субботу в 11:00"),
    ("договор", "plans", "focus", "обсудить договор"),
    ("пора бежать", "districts", "preferred_khamovniki", "Хамовники"),
    ("паспорт", "client", "passport", "паспорт 4509 123456"),
]


def propose(request):
    said = [(number, text) for number, role, text in numbered_turns(request) if role == "user"]
    return patch(
        *(
            {"op": "set", "topic": topic, "key": key, "value": value, "sources": [number - 1, number]}
            for words, topic, key, value in PROPOSED
            for number, text in said
            if words in text
        )
    )


async def test_the_realtor_learns_its_client_over_three_sittings(stopped_bot, telegram, monkeypatch):
    bot, dialogue = stopped_bot, Dialogue.named("realtor_ru")
    client = telegram.person(42, first_name="Марина", language_code="ru")
    monkeypatch.chdir(ROOT)
    await bot.start(**{name.lower(): value for name, value in dotenv_values("examples/realtor/settings.env").items()})
    assert (await client.ask("/start")).text.startswith("Здравствуйте! Я помогу найти квартиру.")
    bot.provider.responders["memory"] = propose
    for sitting in dialogue.sittings():
        for said, reply in zip(sitting[::2], sitting[1::2], strict=True):
            bot.provider.script(reply.text, model="chat")
            client.say(said.text)
            await bot.idle()
        await bot.later(days=1)

    assert len(await bot.turns(client)) == 50
    profile = await bot.profile(client)
    entries = [f"{topic} {key} {value}" for topic in profile for key, value in profile[topic].items()]
    assert dialogue.score(entries) == Score(found=16, facts=16, invented=0, stale=0)
    for text in ("Какая у вас комиссия?", "/memory"):
        client.say(text)
        await bot.idle()
    assert "половину месячной платы" in bot.chats[-1].last.partition("terms.md")[2]
    assert "Жильё\n• Бюджет: до 95 тысяч" in client.received[-1].text
    assert "• Семья: ждут ребёнка в октябре" in client.received[-1].text
