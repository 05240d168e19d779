"""What a message costs: its tokens, how much of them a provider can cache, and the model calls that it waits for."""

import asyncio

import pytest

from memory import Role, State, Turn, count_tokens
from tests.bot.chat.test_attachments import photo
from tests.bot.features.test_events import rides
from tests.bot.features.test_figures import LUNCH, totals
from tests.bot.harness import size
from tests.fakes.answers import Reply, ToolCall
from tests.postgres import on_sqlite

pytestmark = on_sqlite

RECEIPT = "A receipt from Trattoria Roma for 23.50 EUR."


@pytest.mark.parametrize("text", ["hi", "Hi! I paid 12.50 euros for a taxi at 9:30 today."])
async def test_a_new_users_first_request_is_at_most_1350_tokens(bot, ana, text):
    await bot.tell(ana, text)
    assert size(bot.chats[0]) <= 1350


async def test_the_tools_and_the_system_message_do_not_depend_on_the_message(bot, ana):
    await bot.tell(ana, "Hello", "The taxi was 12 euros", "What is the capital of Peru?")
    first, *later = bot.chats
    assert [request.tools for request in later] == [first.tools] * 2
    assert [request.messages[0] for request in later] == [first.messages[0]] * 2


@pytest.mark.parametrize(
    ("text", "tool", "arguments"),
    [
        ("What did I say about Porto?", "search_memory", {"query": "Porto"}),
        ("Lunch, 23.50", "log_event", LUNCH),
        ("Put milk on the shopping list", "set_entry", {"topic": "shopping_list", "key": "milk", "value": "milk"}),
        ("Remind me to call Mum at 18:00", "remind", {"text": "Call Mum", "at": "2024-05-08T18:00"}),
    ],
)
async def test_an_everyday_job_takes_two_calls(bot, ana, text, tool, arguments):
    await bot.tell(ana, "I love Porto")
    bot.provider.requests.clear()
    bot.call(tool, **arguments)
    await bot.tell(ana, text)
    assert [request.model for request in bot.provider.requests] == ["chat", "chat"]
    assert not bot.chats[-1].last.startswith("Error")
    assert ana.received[-1].text == "OK."


async def test_a_total_over_unread_messages_takes_two_calls_in_a_row(bot, ana):
    await bot.tell(ana, "Taxi 12 euros")
    bot.provider.requests.clear()
    memory_was_asked = asyncio.Event()

    def learn(request):
        memory_was_asked.set()
        return rides(request)

    async def answer(request):
        await memory_was_asked.wait()  # it never would be, if it had to wait for this reply
        return "12 euros." if "total 12 EUR" in request.last else Reply(ToolCall("tally", {"tags": ["taxi"]}))

    bot.provider.responders |= {"memory": learn, "chat": answer}
    await bot.tell(ana, "How much have I spent on taxis?")
    assert sorted(request.model for request in bot.provider.requests) == ["chat", "chat", "memory"]
    assert ana.received[-1].text == "12 euros."


async def send_receipt(bot, ana, **caption):
    await bot.start(llm_vision=True)
    bot.provider.script(RECEIPT, Reply(ToolCall("log_event", LUNCH)), model="chat")
    ana.say(photo=photo(bot.telegram), **caption)
    await bot.idle()


async def test_a_receipts_photo_is_recorded_in_two_calls(stopped_bot, ana):
    await send_receipt(stopped_bot, ana, caption="Lunch, 23.50")
    assert len(stopped_bot.provider.requests) == 2
    assert await totals(stopped_bot) == {"EUR": 23.5}
    assert ana.received[-1].text == "Saved."


async def test_a_receipt_with_no_caption_takes_two_calls_and_a_tap(stopped_bot, ana):
    await send_receipt(stopped_bot, ana)
    await stopped_bot.press(ana, ana.received[-1])
    assert len(stopped_bot.provider.requests) == 2
    assert await totals(stopped_bot) == {"EUR": 23.5}


async def test_a_question_beside_a_receipt_is_still_answered(stopped_bot, ana):
    await send_receipt(stopped_bot, ana, caption="Lunch, 23.50. Is that a lot?")
    assert ana.received[-1].text == "OK."


async def test_the_model_is_told_to_record_a_receipt(stopped_bot, ana):
    await send_receipt(stopped_bot, ana)
    assert "call log_event" in stopped_bot.chats[-1].last


async def recalled_late_in_a_talk(bot, ana, text):
    """The tokens that go beside this message, in a memory with much to say on it."""
    async with bot.app.memories.open("42") as memory:
        notes = [f"On walk {n} through the harbour of Porto I counted {n + 7} boats at pier {n}." for n in range(40)]
        await memory.add([Turn(role=Role.USER, text=note, at=bot.clock(), state=State.IMPORTED) for note in notes])
        await memory.update_index()
    await bot.tell(ana, "/new", "Hello", "Fine", "Thanks", text)
    return count_tokens(bot.chats[-1].last)


async def test_a_remark_in_a_running_talk_gets_a_short_recalled_block(bot, ana):
    assert 100 < await recalled_late_in_a_talk(bot, ana, "Nice. I counted boats in the harbour of Porto.") < 600


async def test_a_plain_question_in_a_running_talk_gets_the_whole_budget(bot, ana):
    assert await recalled_late_in_a_talk(bot, ana, "How many boats did I count in the harbour of Porto?") > 600
