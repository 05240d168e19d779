"""Records as a person reads them."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from bot.chat.formatting import dated, event_text
from bot.locales import use_language
from memory import Entry, Event

NOW = datetime(2024, 5, 8, tzinfo=UTC)


@pytest.mark.parametrize(("text", "line"), [("Waga 71,1 kg", "Waga 71,1 kg"), ("Waga", "Waga (71,1 kg)")])
def test_an_amount_is_written_once_in_the_persons_language(text, line):
    with use_language("pl"):
        assert event_text(Event(text=text, on=NOW.date(), said_at=NOW, amount=Decimal("71.1"), unit="kg")) == line


async def test_a_dated_fact_says_whose_it_is(bot):
    entry = Entry(topic="family", key="likes", value="tea", subject="Kasia", at=NOW, said_at=NOW)
    async with bot.app.memories.open("42") as memory:
        assert "Kasia · likes" in dated(memory, entry, UTC)
