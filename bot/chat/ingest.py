"""Turns what a person sent into stored turns."""

from collections.abc import Sequence
from dataclasses import replace

from bot.chat.attachments import (
    PICTURE,
    as_paste,
    cannot_see,
    confirm_document,
    keep_document,
    marker,
    no_transcriber,
    take_links,
    transcript,
    with_photos,
)
from bot.chat.context import Chat
from bot.chat.edits import change_in, is_last_message, links_for, stored_turns, turns_with_files
from bot.chat.quotes import Quote
from bot.errors import UsageError
from bot.locales import _
from bot.media import limits
from bot.media.causes import Cause
from bot.media.documents import read_document
from bot.media.errors import MediaError
from bot.media.formats import is_audio, is_image
from bot.media.links import find_links
from bot.media.photos import prepare_image
from bot.queue.batching import SENT_TOGETHER, joined, sent_as_one
from bot.queue.incoming import Attachment, Incoming
from memory import InputError, Kind, Role, Turn


async def receive(chat: Chat, messages: Sequence[Incoming]) -> list[Turn]:
    """Store the messages, each once, and return the turns that want an answer."""
    asked: list[Turn] = []
    for parts in sent_as_one(messages):
        message = joined(parts)
        if message.edits_command:
            await chat.say(_("Editing a command does not run it again. Send it as a new message."))
            continue
        turns = await stored_turns(chat.memory, message)  # a replay must not pay for a transcript again
        if not turns and message.edits:
            turns = await _edit(chat, message)
        elif not turns:
            turns = await _store(chat, parts, await _turns(chat, message, await _said(chat, message)))
        notices = chat.screen.take_sent()  # such as a transcript, or a document's first words
        if turns:
            await chat.memory.messages.link_all(notices, turn=turns[0].id)
        if turns and message.edits and not await is_last_message(chat, message.edits):
            await chat.screen.acknowledge()  # an edit of an older message is remembered without a word
            continue
        if turns and (message.quotes_another or message.quoted_attachments) and not message.forwarded_from:
            chat.services.quotes.hold(chat.memory, turns[0], await _read_quote(chat, message))
        asked += turns
    if not asked and messages and messages[0].forwarded_from:
        # Nothing came of the forward, but its comment gave up its own answer to wait for it.
        return [turn for turn in await chat.unanswered() if messages[0].at - turn.at < SENT_TOGETHER]
    return asked


async def _edit(chat: Chat, edit: Incoming) -> list[Turn]:
    """Store what an edit changed, as a correction."""
    if not (change := await change_in(chat, edit)):
        return []
    said = replace(await _said(chat, edit), kind=Kind.EDIT, quote=change.before or None)
    turns = await _turns(chat, edit if change.new_files else edit.model_copy(update={"attachments": ()}), said)
    if change.new_files:
        turns.append(marker(chat, "[The user attached this in place of what an earlier message held.]"))
    elif not edit.text:
        turns = [replace(said, text="[caption deleted]")]
    return await _store(chat, [edit], turns)


async def _read_quote(chat: Chat, message: Incoming) -> Quote:
    """Read all that the message replies to. Files that were read, heard or described already are not read again."""
    memory, quoted = chat.memory, message.replies_to or ""
    texts, files = [message.quote], []
    stored = await turns_with_files(memory, quoted, message.quoted_attachments)
    if stored and not (await chat.conversation()).private:
        texts = [*(turn.text for turn in stored), *texts]
        files = [file for turn in stored for file in turn.files]
    else:
        for attachment in message.quoted_attachments:
            try:
                text, pictures = await _read_quoted_file(chat, attachment)
            except (UsageError, InputError) as error:
                await chat.say(str(error))
                text, pictures = "[This file was not read.]", ()
            texts.append(text)
            files += pictures
    versions = await memory.conversations.versions(quoted)
    return Quote("\n".join(filter(None, texts)), tuple(files), tuple(turn.id for turn in versions))


async def _read_quoted_file(chat: Chat, attachment: Attachment) -> tuple[str, tuple[str, ...]]:
    """Return the file's text, or a reference to its picture.

    Nothing is stored: its sender did not give it to the bot.
    """
    data = await _download(chat, attachment)
    if _is_picture(attachment, data):
        if not chat.services.models.chosen(chat.preferences.model).abilities.vision:
            raise UsageError(cannot_see())
        chat.pictures[attachment.file] = await prepare_image(data)
        return "", (PICTURE + attachment.file,)
    if attachment.kind == "voice" or is_audio(data):
        return await transcript(chat, data), ()
    return as_paste(await read_document(data, attachment.name)), ()


async def _turns(chat: Chat, message: Incoming, said: Turn) -> list[Turn]:
    """Read the message's files and links. Its words, transcripts and photos are one turn; each document is another."""
    documents, photos = [], {}
    for attachment in message.attachments:
        try:
            data = await _download(chat, attachment)
            if _is_picture(attachment, data):
                photos[attachment.file] = await prepare_image(data)
            elif attachment.kind == "voice" or is_audio(data):
                heard = await transcript(chat, data)
                said = replace(said, text="\n".join(filter(None, [said.text, heard])))
            else:
                documents += await _take_file(chat, message, attachment, data)
        except (UsageError, InputError) as error:
            await chat.say(str(error))
    if card := message.contact_card:
        documents += await _take_file(chat, message, Attachment(kind="document", file=""), card.encode())
    if photos:
        said = await with_photos(chat, said, photos)
    elif message.attachments and not documents and said.text == message.text and said.text:
        documents.append(marker(chat, "[The user attached a file, which was not read.]"))
    if chat.services.settings.read_links and not message.forwarded_from:
        before = find_links(said.quote or "") if said.kind is Kind.EDIT else []
        links = [link for link in find_links(message.text) if link not in before]
        documents += await take_links(chat, links)
    return [said, *documents] if said.text.strip() else documents


async def _take_file(chat: Chat, message: Incoming, attachment: Attachment, data: bytes) -> list[Turn]:
    """Give the file to a feature that knows its format, or else keep it as a document."""
    for feature in chat.services.features.all:
        if feature.read_file and (turns := await feature.read_file(chat, message, attachment, data)) is not None:
            return turns
    document = await read_document(data, attachment.name, source=attachment.file)
    turn = await keep_document(chat, document)
    await confirm_document(chat, document)
    return [turn]


async def _download(chat: Chat, attachment: Attachment) -> bytes:
    if attachment.kind == "voice" and not chat.services.settings.transcription_model:
        raise UsageError(no_transcriber())
    if attachment.size > limits.FILE_BYTES:
        raise MediaError(Cause.TOO_LARGE)
    if attachment.seconds > limits.AUDIO_SECONDS:
        raise MediaError(Cause.TOO_LONG)
    await chat.services.alerts.spend_one(chat.memory.id)
    chat.screen.progress(_("Reading…"))
    return await chat.screen.download(attachment.file)


async def _store(chat: Chat, parts: Sequence[Incoming], turns: Sequence[Turn]) -> list[Turn]:
    """Store a message's turns, linked to its parts. The first one bears its origin, and says what it replies to."""
    if not turns:
        return []
    message = joined(parts)
    first = replace(turns[0], origin=message.origin, replies_to=message.replies_to)
    async with chat.memory.transaction():
        stored = await chat.memory.add([replace(turn, at=message.at) for turn in (first, *turns[1:])], chat.thread)
        await chat.memory.messages.link(*links_for(message, parts, stored))
    return stored


def _is_picture(attachment: Attachment, data: bytes) -> bool:
    return attachment.kind == "photo" or (attachment.kind == "document" and is_image(data))


async def _said(chat: Chat, message: Incoming) -> Turn:
    name = await chat.memory.conversations.speaker(message.person.name, chat.sender) if chat.sender else None
    return Turn(
        role=Role.USER,
        kind=Kind.FORWARDED if message.forwarded_from else Kind.OWN,
        speaker=message.forwarded_from or name,
        sender=chat.sender,
        text=message.text,
        written_at=message.forwarded_at,
        quote=None if message.quotes_another else message.quote,
        at=message.at,
    )
