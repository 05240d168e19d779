"""The tool with which the model asks a person to take over."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import Field

from bot.chat.attachments import PICTURE
from bot.chat.context import Chat
from bot.chat.foreign import REPEATED, SENT
from bot.chat.formatting import shorten, title
from bot.chat.tools import Outcome, Tool, ToolContext
from bot.common.learning import catch_up
from bot.errors import UsageError
from bot.features.hand_off.relay import (
    ADMIN_WROTE_FIRST,
    TEAM_MEMBER,
    contact_line,
    resume_button,
    tell_admins,
    turn_label,
)
from bot.locales import _
from bot.queue.incoming import Person
from bot.screen import Notice, Screen
from memory import Memory, Role, Turn

RECENT_TURNS = 6  # in the notice, before those being answered
RECENT_CHARS = 300
LATEST_CHARS = 1500


class NotifyOwner(Tool):
    """Ask a person from the team to take over: for a meeting that was agreed, or what you cannot settle."""

    reason: str = Field(min_length=1, max_length=1000)

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        return chat.services.settings.hand_off and not chat.in_group

    async def needs_tap(self, context: ToolContext) -> bool:
        """Ask after foreign text, except for a client's files and the owner's tables: those are the usual reasons."""
        return bool(context.chat.foreign.sources - {SENT, REPEATED}) and await super().needs_tap(context)

    async def describe(self, chat: Chat) -> str:
        return _("{client} needs a person: {reason}").format(
            client=contact_line(chat.incoming.person), reason=self.reason
        )

    async def run(self, context: ToolContext) -> Outcome:
        """Tell the admins. The bot answers on until one of them replies."""
        chat, window, asked = context.chat, context.window, context.asked
        await catch_up(chat.memory, chat.services)
        client, profile = chat.incoming.person, await chat.memory.profile()
        recent = window[-RECENT_TURNS - len(asked) :]
        files = await _files_of(chat.memory, recent)

        async def tell(screen: Screen) -> list[int]:
            head = _("{client} needs a person: {reason}").format(client=contact_line(client), reason=self.reason)
            facts = [f"• {title(chat.memory, entry)}: {entry.value}" for entry in profile.entries]
            said = [_line(turn, client, LATEST_CHARS if turn.id >= asked[0].id else RECENT_CHARS) for turn in recent]
            latest = _("The last messages")
            hint = _("Reply to this message to write to them. The bot then stays quiet for two hours, or until Resume.")
            text = "\n\n".join(filter(None, [head, "\n".join(facts), "\n".join([latest, *said]), hint]))
            sent = await screen.show(Notice(text, resume_button(chat), headings=frozenset({latest})))
            for file in files:
                with suppress(UsageError):
                    sent += await screen.resend(file)
            return sent

        if not await tell_admins(chat.memory.id, tell, chat.services):
            raise UsageError("Nobody could be reached. Tell the user so.")
        await chat.memory.state.delete(ADMIN_WROTE_FIRST)
        return Outcome(
            "The team has been told, and may write to the user in this chat. Nothing is booked until they do."
        )


async def _files_of(memory: Memory, turns: Sequence[Turn]) -> list[str]:
    sources = {each.reference: each.source or "" for each in await memory.documents.all()}
    return [sources.get(file, file.removeprefix(PICTURE)) for turn in turns for file in turn.files]


def _line(turn: Turn, client: Person, chars: int) -> str:
    if turn.role is Role.USER:
        who = client.name
    elif turn.speaker == TEAM_MEMBER:
        who = _("Admin")
    else:
        who = _("Bot")
    return f"{who}: {turn_label(turn)}{shorten(turn.text, chars)}"
