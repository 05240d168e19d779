"""`/documents`, and sending back what a person once sent."""

from collections.abc import Awaitable

from pydantic import Field

from bot.chat.attachments import PICTURE
from bot.chat.buttons import StaleError, numbers, paged
from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Command, Feature
from bot.chat.formatting import shorten
from bot.chat.tools import Outcome, Tool, ToolContext
from bot.errors import UsageError
from bot.locales import N_, _
from bot.screen import Button
from memory import Conversation, Turn, matcher

PAGE = 8
FILE_CANDIDATES = 20


async def list_all(chat: Chat, arguments: str) -> None:
    documents = (await chat.memory.documents.all())[::-1]
    if not documents:
        raise UsageError(_("You have no documents. Send me a file or a link, and I will keep it."))
    shown, turning = paged(documents, numbers(arguments)[0] if chat.incoming.pressed else 0, PAGE, "documents")
    buttons = [
        (Button(shorten(each.title or "?", 40), f"fetch {each.id}"), Button(_("Remove"), f"remove {each.id}"))
        for each in shown
    ]
    lines = [_("Your documents. Tap a name to get the file back."), *(f"• {each.title or '?'}" for each in shown)]
    await chat.say("\n".join(lines), *buttons, turning, in_place=True)


async def fetch(chat: Chat, arguments: str) -> None:
    [number] = numbers(arguments)
    document = next((each for each in await chat.memory.documents.all() if each.id == number), None)
    if not document:
        raise StaleError
    await send_back(chat, document)


class SendFile(Tool):
    """Send the user back a document or a photo that they once sent."""

    drop_order = 2

    query: str = Field(description="words from its name or contents")

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        return await chat.memory.documents.any_sent()

    async def describe(self, chat: Chat) -> str:
        return _("Find and send your file: {words}").format(words=self.query)

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
        documents = {each.id: each for each in await chat.memory.documents.all()}
        named = matcher(self.query)
        document = next((each for each in reversed(documents.values()) if named(each.title or "")), None)
        hits = [] if document else await chat.memory.search(self.query, limit=FILE_CANDIDATES)
        for hit in await chat.memory.lookup.visible(hits):
            if not isinstance(turn := hit.source, Turn):
                continue
            if photos := [file.removeprefix(PICTURE) for file in turn.files if file.startswith(PICTURE)]:
                for photo in photos:
                    await _send_or_report(chat, chat.screen.resend(photo))
                return Outcome(f"Sent the photo from: {hit.text}")
            if document := documents.get(turn.conversation):
                break
        if not document:
            return Outcome("No such file was found.")
        await _send_or_report(chat, send_back(chat, document))
        return Outcome(f"Sent {document.title}.")


async def _send_or_report(chat: Chat, sending: Awaitable[object]) -> None:
    """Send, and tell the person if that fails.

    A tool's error goes only to the model, which may still say that the file was sent.
    """
    try:
        await sending
    except UsageError as error:
        await chat.say(str(error))
        raise


async def send_back(chat: Chat, document: Conversation) -> None:
    source = document.source or ""
    if source.startswith(("http://", "https://")):
        await chat.say(f"{document.title}\n{source}")
    else:
        await chat.screen.resend(source)


FEATURE = Feature(
    commands=[Command("documents", list_all, N_("Manage your documents"))],
    buttons=[ButtonHandler("documents", list_all), ButtonHandler("fetch", fetch)],
    tools=[SendFile],
)
