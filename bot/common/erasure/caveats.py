"""What a person is told of the copies that an erasure has not reached."""

from bot.common.erasure.eraser import Erased
from bot.locales import _, ngettext
from bot.settings import Settings


def caveats(erased: Erased, settings: Settings) -> list[str]:
    return [*unfinished(erased), backups_note(settings)]


def unfinished(erased: Erased) -> list[str]:
    lines = []
    if erased.on_disk:
        lines.append(
            _(
                "I can no longer read it, but the server's disk is full or busy, so traces of it are still there. "
                "I will clear them by myself as soon as I can."
            )
        )
    if erased.in_damaged_group:
        lines.append(
            _(
                "A group's memory is damaged, so I cannot reach your words in it now. "
                "They will go when it is restored or erased."
            )
        )
    return lines


def backups_note(settings: Settings) -> str:
    if not settings.backup_dir:
        return _("If the bot's owner has made backups, they keep a copy until the owner deletes them.")
    return ngettext(
        "The server's nightly backups keep a copy for {count} more day.",
        "The server's nightly backups keep a copy for {count} more days.",
        settings.backup_keep,
    ).format(count=settings.backup_keep)
