"""`/forget`, and the other ways to an erasure."""

import re
from dataclasses import replace

from anyascii import anyascii
from pydantic import Field

from bot.chat import undo
from bot.chat.buttons import StaleError, numbers
from bot.chat.context import Chat
from bot.chat.tools import Outcome, Tool, ToolContext
from bot.common.erasure.caveats import backups_note, unfinished
from bot.common.erasure.confirmation import (
    Proposal,
    browse,
    everything_about,
    only_sender,
    open_proposal,
    proposal_for,
    propose,
    withdraw,
)
from bot.common.erasure.eraser import Eraser, Everything, Import
from bot.common.erasure.group_items import find_group_items
from bot.common.erasure.listing import by_group, done, shortfall, whole_amount
from bot.common.learning import BudgetedModel
from bot.errors import UsageError
from bot.locales import _, ngettext
from bot.screen import Notice
from memory import Erasure, Subject

_REMEMBER = re.compile(r"^/remember\S*\s+")  # only the words after the command were stored


class Forget(Tool):
    """Forget someone or something, named briefly in the user's words. The app asks them to confirm."""

    words: str = Field(min_length=1, max_length=200)

    async def describe(self, chat: Chat) -> str:
        return _("Look for what to forget: {words}").format(words=self.words)

    async def run(self, context: ToolContext) -> Outcome:
        chat, asked = context.chat, context.asked
        subject, note = await _look_for(chat, self.words)
        group_items = await find_group_items(chat.services, chat.memory, subject)
        if not (group_items.found or await everything_about(chat.memory, subject)):
            return Outcome(f"Nothing about that was found. {note}".strip())
        # The request names the subject too, in whatever words.
        subject = replace(subject, about=subject.about.union(Erasure(turns=tuple(asked[-1:])).items))
        return Outcome("The user is being asked.", question=await proposal_for(chat, subject, note))


async def forget(chat: Chat, arguments: str) -> None:
    """Propose to erase what the words name, the message that this replies to, or everything."""
    if not arguments and (chat.incoming.replies_to or chat.incoming.quote):
        await _propose_message(chat)
    elif anyascii(arguments).lower() in ("", "all", anyascii(_("all"))):  # people type without accents
        await _propose_everything(chat)
    elif not await chat.unless_stopped(_propose_by_meaning(chat, arguments)):
        await chat.say(_("Nothing was erased."))


async def _propose_message(chat: Chat) -> None:
    memory, incoming, message = chat.memory, chat.incoming, chat.incoming.replies_to
    not_found = _("I did not find that message in my memory. If I kept what it says, name that: /forget my address")
    if not message:  # it is in another chat
        raise UsageError(not_found)
    if incoming.quote and incoming.quoted_at:
        await memory.messages.recognise(message, _REMEMBER.sub("", incoming.quote), incoming.quoted_at)
    links = await memory.messages.links(message)
    subject = Subject(message=message, sender=await only_sender(chat))
    if proposal := await proposal_for(chat, subject):
        await chat.screen.show(proposal)
    elif import_id := next((link.import_id for link in links if link.import_id), None):
        await propose_import(chat, str(import_id))
    elif await Eraser(chat.services).set_aside(memory.id, subject):
        one_message = ngettext("{count} message", "{count} messages", 1).format(count=1)
        text = _("I would erase: {amounts}.").format(amounts=one_message)
        await chat.screen.show(await propose(memory, incoming.person.id, Proposal(subject=subject), text))
    else:
        raise UsageError(_("Only this group's admins can do that.") if links else not_found)


async def _propose_everything(chat: Chat) -> None:
    if not await chat.is_admin():  # a member erases only their own part
        await _show(chat, await proposal_for(chat, Subject()))
        return
    lines = [await whole_amount(chat.memory)]
    if chat.in_group:
        lines.append(_("That is this group's whole memory."))
    else:
        lines.append(_("Your settings, your reminders and what you said to me in groups are erased too."))
    lines.append(_("To erase only one thing, name it: /forget my address"))
    await chat.screen.show(await propose(chat.memory, chat.incoming.person.id, Proposal(), "\n".join(lines)))


async def _propose_by_meaning(chat: Chat, words: str) -> None:
    async with chat.screen.working():
        subject, note = await _look_for(chat, words)
        proposal = await proposal_for(chat, subject, note)
    await _show(chat, proposal, note)


async def _look_for(chat: Chat, words: str) -> tuple[Subject, str]:
    chat.screen.status(_("Looking in my memory…"))
    await undo.discard(chat)  # no search reaches the words that it holds
    model = BudgetedModel(chat.services, chat.memory.id)
    finding = await chat.memory.find_subject(words, model, sender=await only_sender(chat))
    return finding.subject, shortfall(finding)


async def propose_entry(chat: Chat, arguments: str) -> None:
    await _show(chat, await proposal_for(chat, Subject(entry=numbers(arguments)[0])))


async def propose_event(chat: Chat, arguments: str) -> None:
    await _show(chat, await proposal_for(chat, Subject(event=numbers(arguments)[0])))


async def propose_document(chat: Chat, arguments: str) -> None:
    [number] = numbers(arguments)
    if number not in {document.id for document in await chat.memory.documents.all()}:
        raise StaleError
    await _show(chat, await proposal_for(chat, Subject(document=number)))


async def propose_import(chat: Chat, arguments: str) -> None:
    text = _("Everything that this import brought would go, with what I learned from it.")
    proposal = Proposal(import_id=numbers(arguments)[0])
    await chat.screen.show(await propose(chat.memory, chat.incoming.person.id, proposal, text))


async def confirm(chat: Chat, arguments: str) -> None:
    eraser = Eraser(chat.services)
    memory, person, origin = chat.memory, chat.incoming.person.id, chat.incoming.origin
    note = ""
    if await memory.has_done(origin):
        erased = await eraser.scrub(memory)
    elif proposal := await open_proposal(memory, person, arguments):
        if proposal.subject and await _keeps_all(chat, proposal.subject):
            return await decline(chat, arguments)
        target = proposal.subject or (Import(proposal.import_id) if proposal.import_id else Everything())
        erased, note = await eraser.erase(memory, target, origin), proposal.note
        await withdraw(memory, person)
    else:
        raise StaleError
    beyond = [
        _("The messages in this Telegram chat. Delete them here yourself if you wish."),
        _("Whatever the AI provider has logged, and files that you exported."),
        backups_note(chat.services.settings),
    ]
    parts = [
        " ".join([done(erased.erasure, erased.group_items), *unfinished(erased)]),
        by_group(erased.group_items),
        note,
    ]
    parts.append("\n".join([_("What I cannot erase:"), *(f"• {line}" for line in beyond)]))
    await chat.say("\n\n".join(filter(None, parts)), in_place=True)


async def _keeps_all(chat: Chat, subject: Subject) -> bool:
    if not subject.keep or (await chat.memory.preview(subject)).items:
        return False
    return not (await find_group_items(chat.services, chat.memory, subject)).going(subject)


async def decline(chat: Chat, arguments: str) -> None:
    if " " in arguments:
        return await browse(chat, arguments)
    if not await open_proposal(chat.memory, chat.incoming.person.id, arguments):
        raise StaleError
    await withdraw(chat.memory, chat.incoming.person.id)
    await chat.say(_("Nothing was erased."), in_place=True)


async def _show(chat: Chat, proposal: Notice | None, note: str = "") -> None:
    if not proposal:
        text = _("I found nothing like that to erase. Try other words, or look for it in /memory.")
        raise UsageError(f"{text}\n\n{note}".strip())
    await chat.screen.show(proposal)
