"""Sends a batch of messages where it belongs: to an open question, a feature, a command or the model."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from bot.accounts.access import Rank
from bot.chat import ingest, pending_input, reply, taps, undo
from bot.chat.buttons import StaleError
from bot.chat.context import Batch, Chat
from bot.chat.feature import ButtonHandler, Command, Feature, Who
from bot.chat.pending_input import NotAnAnswerError, Question
from bot.errors import UsageError
from bot.locales import _, use_language
from bot.queue.incoming import Incoming
from bot.screen import Notice
from memory import InputError, is_question

# The buttons that any feature's question, approval or undo may show.
COMMON_BUTTONS = Feature(
    buttons=[
        ButtonHandler(pending_input.CANCEL, pending_input.cancel),
        ButtonHandler(taps.APPROVE, reply.approved),
        ButtonHandler(taps.DECLINE, taps.declined),
        ButtonHandler(undo.UNDO, undo.pressed),
    ]
)


async def serve(batch: Batch) -> None:
    """Serve one person's waiting messages. Every channel calls this."""
    handle: Callable[[], Awaitable[None]] = partial(_serve_in_memory, batch)
    for feature in reversed(batch.services.features.all):
        if feature.middleware:
            handle = partial(feature.middleware, batch, handle)
    with use_language(batch.last.person.language):  # until the memory's own setting is known
        try:
            await handle()
        except UsageError as error:
            await batch.screen.show(Notice(str(error)))


async def _serve_in_memory(batch: Batch) -> None:
    services = batch.services
    async with services.memories.open(batch.last.memory) as memory:
        chat = Chat(
            services=services,
            memory=memory,
            screen=batch.screen,
            incoming=batch.last,
            ticket=batch.ticket,
            preferences=await memory.state.preferences(),
        )
        tag = batch.last.person.language
        if tag and tag != chat.preferences.language_tag and not (chat.in_group or batch.last.relayed):
            await chat.prefer(language_tag=tag)  # for background jobs, which have no message to read it from
        with use_language(chat.preferences.language or batch.last.person.language):
            try:
                await _route(chat, batch.messages)
            except (UsageError, InputError) as error:
                await chat.say(str(error))
            for feature in services.features.all:
                if feature.after_message:
                    await feature.after_message(chat)


async def _route(chat: Chat, messages: Sequence[Incoming]) -> None:
    for feature in chat.services.features.all:
        if feature.rewrite:
            messages = [await feature.rewrite(chat, message) for message in messages]
    chat.incoming, first = messages[-1], messages[0]
    async with pending_input.open_question(chat) as question:
        is_typed = first.text and not (first.command or first.attachments or first.forwarded_from or first.edits)
        if question and is_typed and await _take_answer(chat, question, first.text.strip()):
            messages = messages[1:]
    for feature in chat.services.features.all:
        if feature.intercept and await feature.intercept(chat, messages):
            return
    if first.relayed:  # an admin's words for this person must never be stored as the person's own
        return
    if first.command:
        await _run(chat, _handler_of(chat), chat.incoming.text.strip())
        return
    async with chat.screen.working():
        if asked := await ingest.receive(chat, messages):
            await reply.answer(chat, asked)
            return
    await chat.services.schedule_consolidation(chat.memory)


def _handler_of(chat: Chat) -> Command | ButtonHandler:
    features, name = chat.services.features, chat.incoming.command or ""
    if chat.incoming.pressed:
        if button := features.buttons.get(name):
            return button
        raise StaleError
    if command := features.commands.get(name):
        return command
    raise UsageError(_("I don't know that command. /help lists them all."))


async def _run(chat: Chat, handler: Command | ButtonHandler, arguments: str) -> None:
    if reason := await refusal(chat, handler.who):
        raise UsageError(reason)
    await handler.run(chat, arguments)


async def _take_answer(chat: Chat, question: Question, text: str) -> bool:
    """Return whether the text answered the question, rather than went on with the conversation."""
    features = chat.services.features
    try:
        if not question.any_text and is_question(text):
            raise UsageError(_("That looks like a question, so I have changed nothing."))
        if question.command in features.commands:
            await _run(chat, features.commands[question.command], text)
        elif question.handler in features.inputs:
            await features.inputs[question.handler].run(chat, text, question.record)
        else:
            return False
    except NotAnAnswerError:
        return False
    except UsageError as error:
        await chat.say(str(error))
        return False
    return True


async def refusal(chat: Chat, who: Who) -> str | None:
    """Say why the sender may not use something that is meant for `who`. None if they may."""
    if who is Who.BOT_ADMIN and (await chat.services.access.member(chat.incoming.person.id)).rank is not Rank.ADMIN:
        return _("Only the bot's admins can do that.")
    if who in (Who.PRIVATE_CHAT, Who.BOT_ADMIN) and chat.in_group:
        return _("That works only in a private chat with me.")
    if who is Who.CHAT_ADMIN and not await chat.is_admin():
        return _("Only this group's admins can do that.")
    return None
