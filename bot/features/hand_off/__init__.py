"""Passing a client to a person, and back."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from pydantic import Field

from bot.accounts.access import Member, find_member
from bot.chat import ingest, pending_input, reply
from bot.chat.attachments import PICTURE
from bot.chat.buttons import StaleError, first_word, numbers
from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Command, Feature, JobHandler, RunsIn, Who
from bot.chat.foreign import REPEATED, SENT
from bot.chat.formatting import shorten, title
from bot.chat.services import Services
from bot.chat.tools import Outcome, Tool, ToolContext
from bot.common.learning import catch_up
from bot.errors import UsageError
from bot.locales import N_, _, use_language
from bot.queue.batching import SENT_TOGETHER
from bot.queue.incoming import Incoming, Person
from bot.queue.jobs import Job, Jobs
from bot.screen import Button, Notice, Screen
from memory import Kind, Memory, Role, Turn

HAND_OFF = "hand-off"
LASTS = timedelta(hours=2)  # after an admin's last word
RECENT_TURNS = 6  # in the notice, before those being answered
RECENT_CHARS = 300
LATEST_CHARS = 1500
EDITED = "✏️ "
_UNTIL = "kept.hand-off"
_UNASKED = "kept.hand-off-unasked"  # an admin wrote first, and the client has not replied
_PERSON = "A person from the team"  # the speaker of a relayed turn, for the model


class NotifyOwner(Tool):
    """Ask a person from the team to take over: for a meeting that was agreed, or what you cannot settle."""

    reason: str = Field(min_length=1, max_length=1000)

    @classmethod
    async def is_offered(cls, chat: Chat) -> bool:
        return chat.services.settings.hand_off and not chat.in_group

    async def needs_tap(self, context: ToolContext) -> bool:
        """A client's own files and the owner's tables are the usual reasons for a hand-off, so they need no tap."""
        return bool(context.chat.foreign.sources - {SENT, REPEATED}) and await super().needs_tap(context)

    async def describe(self, chat: Chat) -> str:
        return _("{client} needs a person: {reason}").format(client=_contact(chat.incoming.person), reason=self.reason)

    async def run(self, context: ToolContext) -> Outcome:
        """Tell the admins. The bot answers on until one of them replies."""
        chat, window, asked = context.chat, context.window, context.asked
        await catch_up(chat.memory, chat.services)
        client, profile = chat.incoming.person, await chat.memory.profile()
        recent = window[-RECENT_TURNS - len(asked) :]
        files = await _files_of(chat.memory, recent)

        async def tell(screen: Screen) -> list[int]:
            head = _("{client} needs a person: {reason}").format(client=_contact(client), reason=self.reason)
            facts = [f"• {title(chat.memory, entry)}: {entry.value}" for entry in profile.entries]
            said = [_line(turn, client, LATEST_CHARS if turn.id >= asked[0].id else RECENT_CHARS) for turn in recent]
            latest = _("The last messages")
            hint = _("Reply to this message to write to them. The bot then stays quiet for two hours, or until Resume.")
            text = "\n\n".join(filter(None, [head, "\n".join(facts), "\n".join([latest, *said]), hint]))
            sent = await screen.show(Notice(text, _resume_button(chat), headings=frozenset({latest})))
            for file in files:
                with suppress(UsageError):
                    sent += await screen.resend(file)
            return sent

        if not await _tell_admins(chat.memory.id, tell, chat.services):
            raise UsageError("Nobody could be reached. Tell the user so.")
        await chat.memory.state.delete(_UNASKED)
        return Outcome(
            "The team has been told, and may write to the user in this chat. Nothing is booked until they do."
        )


async def write_first(chat: Chat, arguments: str) -> None:
    """`/write`: a client, and perhaps the text. A reply to the receipt goes the same way, and can carry files."""
    services = chat.services
    if not services.settings.hand_off:
        raise UsageError(_("That needs HAND_OFF, which the bot's owner can turn on."))
    if not arguments:
        question = _("Who do you want to write to? Send their @username, or their number from /users.")
        return await pending_input.ask_for_arguments(chat, question, "write", any_text=True)
    who, text = first_word(arguments)
    client = await find_member(services.access, who)
    if client.id == chat.incoming.person.id or not await services.memories.exists(str(client.id)):
        raise UsageError(_("I can write only to other people who have used the bot."))
    async with services.memories.open(str(client.id)) as memory:
        if not await _is_under_way(memory):
            await memory.state.set(_UNASKED, "yes")
        message = chat.incoming.model_copy(update={"text": text})
        if text and not await _to_client(memory, message, services):
            raise UsageError(_not_passed_on())
    receipt = _("Sent to {client}. Reply to this message to write more.")
    receipt = receipt if text else _("Reply to this message to write to {client}.")
    for number in await chat.screen.show(Notice(receipt.format(client=_contact(client)))):
        await services.relays.add(chat.incoming.address.chat, number, str(client.id))


async def intercept(chat: Chat, messages: Sequence[Incoming]) -> bool:
    """Pass an admin's reply to the client, and during a hand-off the client's messages to the admins."""
    if chat.incoming.relayed:
        await _relay_to_client(chat)
        return True
    if chat.incoming.command == "retry" and await _is_with_a_person(chat):
        raise UsageError(_("There is nothing to answer again."))
    if chat.incoming.command or not await _is_for_a_person(chat, messages):
        return False
    async with chat.screen.working():
        asked = await ingest.receive(replace(chat, silent=True), messages)
        if not await _pass_to_admins(chat, messages, asked) and asked:  # nobody can be reached, so the bot answers
            await reply.answer(chat, asked)
    await chat.services.schedule_consolidation(chat.memory)
    return True


async def _relay_to_client(chat: Chat) -> None:
    """Pass an admin's reply on. The chat has the client's memory, and the admin's screen."""
    if chat.incoming.edits and not await _is_a_correction(chat.memory, chat.incoming):
        return None
    if await _to_client(chat.memory, chat.incoming, chat.services):
        return await chat.screen.acknowledge()
    with use_language(chat.incoming.person.language):
        await chat.say(_not_passed_on())


async def _is_a_correction(memory: Memory, edit: Incoming) -> bool:
    """Whether an admin's edit changes a message that the client still has. A reaction comes as an edit too."""
    versions = await memory.conversations.versions(edit.edits or "")
    if edit.edits_command or not versions:
        return False
    return versions[-1].text.removeprefix(EDITED) != _as_stored(edit)


async def _to_client(memory: Memory, message: Incoming, services: Services) -> bool:
    """Send an admin's message to the client, and store what arrived. Return whether all of it did."""
    async with services.notifier.reach(memory) as client:
        if not client:
            return False
        before, unasked = await memory.conversations.latest_turn(), await memory.state.get(_UNASKED)
        mark = EDITED if message.edits else ""
        words = mark if _goes_whole(message) else mark + message.text
        head = _("{name} (a person, not the bot):").format(name=message.person.name)
        hint = _("To answer them, reply to this message. Anything else that you write goes to the bot.")
        text = "\n\n".join(filter(None, [f"{head}\n{words}".strip(), unasked and hint]))
        in_album = message.album and before and before.speaker == _PERSON and message.at - before.at <= SENT_TOGETHER
        sent = [] if in_album and not words else await client.show(Notice(text, headings=frozenset({head})))
        try:
            sent += await _pass_files(client, message)
            arrived, is_whole = mark + _as_stored(message), True
        except UsageError:
            arrived, is_whole = words, False
        if sent and arrived:
            said = Turn(role=Role.ASSISTANT, speaker=_PERSON, text=arrived, at=message.at, origin=message.origin)
            for turn in await memory.add([said]):
                await memory.messages.link_all([message.edits or message.origin, *client.take_sent()], turn=turn.id)
    if sent and not unasked:
        await _prolong(memory, services.jobs)
    for number in sent:  # a client's reply to one of these is for a person
        await services.relays.add(int(memory.id), number, memory.id)
    return bool(sent) and is_whole


def _as_stored(message: Incoming) -> str:
    files = [f"[sent a {each.kind} {each.name}".strip() + "]" for each in message.attachments]
    return "\n".join(filter(None, [message.text, *files]))


async def _is_with_a_person(chat: Chat) -> bool:
    if not chat.services.settings.hand_off:
        return False
    return await _is_under_way(chat.memory) and not (await chat.conversation()).private


async def _is_for_a_person(chat: Chat, messages: Sequence[Incoming]) -> bool:
    """A reply to a person's message begins a hand-off, if none is under way."""
    if await _is_with_a_person(chat):
        return True
    if not any(each.to_person for each in messages) or (await chat.conversation()).private:
        return False
    await chat.memory.state.delete(_UNASKED)
    await _prolong(chat.memory, chat.services.jobs)
    await chat.say(_("Your messages now go to a person. I will tell you when the bot is back."))
    return True


async def _pass_to_admins(chat: Chat, messages: Sequence[Incoming], turns: Sequence[Turn]) -> bool:
    """Return whether the client's words and files reached a person."""
    whole = {each.origin for each in messages if _goes_whole(each)}
    said = [turn for turn in turns if turn.kind is not Kind.DOCUMENT and turn.origin not in whole]
    if not (said or any(each.has_media and not each.edits for each in messages)):
        return False

    async def tell(screen: Screen) -> list[int]:
        words = "\n\n".join(f"{_label(turn)}{turn.split_photo()[0]}" for turn in said)
        sent = await screen.show(Notice(f"{chat.incoming.person.name}:\n{words}".strip(), _resume_button(chat)))
        for message in messages:
            try:
                sent += await _pass_files(screen, message)
            except UsageError:
                sent += await screen.show(Notice(_("They sent a file that I could not pass on.")))
        return sent

    if told := await _tell_admins(chat.memory.id, tell, chat.services):
        await chat.screen.acknowledge()
    return told


async def resume(chat: Chat, arguments: str) -> None:
    services = chat.services
    client = str(numbers(arguments)[0])
    if not await services.memories.exists(client):
        raise StaleError
    async with services.memories.open(client) as memory:
        await _end(services, memory)
    await chat.screen.retire_buttons()
    await chat.say(_("The bot is answering this client again."))


async def expire(job: Job, services: Services) -> datetime | None:
    async with services.memories.open(job.memory_id) as memory:
        until = await memory.state.get(_UNTIL)
        if until and datetime.fromisoformat(until) > memory.clock():
            return datetime.fromisoformat(until)
        await _end(services, memory)
    return None


async def _is_under_way(memory: Memory) -> bool:
    until = await memory.state.get(_UNTIL)
    return bool(until and datetime.fromisoformat(until) > memory.clock())


async def _prolong(memory: Memory, jobs: Jobs) -> None:
    until = memory.clock() + LASTS
    await memory.state.set(_UNTIL, until.isoformat())
    await jobs.schedule(memory.id, HAND_OFF, until)


async def _end(services: Services, memory: Memory) -> None:
    if await memory.state.get(_UNTIL):
        await memory.state.delete(_UNTIL)
        async with services.notifier.reach(memory) as client:
            if client:
                await client.show(Notice(_("You are talking to the bot again."), quiet=True))


async def _tell_admins(client: str, tell: Callable[[Screen], Awaitable[list[int]]], services: Services) -> bool:
    """Return whether any was reached. Their replies to the messages then go to the client."""
    told = False
    async for admin, screen in services.notifier.admins():
        with use_language(admin.language):
            for message in await tell(screen):
                await services.relays.add(admin.id, message, client)
                told = True
    return told


def _goes_whole(message: Incoming) -> bool:
    """A video, a place or a contact: its text only describes it for the model."""
    return message.has_media and not (message.attachments or message.edits)


async def _pass_files(screen: Screen, message: Incoming) -> list[int]:
    """Raises `UsageError` if the channel refuses."""
    if message.edits or not (message.has_media and message.message):
        return []
    if files := [each.file for each in message.attachments if each.kind != "voice"]:
        return [number for file in files for number in await screen.resend(file)]
    return await screen.copy(message.address.chat, message.message)


async def _files_of(memory: Memory, turns: Sequence[Turn]) -> list[str]:
    sources = {each.reference: each.source or "" for each in await memory.documents.all()}
    return [sources.get(file, file.removeprefix(PICTURE)) for turn in turns for file in turn.files]


def _line(turn: Turn, client: Person, chars: int) -> str:
    who = client.name if turn.role is Role.USER else _("Admin") if turn.speaker == _PERSON else _("Bot")
    return f"{who}: {_label(turn)}{shorten(turn.text, chars)}"


def _label(turn: Turn) -> str:
    if turn.kind is Kind.FORWARDED:
        return _("Forwarded from {name}").format(name=turn.speaker or "?") + ": "
    return EDITED if turn.kind is Kind.EDIT else ""


def _contact(person: Person | Member) -> str:
    return ", ".join(filter(None, [person.name, person.username and f"@{person.username}", f"id {person.id}"]))


def _resume_button(chat: Chat) -> tuple[tuple[Button]]:
    return ((Button(_("Resume the bot"), f"resume {chat.memory.id}"),),)


def _not_passed_on() -> str:
    return _("That was not passed on. They may have blocked the bot or lost access, or Telegram refused the file.")


FEATURE = Feature(
    commands=[
        Command(
            "write",
            write_first,
            N_("Write to a client as yourself"),
            Who.BOT_ADMIN,
            is_listed=lambda services: services.settings.hand_off,
        )
    ],
    buttons=[ButtonHandler("resume", resume, Who.BOT_ADMIN)],
    tools=[NotifyOwner],
    jobs=[JobHandler(HAND_OFF, expire, RunsIn.TELEGRAM)],
    intercept=intercept,
)
