"""All that a sender saw in a Telegram message, as text and attachments."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from aiogram.enums import ContentType
from aiogram.types import (
    Audio,
    Document,
    ExternalReplyInfo,
    Message,
    MessageEntity,
    MessageOriginChannel,
    MessageOriginChat,
    MessageOriginHiddenUser,
    MessageOriginUser,
    PhotoSize,
    Poll,
    VideoNote,
    Voice,
)

from bot.channels.telegram.decoding import UNDECODED, undecoded
from bot.queue.incoming import Attachment

# Formatting that changes what the words mean.
_MARKS = {"code": ("`", "`"), "pre": ("```\n", "\n```"), "strikethrough": ("~~", "~~"), "blockquote": ("> ", "")}
_UNREADABLE = {
    ContentType.VIDEO: "a video",
    ContentType.ANIMATION: "an animation",
    ContentType.STORY: "a story",
    ContentType.GAME: "a game",
    ContentType.INVOICE: "an invoice",
    ContentType.PAID_MEDIA: "paid media",
}
# In JSON that has no model here: the fields that make up one line, in reading order, and those that no reader sees.
_LINE_FIELDS = ("label", "summary", "text", "expression", "alternative_text", "url", "caption", "credit")
_TECHNICAL_FIELDS = {"type", "id", "align", "valign", "style", "language", "name", "user", "data", "format"}


def text_of(message: Message) -> str:
    """Empty for a service message."""
    words = _with_marks(message.text or message.caption or "", message.entities or message.caption_entities or ())
    keyboard = message.reply_markup.inline_keyboard if message.reply_markup else ()
    links = [f"[button: {key.text} {key.url}]" for row in keyboard for key in row if key.url]
    return "\n".join(filter(None, [_describe_content(message), words, *links]))


def quote_of(message: Message) -> str | None:
    if message.quote:
        return message.quote.text
    earlier = message.reply_to_message
    attachments = attachments_of(earlier or message.external_reply)
    files = [f"[{each.kind} {each.name}]" if each.name else f"[{each.kind}]" for each in attachments]
    return "\n".join(filter(None, [text_of(earlier) if earlier else "", *files])) or None


def attachments_of(message: Message | ExternalReplyInfo | None) -> tuple[Attachment, ...]:
    if not message:
        return ()
    if message.photo:
        largest = max(message.photo, key=lambda size: size.width)
        return (Attachment(kind="photo", **_file("photo", largest)),)
    if sound := message.voice or message.audio or message.video_note:
        return (Attachment(kind="voice", seconds=sound.duration, **_file("file", sound)),)
    if (file := message.document) and not message.animation:
        return (Attachment(kind="document", name=file.file_name or "", **_file("file", file)),)
    return ()


def _file(prefix: str, file: PhotoSize | Voice | Audio | VideoNote | Document) -> dict[str, Any]:
    return {"file": f"{prefix}:{file.file_id}", "identity": file.file_unique_id, "size": file.file_size or 0}


def contact_card(message: Message) -> str | None:
    """A shared contact as vCards: the name and number that the chat shows, and the phone's own card if it sent one."""
    if not (contact := message.contact):
        return None
    name, phone = (
        re.sub(r"([\\,;])", r"\\\1", " ".join(text.split()))
        for text in (f"{contact.first_name} {contact.last_name or ''}", contact.phone_number)
    )
    return f"BEGIN:VCARD\nVERSION:3.0\nFN:{name}\nTEL:{phone}\nEND:VCARD\n{contact.vcard or ''}"


def forwarded_from(message: Message) -> str | None:
    """The name of a forward's author. None if the message is the sender's own."""
    match message.forward_origin:
        case MessageOriginUser(sender_user=author):
            return author.full_name
        case MessageOriginChat(sender_chat=chat) | MessageOriginChannel(chat=chat):
            return chat.full_name
        case MessageOriginHiddenUser(sender_user_name=name):
            return name
    # An origin of an unknown kind still makes the words someone else's.
    return "someone" if undecoded(message, "forward_origin") is not None else None


class _Insertion(NamedTuple):
    """A mark to put into a text. They sort in reading order: at one offset, marks close before others open."""

    offset: int
    opens: bool
    nesting: int
    mark: str


def _with_marks(text: str, entities: Sequence[MessageEntity]) -> str:
    insertions = []
    for entity in entities:
        opening, closing = ("", f" ({entity.url})") if entity.url else _MARKS.get(entity.type, ("", ""))
        insertions.append(_Insertion(entity.offset, opens=True, nesting=-entity.length, mark=opening))
        insertions.append(_Insertion(entity.offset + entity.length, opens=False, nesting=-entity.offset, mark=closing))
    units = bytearray(text.encode("utf-16-le"))  # offsets count UTF-16 units
    for insertion in sorted(insertions, reverse=True):
        start = 2 * insertion.offset
        units[start:start] = insertion.mark.encode("utf-16-le")
    return units.decode("utf-16-le", "replace")


def _describe_content(message: Message) -> str:
    """What the message holds besides its text, its caption and its attachments."""
    if sticker := message.sticker:
        return f"[sticker {sticker.emoji or ''}]"
    if place := message.location:
        named = f"{message.venue.title}, {message.venue.address}, " if message.venue else ""
        return f"[location: {named}{place.latitude}, {place.longitude}]"
    if card := message.contact:
        return f"[contact card: {card.first_name} {card.last_name or ''}, {card.phone_number}]"
    if poll := message.poll:
        return _describe_poll(poll)
    if checklist := message.checklist:
        items = (f"{task.text} (done)" if task.completion_date else task.text for task in checklist.tasks)
        return f"[checklist: {checklist.title}: {'; '.join(items)}]"
    if dice := message.dice:
        return f"[{dice.emoji} rolled {dice.value}]"
    if words := _words_in(undecoded(message, "rich_message")).strip():
        return words
    if message.content_type == ContentType.UNKNOWN:
        return _describe_unknown(message)
    kind = _UNREADABLE.get(ContentType(message.content_type))
    return f"[{kind}, which the assistant cannot open]" if kind else ""


def _describe_poll(poll: Poll) -> str:
    options = []
    for number, option in enumerate(poll.options):
        notes = [f"votes: {option.voter_count}"] if poll.total_voter_count else []
        if number == poll.correct_option_id or number in (poll.correct_option_ids or ()):
            notes.append("correct")
        options.append(f"{option.text} ({', '.join(notes)})" if notes else option.text)
    facts = {
        "Voters": poll.total_voter_count,
        "Description": poll.description,
        "Explanation": poll.explanation,
        "Several answers allowed": "yes" if poll.allows_multiple_answers else None,
        "Closed": "yes" if poll.is_closed else None,
        "Closes": poll.close_date,
    }
    rest = "".join(f" | {name}: {value}" for name, value in facts.items() if value)
    return f"[{'quiz' if poll.type == 'quiz' else 'poll'}: {poll.question} Options: {'; '.join(options)}{rest}]"


def _describe_unknown(message: Message) -> str:
    """Names a kind of content that is newer than aiogram, and gives whatever words it holds."""
    fields = {name.removeprefix(UNDECODED): value for name, value in (message.model_extra or {}).items()}
    fields.pop("forward_origin", None)
    kind = ", ".join(fields).replace("_", " ") or "content"
    if words := _words_in(fields).strip():
        return f"[{kind}, of which the assistant can read only these words]\n{words}"
    return f"[{kind}, which the assistant cannot open]"


def _words_in(node: Any) -> str:
    """The text in any JSON, such as a rich message's blocks, so that a new kind of block needs no code."""
    if isinstance(node, str):
        return node
    if isinstance(node, list):  # the pieces of one line
        return "".join(map(_words_in, node))
    if not isinstance(node, dict):
        return ""
    first_line = " ".join(_words_in(node[name]) for name in _LINE_FIELDS if name in node)
    lines = [first_line]
    for name, value in node.items():
        if name in _LINE_FIELDS or _is_technical(name):
            continue
        if isinstance(value, list):
            lines += map(_block_or_row, value)
        elif (words := _words_in(value)) not in first_line:  # a hashtag or a mention repeats its own text
            lines.append(words)
    return "\n".join(filter(None, lines))


def _block_or_row(item: Any) -> str:
    return " | ".join(map(_words_in, item)) if isinstance(item, list) else _words_in(item)


def _is_technical(field: str) -> bool:
    """Goes by the last word, so that `file_id` and `mime_type` count too."""
    return field.rpartition("_")[-1] in _TECHNICAL_FIELDS
