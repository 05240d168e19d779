"""An update in the inbox's terms. Pure: who may send it is decided elsewhere."""

import hmac
import json
import re
from datetime import datetime

from aiogram.types import CallbackQuery, Chat, Message, Update, User

from bot.channels.telegram.message_content import attachments_of, contact_card, forwarded_from, quote_of, text_of
from bot.queue.incoming import Address, Incoming, Interrupt, Person

_COMMAND = re.compile(r"/(?P<name>[A-Za-z]\w*)(?:@(?P<bot>\w+))?(?:\s+|$)", re.ASCII)


def read_update(update: Update, me: User, now: datetime) -> Incoming | None:
    """None for whatever the bot has no use for. `memory` is the chat's id, until a group's own is looked up."""
    origin = f"telegram:{me.id}:update:{update.update_id}"
    if message := update.message:
        return _message(message, me)
    if message := update.edited_message:
        return _edit(message, me, update.update_id, now)
    if press := update.callback_query:
        return _press(press, f"telegram:{me.id}:press:{press.id}", now)
    if stop := update.stopped_message_generation:  # only in private chats, whose id is their user's
        return Incoming(
            origin=origin,
            memory=str(stop.chat.id),
            address=Address(chat=stop.chat.id, topic=stop.message_thread_id),
            person=Person(id=stop.chat.id),
            at=now,
            command="stop",
            interrupts=Interrupt.KEEP,
        )
    return None


def addresses(message: Message, me: User) -> bool:
    """Whether a group's message mentions the bot, or replies to it."""
    text = message.text or text_of(message)
    earlier = message.reply_to_message
    replies = earlier and earlier.from_user and earlier.from_user.id == me.id and not earlier.forum_topic_created
    by_name = any(each.user and each.user.id == me.id for each in message.entities or message.caption_entities or ())
    return bool(replies or by_name or _mention(me).search(text))


def _message(message: Message, me: User) -> Incoming | None:
    # `from` is a placeholder for anonymous admins and channels. A private chat has the id and the name of its person.
    sender = message.sender_chat or message.from_user or (message.chat if message.chat.id > 0 else None)
    text, attachments = text_of(message), attachments_of(message)
    if not sender or getattr(sender, "is_bot", False) or not (text or attachments):
        return None
    command = None if forwarded_from(message) or attachments else _COMMAND.match(text)
    if command and (command["bot"] or me.username or "").lower() != (me.username or "").lower():
        return None
    if command:
        text = text[command.end() :]
    elif message.chat.id < 0:
        text = re.sub(rf"^{_mention(me).pattern}[,:]?\s+", "", text, flags=re.IGNORECASE)
    name = command["name"].lower() if command else None
    quoted = message.reply_to_message
    if quoted and quoted.forum_topic_created:  # every message in a topic replies to its first
        quoted = None
    return Incoming(
        origin=origin_of(message, me.id),
        memory=str(message.chat.id),
        address=_address(message),
        person=_person(sender),
        at=message.date,
        message=message.message_id,
        text=text,
        command=name,
        interrupts=Interrupt.KEEP if name == "stop" else None,
        quote=quote_of(message),
        replies_to=origin_of(quoted, me.id) if quoted else None,
        quoted_at=quoted.date if quoted else None,
        quoted_attachments=attachments_of(message.reply_to_message or message.external_reply),
        quotes_another=message.chat.id < 0 and _author_replied_to(message) not in (None, me.id, sender.id),
        forwarded_from=forwarded_from(message),
        forwarded_at=message.forward_origin.date if message.forward_origin else None,
        contact_card=contact_card(message),
        album=message.media_group_id,
        attachments=attachments,
        has_media=not message.text,
    )


def _edit(message: Message, me: User, update_id: int, now: datetime) -> Incoming | None:
    edited = _message(message, me)
    if not edited:
        return None
    edit = edited.model_copy(update={"origin": f"{edited.origin}@{update_id}", "edits": edited.origin, "at": now})
    if message.location:  # only a live location can be edited
        return edit.model_copy(update={"is_move": True, "quote": None})
    if edit.command:
        emptied = {"command": None, "interrupts": None, "text": "", "quote": None}
        return edit.model_copy(update={"edits_command": True, **emptied})
    return edit


def fingerprint(message: Message, key: str) -> str:
    """A digest of all that the bot uses of a message. Without the key, nobody can test a guess at an erased text."""
    content = [text_of(message), *(each.identity for each in attachments_of(message))]
    return hmac.new(key.encode(), json.dumps(content).encode(), "sha256").hexdigest()


def origin_of(message: Message, bot: int) -> str:
    """A message's key. It has the date, since a new bot, or a chat that was deleted, numbers its messages anew."""
    return f"telegram:{bot}:{message.chat.id}:{message.message_id}:{message.date.timestamp():.0f}"


def _press(press: CallbackQuery, origin: str, now: datetime) -> Incoming | None:
    """Of the message that bears the button only the id is kept, since its text may be what is to be erased."""
    owner, _bar, action = (press.data or "").partition("|")
    if not press.message or not action:
        return None
    name, _space, arguments = action.partition(" ")
    return Incoming(
        origin=origin,
        memory=owner,
        address=_address(press.message) if isinstance(press.message, Message) else Address(chat=press.message.chat.id),
        person=_person(press.from_user),
        at=now,
        message=press.message.message_id,
        text=arguments,
        command=name or "?",
        pressed=True,
    )


def _author_replied_to(message: Message) -> int | None:
    earlier = message.reply_to_message
    author = (earlier.sender_chat or earlier.from_user) if earlier else None
    return author.id if author else None


def _address(message: Message) -> Address:
    return Address(chat=message.chat.id, topic=message.message_thread_id if message.is_topic_message else None)


def _person(sender: User | Chat) -> Person:
    language = sender.language_code if isinstance(sender, User) else None
    return Person(id=sender.id, name=sender.full_name, username=sender.username, language=language)


def _mention(me: User) -> re.Pattern[str]:
    return re.compile(rf"@{re.escape(me.username or '')}\b", re.IGNORECASE)
