"""Sends one message through the real conversation code, with no channel around it."""

from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from uuid import uuid4

from bot.app import App
from bot.chat.context import Batch
from bot.chat.dispatch import serve
from bot.queue.incoming import Address, Incoming, Person
from bot.queue.lanes import Ticket
from bot.screen import Notice


@dataclass(slots=True)
class Transcript:
    """As much of a `Screen` as a typed message needs."""

    reply: str = ""
    notices: list[str] = field(default_factory=list)

    async def answer(self, markdown: str) -> None:
        self.reply = markdown

    async def show(self, notice: Notice) -> list[int]:
        self.notices.append(notice.setup_fault or notice.text)
        return []

    def take_sent(self) -> list[str]:
        return []

    def working(self) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def preview(self, markdown: str) -> None:
        pass

    def status(self, text: str) -> None:
        pass


async def say(app: App, memory_id: str, text: str) -> Transcript:
    message = Incoming(
        origin=uuid4().hex, memory=memory_id, address=Address(chat=1), person=Person(id=1), at=app.clock(), text=text
    )
    await serve(Batch(app, transcript := Transcript(), [message], Ticket()))
    return transcript
