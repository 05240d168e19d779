"""Nothing is erased until the person has seen what would go, and has said yes."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from pydantic import BaseModel

from bot.chat.buttons import StaleError, numbers, paged, rows
from bot.chat.context import Chat
from bot.chat.services import Services
from bot.common.erasure import listing
from bot.common.erasure.group_items import GroupItem, find_group_items
from bot.locales import _, number
from bot.queue.incoming import is_person
from bot.queue.jobs import Job, Jobs
from bot.screen import Button, Notice
from memory import Erasure, Memory, Subject

CONFIRM = "erase"
VALID_FOR = timedelta(hours=1)
KEEP = "keep"  # alone, all of it; with a page's number, it is one of the preview's buttons
LINES_A_PAGE = 12
BUTTONS_A_ROW = 3
SUGGESTION = "suggested-erasure"
_SUGGESTED = "pending.suggested"


class Proposal(BaseModel):
    """With neither a subject nor an import, it is everything."""

    subject: Subject | None = None
    import_id: int | None = None
    note: str = ""  # how the subject was looked for, if the person should know
    token: str = ""
    at: datetime | None = None


async def propose(memory: Memory, person: int, proposal: Proposal, text: str) -> Notice:
    """Store the proposal in place of the person's earlier one, and return the question to show."""
    return _question(await _opened(memory, person, proposal), text)


async def propose_subject(
    services: Services, memory: Memory, person: int, subject: Subject, note: str = ""
) -> Notice | None:
    """Propose to erase a subject, and return the preview's first page. None if nothing matches."""
    erasure = await everything_about(memory, subject)
    group_items = (await find_group_items(services, memory, subject)).found
    if not (erasure or group_items):
        return None
    proposal = await _opened(memory, person, Proposal(subject=subject, note=note))
    return await _page(memory, proposal, erasure, group_items, 0)


async def proposal_for(chat: Chat, subject: Subject, note: str = "") -> Notice | None:
    subject = replace(subject, sender=await only_sender(chat))
    return await propose_subject(chat.services, chat.memory, chat.incoming.person.id, subject, note)


async def only_sender(chat: Chat) -> str | None:
    """Return the member to whose words an erasure is limited.

    In a group, only its admins erase other people's words.
    """
    return None if await chat.is_admin() else chat.sender


async def everything_about(memory: Memory, subject: Subject) -> Erasure:
    """Preview the erasure, including what the person has chosen to keep, which stays on the list."""
    return await memory.preview(replace(subject, keep=frozenset()))


async def browse(chat: Chat, arguments: str) -> None:
    """Shows a page of the preview. An item's name after the page's number keeps that item, or gives it up again."""
    token, wanted, item, *_rest = [*arguments.split(), "", "", ""]
    memory, person = chat.memory, chat.incoming.person.id
    if not ((proposal := await open_proposal(memory, person, token)) and (subject := proposal.subject)):
        raise StaleError
    erasure = await everything_about(memory, subject)
    group_items = (await find_group_items(chat.services, memory, subject)).found
    if item in erasure.items or any(each.name == item for each in group_items):
        proposal.subject = replace(subject, keep=subject.keep ^ {item})
        await memory.state.set(_name(person), proposal.model_dump_json())
    page = await _page(memory, proposal, erasure, group_items, numbers(wanted)[0])
    await chat.screen.show(replace(page, in_place=True))


async def _opened(memory: Memory, person: int, proposal: Proposal) -> Proposal:
    proposal = proposal.model_copy(update={"token": secrets.token_hex(6), "at": memory.clock()})
    await memory.state.set(_name(person), proposal.model_dump_json())
    return proposal


def _question(proposal: Proposal, text: str) -> Notice:
    choice = (
        Button(_("Yes, erase"), f"{CONFIRM} {proposal.token}"),
        Button(_("No, keep it"), f"{KEEP} {proposal.token}"),
    )
    return Notice(f"{text}\n\n{_('Erase it for good? This cannot be undone.')}", (choice,), confirmation=True)


async def _page(
    memory: Memory, proposal: Proposal, erasure: Erasure, group_items: Sequence[GroupItem], wanted: int
) -> Notice:
    subject, action = proposal.subject or Subject(), f"{KEEP} {proposal.token}"
    every = listing.lines(memory, erasure, subject, await memory.zone(), group_items)
    shown, turning = paged(every, wanted, LINES_A_PAGE, action)
    page = every.index(shown[0]) // LINES_A_PAGE if shown else 0
    parts = [listing.overview(erasure, subject.keep, group_items), proposal.note, listing.by_day(shown)]
    if turning:
        span = {"first": number(shown[0].number), "last": number(shown[-1].number), "total": number(len(every))}
        parts.append(_("These are {first} to {last} of {total}. Your answer is for all pages.").format(**span))
    if len(every) > 1:
        parts.append(_("To save a line from being erased, first tap Keep with its number."))
    choices = [
        Button(
            (_("Erase {number}") if line.kept else _("Keep {number}")).format(number=line.number),
            f"{action} {page} {line.item}",
        )
        for line in shown
    ]
    question = _question(proposal, "\n\n".join(filter(None, parts)))
    buttons = [*question.buttons, *rows(choices, BUTTONS_A_ROW)]
    if turning:
        buttons.append(turning)
    return replace(question, buttons=tuple(buttons), headings=frozenset(line.heading for line in shown))


async def suggest(jobs: Jobs, memory: Memory, words: str) -> None:
    """Have the running bot propose an erasure to the person. That is all that another assistant may do."""
    await memory.state.set(_SUGGESTED, words)
    await jobs.schedule(memory.id, SUGGESTION, memory.clock())


async def pass_on_suggestion(job: Job, services: Services) -> None:
    async with services.memories.open(job.memory_id) as memory, services.notifier.reach(memory) as screen:
        words = await memory.state.get(_SUGGESTED)
        await memory.state.delete(_SUGGESTED)
        if not (screen and words and is_person(memory.id)):
            return
        if notice := await propose_subject(services, memory, int(memory.id), Subject(words=words)):
            asker = _("Another assistant that uses your memory proposes to erase: {words}").format(words=words)
            await screen.show(replace(notice, text=f"{asker}\n\n{notice.text}"))


async def open_proposal(memory: Memory, person: int, token: str) -> Proposal | None:
    stored = await memory.state.get(_name(person))
    proposal = Proposal.model_validate_json(stored) if stored else None
    return (
        proposal
        if proposal and proposal.token == token and proposal.at and memory.clock() - proposal.at < VALID_FOR
        else None
    )


async def withdraw(memory: Memory, person: int) -> None:
    await memory.state.delete(_name(person))


def _name(person: int) -> str:
    return f"pending.erasure.{person}"
