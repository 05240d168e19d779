"""Contacts, forwards and polls are read whole."""

from datetime import UTC, datetime

from bot.media import limits
from tests.fakes.calendars import ANDROID_CARD, IPHONE_CARD

CONTACT = {"first_name": "Anna", "last_name": "Weber", "phone_number": "+491510000001"}


async def pages(bot, person):
    await bot.idle()
    async with bot.app.memories.open(str(person.id)) as memory:
        return {page.name: {each.key: each.value for each in page.entries} for page in await memory.pages.all()}


def send_cards(bot, person):
    return person.say(document=bot.telegram.upload((ANDROID_CARD + IPHONE_CARD).encode(), file_name="contacts.vcf"))


async def test_each_card_of_a_file_gets_a_page(bot, ana):
    send_cards(bot, ana)
    found = await pages(bot, ana)
    assert {name: page["phone_work"] for name, page in found.items()} == {
        "Anna Weber": "+49 431 555020",
        "Zoë Müller": "+49 431 555010",
    }
    assert "/9j/" not in bot.chats[-1].text


async def test_a_card_sent_twice_is_stored_once(bot, ana):
    send_cards(bot, ana)
    once = await pages(bot, ana)
    send_cards(bot, ana)
    assert await pages(bot, ana) == once


async def test_a_shared_contact_brings_its_whole_card(bot, ana):
    ana.say(contact=CONTACT | {"vcard": IPHONE_CARD})
    page = (await pages(bot, ana))["Anna Weber"]
    assert {"+491510000001", "+49 431 555020", "anna@example.org", "14 May"} <= set(page.values())


async def test_a_contact_whose_card_was_cut_short_keeps_its_number(bot, ana):
    ana.say(contact=CONTACT | {"vcard": IPHONE_CARD[:90]})
    assert await pages(bot, ana) == {"Anna Weber": {"phone": "+491510000001"}}


async def test_a_cards_birthday_comes_up(bot, ana):
    ana.say(contact=CONTACT | {"vcard": IPHONE_CARD})
    await bot.later(hours=22)
    assert ana.received[-1].text == "🗓 Tue 14 May 2024 · Anna Weber: birthday"


async def test_forgetting_the_message_erases_its_cards(bot, ana):
    message = send_cards(bot, ana)
    await bot.idle()
    ana.say("/forget", reply_to=message)
    await bot.idle()
    await bot.press(ana, ana.received[-1])
    assert await pages(bot, ana) == {}


async def test_a_whole_address_book_becomes_a_document(bot, ana, monkeypatch):
    monkeypatch.setattr(limits, "CONTACT_PAGES", 1)
    send_cards(bot, ana)
    assert await pages(bot, ana) == {}
    assert "+49 431 555010" in bot.chats[-1].text


async def test_a_forward_has_its_own_date_for_both_models(bot, ana):
    written = int(datetime(2023, 2, 3, 12, tzinfo=UTC).timestamp())
    ana.say(
        "The fair opens tomorrow", forward_origin={"type": "hidden_user", "sender_user_name": "Bo", "date": written}
    )
    await bot.idle()
    assert "From Bo, written Friday 2023-02-03:" in bot.chats[-1].last
    ana.say("I went to that fair")
    await bot.later(hours=1)
    assert "(2023-02-03) Bo: <forwarded>The fair" in bot.provider.requests_to("memory")[0].last


async def test_a_poll_is_read_with_its_votes(bot, ana):
    options = [{"persistent_id": name, "text": name, "voter_count": votes} for name, votes in (("Fri", 1), ("Sat", 3))]
    flags = dict.fromkeys(["is_anonymous", "allows_multiple_answers", "allows_revoting", "members_only"], False)
    poll = {"id": "1", "question": "When?", "options": options, "total_voter_count": 4, "type": "regular"}
    ana.say(poll=poll | flags | {"is_closed": True})
    await bot.idle()
    assert "[poll: When? Options: Fri (votes: 1); Sat (votes: 3) | Voters: 4 | Closed: yes]" in bot.chats[-1].last


async def test_a_detail_that_the_owner_forbids_is_not_called_saved(stopped_bot, ana, tmp_path):
    (template := tmp_path / "template.toml").write_text('never = ["passport"]')
    await stopped_bot.start(profile_template=template)
    ana.say(contact=CONTACT | {"vcard": "BEGIN:VCARD\nVERSION:3.0\nFN:Anna Weber\nNOTE:passport C01\nEND:VCARD\n"})
    assert await pages(stopped_bot, ana) == {"Anna Weber": {"phone": "+491510000001"}}
    told = "\n".join(message.text for message in ana.received)
    assert "I left out some details" in told
    assert "passport" not in told
