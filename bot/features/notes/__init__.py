"""Notes: the model saves drafts, recipes and plans, gets them back whole, and the person reads them in `/memory`."""

from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Feature, Who
from bot.chat.tools import Outcome, Tool, ToolContext
from bot.features.notes import screens
from bot.locales import _
from memory import Note, defuse


class SaveNote(Tool):
    """Keep a whole draft, recipe or plan. Save each revision under the same title."""

    drop_order = 1

    title: str
    text: str

    async def needs_tap(self, context: ToolContext) -> bool:
        chat = context.chat
        current = await chat.memory.notes.get(self.title)
        if current and self._drops_unread_text(chat, current):
            return False  # `run` saves nothing then
        kept = f"{current.title}\n{current.text}" if current else ""
        added = [line for line in self.text.splitlines() if line not in kept]
        if chat.foreign.is_mentioned("\n".join([self.title, *added])):
            return not chat.foreign.may_compose(self.argument_text(), also_said=kept)
        return await super().needs_tap(context)

    async def describe(self, chat: Chat) -> str:
        return _("Save the note “{title}”:").format(title=self.title) + f"\n{self.text}"

    async def run(self, context: ToolContext) -> Outcome:
        chat = context.chat
        current = await chat.memory.notes.get(self.title)
        if current and not context.approved and self._drops_unread_text(chat, current):
            return await _to_read_first(chat, current)
        note = await chat.memory.notes.save(
            self.title,
            self.text,
            drawn_from=context.window,
            sender=chat.sender,
            foreign_sources=chat.foreign.sources_of(self.text),
        )
        return Outcome(f"Saved in full, as version {len(note.versions)}.")

    def _drops_unread_text(self, chat: Chat, current: Note) -> bool:
        """Whether the new text lacks a sentence of the note that the model has not been shown in this answer."""
        dropped = current.sentences_missing_from(self.text)
        return not all(any(defuse(sentence) in sent for sent in chat.sent_to_model) for sentence in dropped)


async def _to_read_first(chat: Chat, note: Note) -> Outcome:
    text, shown = await chat.memory.lookup.read(note.title)
    if note.latest.id not in shown.turns:
        return Outcome("Not saved: a note that you may not read has this title. Choose another title.")
    advice = "Not saved: you had not seen all of this note. Read it, then save the whole revised text."
    return Outcome(f"{advice}\n{text}", shown, long=True)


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
