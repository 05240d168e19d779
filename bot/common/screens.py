"""What the screens that show and edit a memory's records share."""

from collections.abc import Sequence

from bot.chat.context import Chat
from bot.errors import UsageError
from bot.locales import _, ngettext
from bot.screen import Button, Notice

SOURCES = 4
NOTE_CHARS = 1000


async def show(
    chat: Chat,
    lines: list[str],
    buttons: Sequence[tuple[Button, ...]],
    headings: list[str],
    *,
    done: str = "",
    undo: Button | None = None,
) -> None:
    """Replace the screen whose button was pressed. After an edit, `done` says above it what happened."""
    text = "\n".join([f"✅ {done}\n" if done else "", *lines]).strip()
    keys = tuple(filter(None, [(undo,) if undo else (), *buttons]))
    await chat.screen.show(Notice(text, keys, frozenset(headings), in_place=True))


def mute_confirmation(*, muted: bool) -> str:
    return _("Muted. I won't use it in answers.") if muted else _("Unmuted. I will use it again.")


def check_text(chat: Chat, text: str) -> None:
    if chat.memory.facts.is_forbidden(text):
        raise UsageError(_("My owner does not allow me to keep that in a profile."))
    if len(text) > NOTE_CHARS:
        raise UsageError(f"{too_long(NOTE_CHARS)} {_('Or send it as an ordinary message: I remember those too.')}")


def too_long(limit: int) -> str:
    return ngettext(
        "That is too long. Please shorten it to {count} character.",
        "That is too long. Please shorten it to {count} characters.",
        limit,
    ).format(count=limit)
