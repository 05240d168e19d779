"""A vCard file, or a contact that a phone shares, goes onto that person's page."""

from collections.abc import Sequence
from dataclasses import replace

from bot.chat.attachments import keep_document, marker
from bot.chat.context import Chat
from bot.chat.feature import Feature
from bot.chat.formatting import shorten
from bot.chat.services import INDEX
from bot.locales import _, number
from bot.media import limits
from bot.media.contacts import read_contacts
from bot.media.documents import as_title, origin_of
from bot.media.formats import begins_with
from bot.queue.incoming import Attachment, Incoming
from memory import Contact, Document, Page, Turn

SHOWN_WHOLE = 5  # of a file's cards; the others are only named


async def take_cards(chat: Chat, message: Incoming, attachment: Attachment, data: bytes) -> list[Turn] | None:
    if not begins_with(data, "BEGIN:VCARD"):
        return None
    reading = await read_contacts(data)
    contacts = [_as_one(reading.contacts)] if message.contact_card else reading.contacts
    if reading.unreadable:
        await chat.say(_("Contact cards that I could not read: {count}.").format(count=number(reading.unreadable)))
    if len(contacts) > limits.CONTACT_PAGES or (await chat.conversation()).private:
        return [await _keep_as_document(chat, contacts, attachment, data)]

    allowed = [chat.memory.contacts.allowed(each) for each in contacts]
    if allowed != contacts:
        await chat.say(_("I left out some details that this bot's owner does not allow me to keep."))
    contacts = allowed
    async with chat.memory.transaction():
        for entry in await chat.memory.contacts.add([_with_labels(each) for each in contacts], sender=chat.sender):
            await chat.memory.messages.link_all([message.origin], entry=entry.id)
    await chat.services.jobs.schedule(chat.memory.id, INDEX, chat.now)
    await chat.services.features.schedule_jobs(chat.services.jobs, chat.memory)  # a card may have a birthday
    lines = [f"👤 {_summary(each)}" for each in contacts[:SHOWN_WHOLE]]
    if others := ", ".join(each.name for each in contacts[SHOWN_WHOLE:]):
        lines.append(f"👤 {others}")
    await chat.say("\n".join([*lines, _("Saved. /memory and a name shows that person's page.")]))
    cards = "\n".join(filter(None, [*map(_in_full, contacts[:SHOWN_WHOLE]), others]))
    return [marker(chat, f"[The user sent these contacts, which are now saved on their pages.]\n{cards}")]


def _as_one(cards: Sequence[Contact]) -> Contact:
    """Join a shared contact's cards: the name and number that the chat shows, and then the phone's own card."""
    shown, *own = cards
    return Contact(shown.name, tuple(detail for card in (*own, shown) for detail in card.details))


def _with_labels(contact: Contact) -> Contact:
    """Label the contact's dates in the person's language, since the agenda names a date by its label."""
    labels = {"birthday": _("birthday"), "anniversary": _("anniversary"), "date_anniversary": _("anniversary")}
    return replace(contact, details=tuple(replace(each, label=labels.get(each.key)) for each in contact.details))


async def _keep_as_document(chat: Chat, contacts: Sequence[Contact], attachment: Attachment, data: bytes) -> Turn:
    pages = tuple(Page(_in_full(each), each.name) for each in contacts)
    title = as_title(attachment.name) or "contacts"
    turn = await keep_document(chat, Document(title=title, origin=origin_of(data), pages=pages, source=attachment.file))
    if not (await chat.conversation()).private:
        text = _(
            "That is more than {limit} contacts, so I keep them as a document that I can search. "
            "Send someone's card alone to give them a page, and to hear of their birthday."
        )
        await chat.say(text.format(limit=limits.CONTACT_PAGES))
    return turn


def _summary(contact: Contact) -> str:
    values = dict.fromkeys(shorten(detail.value) for detail in contact.details)
    return " · ".join([contact.name, *values])


def _in_full(contact: Contact) -> str:
    return "; ".join([contact.name, *(f"{each.key.replace('_', ' ')}: {each.value}" for each in contact.details)])


FEATURE = Feature(read_file=take_cards)
