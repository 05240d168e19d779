"""Notes: the model saves drafts, recipes and plans, gets them back whole, and the person reads them in `/memory`."""

from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Feature, Who
from bot.chat.tools import Outcome, Tool, ToolContext
from bot.features.notes import screens
from bot.locales import _


class SaveNote(Tool):
    """Keep a whole draft, recipe or plan. Save each revision under the same title."""

    drop_order = 1

    title: str
    text: str

    async def describe(self, chat: Chat) -> str:
        return _("Save the note “{title}”:").format(title=self.title) + f"\n{self.text}"

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
        note = await chat.memory.notes.save(
            self.title,
            self.text,
            drawn_from=context.window,
            sender=chat.sender,
            foreign_sources=chat.foreign.sources_of(self.text),
        )
        return Outcome(f"Saved in full, as version {len(note.versions)}.")


FEATURE = Feature(
    buttons=[
        ButtonHandler("notes", screens.notes),
        ButtonHandler("note", screens.note),
        ButtonHandler("versions", screens.versions),
        ButtonHandler("restorenote", screens.restore, Who.CHAT_ADMIN),
        ButtonHandler("dropnote", screens.propose_erasure, Who.CHAT_ADMIN),
    ],
    tools=[SaveNote],
)
