"""Talking to someone whose memory cannot be read. They can still erase it, so nothing here is stored in it."""

from collections.abc import Awaitable, Callable

from bot.chat.buttons import StaleError, numbers
from bot.chat.context import Batch
from bot.chat.services import HAS_PRIVATE, Services
from bot.common.erasure.caveats import caveats
from bot.common.erasure.confirmation import CONFIRM, VALID_FOR
from bot.common.erasure.eraser import Eraser
from bot.locales import _
from bot.queue.incoming import Incoming
from bot.queue.jobs import Jobs
from bot.screen import Button, Notice, Screen
from memory import DamagedError

DISCARD = "discard"  # the buttons' action


async def serve_or_explain(batch: Batch, serve: Callable[[], Awaitable[None]]) -> None:
    """Serve the batch. If its memory turns out to be damaged, tell the person, and keep their message for later."""
    try:
        if batch.last.pressed and batch.last.command == DISCARD:
            await _discard(batch.screen, batch.last, batch.services)
        else:
            await serve()
    except DamagedError as error:
        if error.memory_id != batch.last.memory or await _explain(batch.screen, batch.last, batch.services.jobs):
            raise


async def _explain(screen: Screen, incoming: Incoming, jobs: Jobs) -> bool:
    """Return whether the message should be kept, to be answered after a restore."""
    fault = _("My memory of this chat is damaged, and I cannot read it. The bot's owner can restore it from a backup.")
    if incoming.command in ("forget", CONFIRM):
        await screen.show(_question(fault, incoming, whole=await _is_in_charge(screen, incoming), jobs=jobs))
        return False
    # It may have been said in private mode, and a waiting message would get into the backups.
    maybe_private = incoming.memory in await jobs.holders(HAS_PRIVATE)
    keep = not (incoming.command or maybe_private)
    lines = [fault]
    if keep:
        lines.append(_("Your message is kept."))
    elif not incoming.command:
        lines.append(_("Your message may be private, so it is not kept. Please send it again afterwards."))
    lines.append(_("To erase it and start afresh instead: /forget all"))
    await screen.show(Notice(" ".join(lines)))
    return keep


async def _discard(screen: Screen, incoming: Incoming, services: Services) -> None:
    memories = services.memories
    if not incoming.text:
        return await _reply(screen, _("Nothing was erased."))
    asked, at, whole = numbers(incoming.text, 3)
    fresh = memories.clock().timestamp() - at < VALID_FOR.total_seconds()
    theirs = asked == abs(incoming.person.id) and (not whole or await _is_in_charge(screen, incoming))
    if not (fresh and theirs and await memories.is_damaged(incoming.memory)):
        raise StaleError
    erased = await Eraser(services).erase_damaged(incoming.memory, None if whole else str(incoming.person.id))
    lines = [_("Erased.")] if whole else []
    await _reply(screen, " ".join([*lines, *caveats(erased, services.settings)]))


def _question(fault: str, incoming: Incoming, *, whole: bool, jobs: Jobs) -> Notice:
    if not whole:
        scope = _("All that you said here would go when it is restored.")
    elif incoming.address.is_group:
        scope = _("Until then I can only erase all of it, and a restore would not bring it back.")
    else:
        scope = _(
            "Until then I can only erase all of it, with what you said to me in groups, "
            "and a restore would not bring it back."
        )
    yes = f"{DISCARD} {abs(incoming.person.id)} {int(jobs.clock().timestamp())} {int(whole)}"
    choice = (Button(_("Yes, erase"), yes), Button(_("No, keep it"), DISCARD))
    return Notice(f"{fault} {scope}\n\n{_('Erase it for good? This cannot be undone.')}", (choice,), confirmation=True)


async def _is_in_charge(screen: Screen, incoming: Incoming) -> bool:
    return not incoming.address.is_group or await screen.is_admin(incoming.person.id)


async def _reply(screen: Screen, text: str) -> None:
    await screen.show(Notice(text, in_place=True))
