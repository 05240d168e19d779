import json

import pytest

from tests.bot.harness import numbered_turns, patch
from tests.fakes.answers import STALL, Reply
from tests.process import traces_of


async def test_forget_asks_and_then_leaves_nothing_on_the_disk_or_in_the_log(bot, ana, boris, caplog):
    await bot.learn(ana, "My cat is called Bublik", "pets", "cat", "Bublik")
    await bot.tell(ana, "/remember Zanzibar", "/settings instructions Quokka")
    await bot.tell(boris, "My dog is called Rex")
    question = await ana.ask("/forget")
    assert "/forget my address" in question.text
    await bot.press(ana, question, 1)
    assert traces_of("Bublik", bot.data)
    erased = await bot.press(ana, await ana.ask("/forget all"))
    assert erased.text.startswith("Erased")
    for word in ("Bublik", "Zanzibar", "Quokka"):
        assert not traces_of(word, bot.data)
        assert word not in caplog.text
    await bot.tell(ana, "What is my cat called?")
    assert "Bublik" not in bot.chats[-1].text
    assert await bot.texts(boris) == ["My dog is called Rex", "OK."]


async def test_an_erasure_ends_the_running_answer_but_an_expired_one_does_nothing(bot, ana, telegram):
    await bot.tell(ana, "My cat is called Bublik")
    old = await ana.ask("/forget")
    await bot.later(hours=2)
    await bot.press(ana, old)
    assert "out of date" in (await ana.reply()).text
    question = await ana.ask("/forget")
    bot.provider.script(Reply("Bublik is", STALL), model="chat")
    ana.say("Tell me about him")
    await telegram.until(lambda: ana.drafts)
    await bot.press(ana, question)
    assert not ana.unread
    assert not traces_of("Bublik", bot.data)


async def test_forgetting_one_thing_reaches_replies_summaries_and_search_and_it_does_not_come_back(bot, ana):
    await bot.learn(ana, "I work as a nurse", "work", "job", "nurse")
    await bot.tell(ana, "My cat is called Bublik")
    cat = await bot.change(ana, "pets", "cat", "Bublik")
    bot.provider.script(patch(cat, summary="A nurse who lives with Bublik."), model="memory")
    await bot.later(hours=1)
    bot.provider.script("Perhaps a toy for Bublik.", model="chat")
    await bot.tell(ana, "What shall I buy today?")
    question = await ana.ask("/forget cat")
    assert "Perhaps a toy for Bublik." in question.text
    asked = len(bot.provider.requests)
    bot.provider.responders["memory"] = lambda request: patch(cat, summary="A nurse.")
    await bot.press(ana, question)
    assert not traces_of("Bublik", bot.data)
    assert "Bublik" not in question.text, "nor is it left in the chat's last message"
    await bot.later(hours=1)
    await bot.tell(ana, "Who lives with me?")
    assert "A nurse." in bot.chats[-1].system, "the summary was rebuilt"
    assert len(bot.provider.requests) - asked <= 5
    assert not any("Bublik" in request.text for request in bot.provider.requests[asked:])
    assert await bot.profile(ana) == {"work": {"job": "nurse"}}
    assert (await bot.texts(ana))[:3] == ["I work as a nurse", "OK.", "What shall I buy today?"]
    assert "found nothing" in (await ana.ask("/forget cat")).text


async def test_forget_that_in_plain_words_only_asks(bot, ana):
    await bot.tell(ana, "My cat is called Bublik")
    bot.call("forget", words="Bublik")
    question = await ana.ask("Forget that")
    assert traces_of("Bublik", bot.data)
    await bot.press(ana, question)
    assert not traces_of("Bublik", bot.data)


EX = [
    "My ex Daniel rang",
    "He was drunk",
    "Daniel wants the sofa",
    "He never paid",
    "He kept a key",
    "He lied",
    "He left",
]


def marking(request):
    return json.dumps({"about": [number for number, _, text in numbered_turns(request) if text in EX]})


async def test_forgetting_a_person_from_talk_pages_through_all_of_it_and_any_item_can_be_kept(bot, ana):
    await bot.tell(ana, *EX[:2], "My brother lands on Friday", "He hates mushrooms")
    await bot.later(days=1)
    await bot.tell(ana, *EX[2:])
    bot.provider.responders["memory"] = marking
    bot.call("forget", words="my former boyfriend")
    question = await ana.ask("Forget everything about that man")
    assert question.text.startswith(
        "I would erase: 15 messages.\n\n8 May 2024\n1. You: My ex Daniel rang\n2. My reply: OK."
    )
    assert "\n\n9 May 2024\n5. You: Daniel wants the sofa" in question.text
    await bot.press(ana, question, "2/2 ›")
    await bot.press(ana, question, "Keep 13")
    assert "14 messages. 1 item stays.\n\n9 May 2024\n13. ✅ Stays · You: He left" in question.text
    await bot.press(ana, question)
    assert question.text.startswith("Erased: 14 messages.\n\nWhat I cannot erase:")
    assert not question.buttons
    assert await bot.texts(ana) == ["My brother lands on Friday", "OK.", "He hates mushrooms", "OK.", "He left"]
    assert not traces_of("Daniel", bot.data)


async def test_with_no_usable_model_it_goes_by_words_and_says_so(bot, ana, boris):
    await bot.tell(ana, *EX[:2])
    question = await ana.ask("/forget my ex")
    assert "only for these very words" in question.text
    boris.press(await boris.ask("Hello"), data=question.buttons["Keep 1"].replace("42|", "43|"))
    assert "out of date" in (await boris.reply()).text
    for label in ("Keep 1", "Keep 2", "Yes, erase"):
        await bot.press(ana, question, label)
    assert question.text == "Nothing was erased."
    assert "only for these very words" in (await bot.press(ana, await ana.ask("/forget my ex"))).text
    assert await bot.texts(ana) == ["He was drunk", "OK."]


@pytest.mark.parametrize("ending", ["/private", "/new"])
async def test_private_mode_is_a_blank_slate_that_is_not_learned_from_and_is_erased(bot, ana, ending):
    await bot.learn(ana, "My cat is called Bublik", "pets", "cat", "Bublik")
    await bot.tell(ana, "/private", "My secret is Zanzibar. What is my cat called?", "And?")
    assert "Bublik" not in bot.chats[-1].text
    assert "Zanzibar" in bot.chats[-1].text
    assert not bot.chats[-1].tools
    await bot.later(hours=1)
    assert not any("Zanzibar" in request.text for request in bot.provider.requests_to("memory"))
    await bot.tell(ana, ending)
    assert not traces_of("Zanzibar", bot.data)
    await bot.tell(ana, "Hello")
    assert ("Bublik" in bot.chats[-1].text) == (ending == "/private")


async def test_a_restart_erases_private_turns_and_the_mode_stays_on(bot, ana):
    await bot.tell(ana, "/private", "My secret is Zanzibar")
    await bot.start()
    assert not traces_of("Zanzibar", bot.data)
    await bot.tell(ana, "Hello")
    assert [turn.state for turn in await bot.turns(ana)] == ["private"] * 2


async def test_retention_erases_old_turns_and_keeps_the_entries(bot, ana):
    await bot.learn(ana, "My cat is called Bublik, and I saw a quokka", "pets", "cat", "Bublik")
    await bot.later(days=20)
    await bot.tell(ana, "A newer message")
    await bot.start(retention_days=30)
    for _ in range(11):
        await bot.later(days=1)
    assert await bot.texts(ana) == ["A newer message", "OK."]
    assert await bot.profile(ana) == {"pets": {"cat": "Bublik"}}
    assert not traces_of("quokka", bot.data)
    assert "erased after 30 days" in (await ana.ask("/start")).text
