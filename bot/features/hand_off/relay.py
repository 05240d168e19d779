"""Carries messages between a client and the admins."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from bot.accounts.access import Member, find_member
from bot.chat import ingest, pending_input, reply
from bot.chat.buttons import first_word
from bot.chat.context import Chat
from bot.chat.services import Services
from bot.errors import UsageError
from bot.features.hand_off.timer import is_under_way, prolong
from bot.locales import _, use_language
from bot.queue.batching import SENT_TOGETHER
from bot.queue.incoming import Incoming, Person
from bot.screen import Button, Notice, Screen
from memory import Kind, Memory, Role, Turn

EDITED = "✏️ "
ADMIN_WROTE_FIRST = "kept.hand-off-unasked"  # an admin wrote first, and the client has not replied
TEAM_MEMBER = "A person from the team"  # the speaker of a relayed turn, for the model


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
        if not await is_under_way(memory):
            await memory.state.set(ADMIN_WROTE_FIRST, "yes")
        message = chat.incoming.model_copy(update={"text": text})
        if text and not await _send_to_client(memory, message, services):
            raise UsageError(_not_passed_on())
    receipt = _("Sent to {client}. Reply to this message to write more.")
    receipt = receipt if text else _("Reply to this message to write to {client}.")
    for number in await chat.screen.show(Notice(receipt.format(client=contact_line(client)))):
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
    if await _send_to_client(chat.memory, chat.incoming, chat.services):
        return await chat.screen.acknowledge()
    with use_language(chat.incoming.person.language):
        await chat.say(_not_passed_on())


async def _is_a_correction(memory: Memory, edit: Incoming) -> bool:
    """Whether an admin's edit changes a message that the client still has. A reaction comes as an edit too."""
    versions = await memory.conversations.versions(edit.edits or "")
    if edit.edits_command or not versions:
        return False
    return versions[-1].text.removeprefix(EDITED) != _as_stored(edit)


async def _send_to_client(memory: Memory, message: Incoming, services: Services) -> bool:
    """Send an admin's message to the client, and store what arrived. Return whether all of it did."""
    async with services.notifier.reach(memory) as client:
        if not client:
            return False
        before = await memory.conversations.latest_turn()
        admin_wrote_first = await memory.state.get(ADMIN_WROTE_FIRST)
        mark = EDITED if message.edits else ""
        words = mark if _is_copied_as_it_is(message) else mark + message.text
        head = _("{name} (a person, not the bot):").format(name=message.person.name)
        text = f"{head}\n{words}".strip()
        if admin_wrote_first:
            text += "\n\n" + _("To answer them, reply to this message. Anything else that you write goes to the bot.")
        in_album = (
            message.album and before and before.speaker == TEAM_MEMBER and message.at - before.at <= SENT_TOGETHER
        )
        sent = [] if in_album and not words else await client.show(Notice(text, headings=frozenset({head})))
        try:
            sent += await _pass_files(client, message)
            arrived, is_whole = mark + _as_stored(message), True
        except UsageError:
            arrived, is_whole = words, False
        if sent and arrived:
            said = Turn(role=Role.ASSISTANT, speaker=TEAM_MEMBER, text=arrived, at=message.at, origin=message.origin)
            for turn in await memory.add([said]):
                await memory.messages.link_all([message.edits or message.origin, *client.take_sent()], turn=turn.id)
    if sent and not admin_wrote_first:
        await prolong(memory, services.jobs)
    for number in sent:  # a client's reply to one of these is for a person
        await services.relays.add(int(memory.id), number, memory.id)
    return bool(sent) and is_whole


def _as_stored(message: Incoming) -> str:
    files = [f"[sent a {each.kind} {each.name}".strip() + "]" for each in message.attachments]
    return "\n".join(filter(None, [message.text, *files]))


async def _is_with_a_person(chat: Chat) -> bool:
    if not chat.services.settings.hand_off:
        return False
    return await is_under_way(chat.memory) and not (await chat.conversation()).private


async def _is_for_a_person(chat: Chat, messages: Sequence[Incoming]) -> bool:
    """Whether the messages go to the admins. A reply to a person's message begins a hand-off, if none is under way."""
    if await _is_with_a_person(chat):
        return True
    if not any(each.to_person for each in messages) or (await chat.conversation()).private:
        return False
    await chat.memory.state.delete(ADMIN_WROTE_FIRST)
    await prolong(chat.memory, chat.services.jobs)
    await chat.say(_("Your messages now go to a person. I will tell you when the bot is back."))
    return True


async def _pass_to_admins(chat: Chat, messages: Sequence[Incoming], turns: Sequence[Turn]) -> bool:
    """Return whether the client's words and files reached a person."""
    whole = {each.origin for each in messages if _is_copied_as_it_is(each)}
    said = [turn for turn in turns if turn.kind is not Kind.DOCUMENT and turn.origin not in whole]
    if not (said or any(each.has_media and not each.edits for each in messages)):
        return False

    async def tell(screen: Screen) -> list[int]:
        words = "\n\n".join(f"{turn_label(turn)}{turn.split_photo()[0]}" for turn in said)
        sent = await screen.show(Notice(f"{chat.incoming.person.name}:\n{words}".strip(), resume_button(chat)))
        for message in messages:
            try:
                sent += await _pass_files(screen, message)
            except UsageError:
                sent += await screen.show(Notice(_("They sent a file that I could not pass on.")))
        return sent

    if told := await tell_admins(chat.memory.id, tell, chat.services):
        await chat.screen.acknowledge()
    return told


async def tell_admins(client: str, tell: Callable[[Screen], Awaitable[list[int]]], services: Services) -> bool:
    """Return whether any was reached. Their replies to the messages then go to the client."""
    told = False
    async for admin, screen in services.notifier.admins():
        with use_language(admin.language):
            for message in await tell(screen):
                await services.relays.add(admin.id, message, client)
                told = True
    return told


def _is_copied_as_it_is(message: Incoming) -> bool:
    """Whether it is a video, a place or a contact, whose text only describes it for the model."""
    return message.has_media and not (message.attachments or message.edits)


async def _pass_files(screen: Screen, message: Incoming) -> list[int]:
    """Send a message's files to this screen, and return the new messages. Raise `UsageError` if it is refused."""
    if message.edits or not (message.has_media and message.message):
        return []
    if files := [each.file for each in message.attachments if each.kind != "voice"]:
        return [number for file in files for number in await screen.resend(file)]
    return await screen.copy(message.address.chat, message.message)


def turn_label(turn: Turn) -> str:
    if turn.kind is Kind.FORWARDED:
        return _("Forwarded from {name}").format(name=turn.speaker or "?") + ": "
    return EDITED if turn.kind is Kind.EDIT else ""


def contact_line(person: Person | Member) -> str:
    return ", ".join(filter(None, [person.name, person.username and f"@{person.username}", f"id {person.id}"]))


def resume_button(chat: Chat) -> tuple[tuple[Button]]:
    return ((Button(_("Resume the bot"), f"resume {chat.memory.id}"),),)


def _not_passed_on() -> str:
    return _("That was not passed on. They may have blocked the bot or lost access, or Telegram refused the file.")
