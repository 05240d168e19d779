"""Reads what comes with a message: documents, linked pages, photos and recordings.

A document or a page goes into the archive, and the conversation gets a turn that says so. Of a photo only a description
and the channel's reference are stored, and of a recording only the transcript.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.accounts.usage import Purpose
from bot.chat.context import Chat
from bot.errors import LimitError, UsageError
from bot.llm.failures import ModelError
from bot.llm.fallback import plainly
from bot.llm.messages import Abilities, Message, Reply, Request, Usage
from bot.llm.providers import EMBEDDED_PREFIX
from bot.llm.transcription import transcribe
from bot.locales import _, language
from bot.media.documents import first_words
from bot.media.errors import MediaError
from bot.media.formats import extension
from bot.media.limits import LINKS_PER_MESSAGE
from bot.media.links import read_link
from bot.media.photos import prepare_image
from bot.media.speech import transcribe_locally
from bot.media.whisper_filter import is_phantom
from memory import (
    PHOTO_MARK,
    Document,
    EmbedderError,
    InputError,
    Kind,
    Role,
    State,
    Turn,
    clip,
    count_tokens,
)

PASTE_TOKENS = 20_000  # of a document that is not archived: one sent in private, or one that is only replied to
PASTE_PAGES = 100
CHARS_A_TOKEN = 4
PICTURE = "picture:"
MOST_IN_VIEW = 10  # an album's size
DESCRIPTION_TOKENS = 1500  # with room for a model that reasons first
_DESCRIBE = (
    "Describe each picture in one or two sentences, so that it can be found by words later: what it shows, colours, "
    "and any names, prices or dates that can be read. No preamble. Write in the language with the code {language}."
)

log = logging.getLogger(__name__)


def marker(chat: Chat, text: str, files: tuple[str, ...] = ()) -> Turn:
    """Make a turn that tells the model what became of a file or a link."""
    return Turn(
        role=Role.USER,
        kind=Kind.DOCUMENT,
        state=State.DONE,
        text=text,
        files=files,
        sender=chat.sender,
        at=chat.now,
    )


async def take_links(chat: Chat, links: Sequence[str]) -> list[Turn]:
    """Read the links in a person's own message. An address that a model or a page wrote could carry a memory out."""
    turns = []
    for link in links[:LINKS_PER_MESSAGE]:
        try:
            await chat.services.alerts.spend_one(chat.memory.id)
            chat.screen.progress(_("Reading the link…"))
            page = await read_link(link, chat.services.settings.link_hosts)
            turns.append(await keep_document(chat, page, link))
        except LimitError:
            turns.append(marker(chat, f"[The link {link} was not read.]"))
        except MediaError as error:
            await chat.say(_("I did not read {link}").format(link=link) + f"\n{error}")
            turns.append(marker(chat, f"[The link {link} was not read: {error.cause}.]"))
    if len(links) > LINKS_PER_MESSAGE:
        await chat.say(too_many_links())
        turns.append(marker(chat, f"[The links after the first {LINKS_PER_MESSAGE} were not read.]"))
    return turns


async def keep_document(chat: Chat, document: Document, link: str | None = None) -> Turn:
    """Archive the document, and return the turn that says so. In private mode the turn holds its text instead."""
    what = f"page {document.title} at {link}" if link else f"document {document.title}"
    if (await chat.conversation()).private:
        return marker(chat, f"[The user sent the {what}]\n{as_paste(document)}")
    if not await chat.memory.documents.has(document):
        size = sum(len(page.text) for page in document.pages) // CHARS_A_TOKEN
        await chat.services.ledger.account(chat.memory.id, Purpose.MEMORY)(Usage(size))  # indexing is work too
    stored = await chat.memory.documents.add(document, chat.now, sender=chat.sender)

    def progress(done: int, total: int) -> None:
        chat.screen.progress(_("Reading… {percent}%").format(percent=100 * done // max(1, total)))

    with suppress(EmbedderError):  # it is found by words until the index catches up
        await chat.unless_stopped(chat.memory.update_index(progress, replies=False))
    return marker(chat, f"[The user sent the {what}, which is now in the archive.]", (stored.reference,))


def as_paste(document: Document) -> str:
    pages = "\n".join(f"[{page.place or ''}] {page.text}" for page in document.pages[:PASTE_PAGES])
    start = clip(pages, PASTE_TOKENS)
    return start if start == pages and len(document.pages) <= PASTE_PAGES else f"{start}\n[The rest was not read.]"


async def confirm_document(chat: Chat, document: Document) -> None:
    words = first_words(" ".join(page.text for page in document.pages[:PASTE_PAGES]))
    text = f"📄 {document.title}\n" + _("It begins: “{words}”").format(words=words)
    await chat.say(text, quiet=True)  # the answer follows


def too_many_links() -> str:
    text = _("I open only the first links of a message, up to {count}. Send the others separately.")
    return text.format(count=LINKS_PER_MESSAGE)


def cannot_see() -> str:
    return _("This model can't see pictures, so I can only go by your words.")


async def with_photos(chat: Chat, said: Turn, photos: Mapping[str, str]) -> Turn:
    """Add a model's description of the photos to the turn. They are given as data URLs, by reference."""
    models = chat.services.models
    reply = Reply()
    model = models.chosen(chat.preferences.model)

    def compose(abilities: Abilities) -> Request:
        if not abilities.vision:
            raise UsageError(cannot_see())
        task = Message("user", _DESCRIBE.format(language=language()), tuple(photos.values()))
        return plainly([task], DESCRIPTION_TOKENS)(abilities)

    try:
        await models.answer(model, compose, reply, chat.services.ledger.account(chat.memory.id, Purpose.CHAT))
    except UsageError as error:
        await chat.say(str(error))
        if not said.text:
            return said
    except ModelError as error:
        log.warning("A photo is stored without a description", exc_info=error)
    chat.pictures.update(photos)
    description = " ".join(reply.text.split()) or "not seen"
    files = tuple(PICTURE + file for file in photos)
    return replace(said, text=f"{said.text}\n{PHOTO_MARK}{description}]".lstrip(), files=files)


async def fetch_pictures(chat: Chat, files: Sequence[str]) -> tuple[str, ...]:
    """Fetch the pictures among the files again, for a follow-up. Its description stands in for a lost one."""
    wanted = [file.removeprefix(PICTURE) for file in files if file.startswith(PICTURE)][-MOST_IN_VIEW:]
    for file in wanted:
        if file not in chat.pictures:
            with suppress(UsageError, InputError):
                chat.pictures[file] = await prepare_image(await chat.screen.download(file))
    return tuple(chat.pictures[file] for file in wanted if file in chat.pictures)


def no_transcriber() -> str:
    return _("I can't listen to recordings here, so please type it. The bot's owner can set TRANSCRIPTION_MODEL.")


async def transcript(chat: Chat, audio: bytes) -> str:
    """Return what was said. The person sees it too, and so can tell when they were misheard."""
    settings, models = chat.services.settings, chat.services.models
    if not (model := settings.transcription_model):
        raise UsageError(no_transcriber())
    chat.screen.progress(_("Listening…"))
    charge = chat.services.ledger.account(chat.memory.id, Purpose.CHAT)
    if model.startswith(EMBEDDED_PREFIX):
        text = await transcribe_locally(audio, model.removeprefix(EMBEDDED_PREFIX))
        await charge(Usage(count_tokens(text)))
    else:
        name = f"recording.{extension(audio) or 'ogg'}"
        try:
            text = await transcribe(models.endpoint(model), name, audio, settings.llm_timeout, charge)
        except ModelError as error:
            log.warning("Transcription failed", exc_info=error)
            raise UsageError(_("I could not transcribe that just now. Send it again, or type it.")) from None
    if is_phantom(text):
        raise UsageError(_("I heard no words in that. Could you say it again?"))
    await chat.say(f"🎤 {text}")
    return text
