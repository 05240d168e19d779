"""`forget`, which shows what would go and asks, as /forget does."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.shell import User, Yes, ask, confirm, existing, fail, printable, require_yes, say, with_app

if TYPE_CHECKING:
    from collections.abc import Sequence

    from bot.app import App
    from bot.common.erasure.eraser import Erased
    from bot.common.erasure.group_items import GroupItem
    from memory import Erasure, Memory, Subject


def forget(
    user: User,
    words: Annotated[list[str] | None, typer.Argument(help="Whom or what to forget.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Erase the whole memory.")] = False,
    by_meaning: Annotated[
        bool | None,
        typer.Option(
            "--by-meaning/--by-words",
            help="Ask MEMORY_MODEL what is about it, or take only what has the words, as --yes does by default.",
            show_default=False,
        ),
    ] = None,
    yes: Yes = False,
) -> None:
    """Erase one thing, or everything, for good. Shows what would go first."""
    named = " ".join(words or ()).strip()
    if bool(named) == everything:
        raise fail("Give either --all or the words to forget.")
    with_app(lambda app: _forget(app, user, named, not yes if by_meaning is None else by_meaning, yes))


async def _forget(app: App, user: str, words: str, by_meaning: bool, yes: bool) -> None:
    from bot.common.erasure.caveats import caveats
    from bot.common.erasure.eraser import Eraser
    from bot.common.erasure.listing import done
    from memory import DamagedError

    try:
        erased = await _erase(app, user, words, by_meaning, yes)
    except DamagedError as error:
        if error.memory_id != user:
            raise
        if words:
            raise fail(f"{error} Until then it can only be erased whole, with --all.") from None
        confirm("This memory is damaged, so what it holds cannot be shown. Erase all of it for good?", yes)
        erased = await Eraser(app).erase_damaged(user, waiting_too=True)
    print("Erased." if erased else "Nothing holds those words.")
    if erased:
        beyond = "Telegram's copy of the chat, the providers' logs and earlier exports are out of reach."
        if erased.erasure:
            say(done(erased.erasure, erased.group_items))
        say("\n".join([beyond, *caveats(erased, app.settings)]))


async def _erase(app: App, user: str, words: str, by_meaning: bool, yes: bool) -> Erased | None:
    from bot.common.erasure.confirmation import everything_about
    from bot.common.erasure.eraser import Eraser, Everything
    from bot.common.erasure.group_items import find_group_items
    from bot.common.erasure.listing import whole_amount
    from memory import Subject

    async with existing(app, user) as memory:
        if not words:
            say(await whole_amount(memory))
            confirm("Erase it for good?", yes)
            return await Eraser(app).erase(memory, Everything(waiting_too=True))
        subject = await _find_by_meaning(app, memory, words) if by_meaning else Subject(words=words)
        erasure = await everything_about(memory, subject)
        group_items = (await find_group_items(app, memory, subject)).found
        if not (erasure or group_items):
            return None
        return await Eraser(app).erase(memory, await _confirm_subject(memory, erasure, group_items, subject, yes))


async def _find_by_meaning(app: App, memory: Memory, words: str) -> Subject:
    from bot.common.erasure.listing import shortfall
    from bot.common.learning import BudgetedModel
    from bot.errors import SetupError
    from memory import Finding, Subject

    finding = Finding(subject=Subject(words=words), by_meaning=False)
    try:
        if app.models.configured:
            await app.models.load()
            model = BudgetedModel(app, memory.id, own_limit=False)
            finding = await memory.find_subject(words, model)
    except SetupError as error:
        say(str(error))
    if note := shortfall(finding):
        say(note)
    return finding.subject


async def _confirm_subject(
    memory: Memory, erasure: Erasure, group_items: Sequence[GroupItem], subject: Subject, yes: bool
) -> Subject:
    """Lists what would go, until the answer is yes. Each number typed keeps its item, or lets it go again."""
    from bot.common.erasure import listing

    while True:
        lines = listing.lines(memory, erasure, subject, await memory.zone(), group_items)
        text = f"{listing.by_day(lines)}\n\n{listing.overview(erasure, subject.keep, group_items)}"
        say("\n".join(map(printable, text.split("\n"))))
        if yes:
            return subject
        answer = ask("Erase it for good? To keep some, type their numbers. [y/N]")
        items = {str(line.number): line.item for line in lines}
        chosen = answer.replace(",", " ").split()
        if not (chosen and all(number in items for number in chosen)):
            require_yes(answer)
            return subject
        subject = replace(subject, keep=subject.keep ^ {items[number] for number in chosen})
