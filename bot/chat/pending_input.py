"""A question that a person's next message in the same topic answers, such as an entry's new value."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

from pydantic import BaseModel

from bot.chat.buttons import StaleError
from bot.chat.context import Chat
from bot.locales import _
from bot.screen import Button

CANCEL = "cancel"
OPEN_FOR = timedelta(minutes=10)


class NotAnAnswerError(Exception):
    """Raised by an `InputHandler`: the text is an ordinary message, and the model should answer it."""


class Question(BaseModel):
    at: datetime
    command: str = ""  # the answer is this command's arguments,
    handler: str = ""  # or it goes to the `InputHandler` of this name
    record: int = 0  # the id of what it is about
    any_text: bool = False  # even one that ends with a question mark is the answer
    asked_in: str = ""  # the origin of the message that led to it


async def ask(chat: Chat, text: str, handler: str, record: int = 0, *, any_text: bool = False) -> None:
    """Ask the person, and give their next message to the `InputHandler` of that name."""
    await _ask(chat, text, Question(at=chat.now, handler=handler, record=record, any_text=any_text))


async def ask_for_arguments(chat: Chat, text: str, command: str, *, any_text: bool = False) -> None:
    """Ask the person, and run the command with their next message as its arguments."""
    await _ask(chat, text, Question(at=chat.now, command=command, any_text=any_text))


async def _ask(chat: Chat, text: str, question: Question) -> None:
    question = question.model_copy(update={"asked_in": chat.incoming.origin})
    await chat.memory.state.set(_state_name(chat), question.model_dump_json())
    if chat.in_group:  # the bot would not hear a plain message
        text += f"\n{_('Answer with a reply to this message.')}"
    await chat.say(text, [Button(_("Cancel"), f"{CANCEL} {chat.incoming.person.id}")])


@asynccontextmanager
async def open_question(chat: Chat) -> AsyncIterator[Question | None]:
    """Yield the sender's open question, and close it afterwards: not before, so that a replay finds it still open."""
    stored = await chat.memory.state.get(_state_name(chat))
    question = Question.model_validate_json(stored) if stored else None
    yield question if question and chat.now - question.at < OPEN_FOR else None
    if stored and stored == await chat.memory.state.get(_state_name(chat)):  # unless it was asked again
        await chat.memory.state.delete(_state_name(chat))


async def cancel(chat: Chat, arguments: str) -> None:
    if arguments != str(chat.incoming.person.id):
        raise StaleError
    await chat.say(_("Nothing was changed."), in_place=True)


def _state_name(chat: Chat) -> str:
    return f"pending.question.{chat.incoming.person.id}.{chat.thread}"
