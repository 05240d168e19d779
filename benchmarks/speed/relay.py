"""The floor: a bot with no memory but its last ten turns."""

import asyncio
import os
from collections import defaultdict, deque

import litellm
from aiogram import Bot, Dispatcher
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.types import Message

STREAMS = "UNSTREAMED" not in os.environ
SHOWS_FIRST_WORD = "SHOWS_FIRST_WORD" in os.environ  # as a draft

dispatcher = Dispatcher()
chats: dict[int, deque[dict[str, str]]] = defaultdict(lambda: deque(maxlen=10))


@dispatcher.message()
async def relay(message: Message, bot: Bot) -> None:
    turns = chats[message.chat.id]
    turns.append({"role": "user", "content": message.text or ""})
    endpoint = {"api_base": os.environ["LLM_API_BASE"], "api_key": os.environ["LLM_API_KEY"]}
    response = await litellm.acompletion(os.environ["LLM_MODEL"], list(turns), stream=STREAMS, **endpoint)
    if STREAMS:
        answer = ""
        async for chunk in response:
            text = chunk.choices[0].delta.content or ""
            if SHOWS_FIRST_WORD and text and not answer:
                await bot.send_message_draft(chat_id=message.chat.id, draft_id=1, text=text)
            answer += text
    else:
        answer = response.choices[0].message.content
    turns.append({"role": "assistant", "content": answer})
    await message.answer(answer)


def main() -> None:
    session = AiohttpSession(api=TelegramAPIServer.from_base(os.environ["TELEGRAM_API_URL"]))
    asyncio.run(dispatcher.start_polling(Bot(os.environ["TELEGRAM_BOT_TOKEN"], session)))
