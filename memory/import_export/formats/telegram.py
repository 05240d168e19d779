"""Telegram Desktop's result.json: one chat or a whole account. A chat can be huge, so it is read by the message."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, TypeAdapter, ValidationError

from memory.errors import InputError
from memory.import_export.history import (
    FileModel,
    ImportedTurn,
    IsoTime,
    Item,
    Skipped,
    SkipReason,
    Text,
    Timestamp,
    imported_conversation,
    origin_of,
    storable,
)
from memory.import_export.json_stream import OPENED, values
from memory.import_export.source import Source
from memory.records import Conversation, Kind, Role, State, Turn

_CHATS = ("{}", "{}.chats.list[]", "{}.left_chats.list[]")
_LISTS = ("{}.chats", "{}.chats.list", "{}.left_chats", "{}.left_chats.list")
_OPENED = frozenset((*_CHATS, *_LISTS, *(f"{chat}.messages" for chat in _CHATS)))
_UNNAMED = "Deleted account"

Id = Annotated[str, AfterValidator(lambda name: name.removeprefix("user"))]
# Seconds since 1970 or, in an old export, the exporting computer's clock.
Time = Annotated[
    IsoTime, BeforeValidator(lambda at: _SECONDS.validate_python(at).isoformat() if str(at).isdigit() else at)
]
_SECONDS = TypeAdapter[datetime](Timestamp)


class Span(FileModel):
    text: Text = ""
    href: Text | None = None

    def __str__(self) -> str:
        return f"{self.text} ({self.href})" if self.href else self.text


class Message(FileModel):
    id: str
    at: Time = Field(validation_alias=AliasChoices("date_unixtime", "date"))
    edited_at: Time | None = Field(None, validation_alias=AliasChoices("edited_unixtime", "edited"))
    type: str = "message"
    name: Text | None = Field(None, alias="from")
    from_id: Id | None = None
    forwarded_from: Text | None = None  # present but null when the author's account is gone
    via_bot: str | None = None
    text: Text | list[Text | Span] | None = None
    rich_message: object = None

    @property
    def sender(self) -> str | None:
        return self.from_id or self.name

    @property
    def words(self) -> str:
        spans = self.text if isinstance(self.text, list) else [self.text or _rich_text(self.rich_message)]
        return "".join(map(str, spans))


@dataclass
class Chat:
    fields: dict[str, str] = field(default_factory=dict)  # name, type and id
    senders: set[str] = field(default_factory=set)


@dataclass
class Outline:
    """An export's chats and people, from a pass of its own: who the user is must be known before a turn is."""

    sources: Sequence[Source]
    chats: list[Chat] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    owners: set[str] = field(default_factory=set)

    def people(self) -> dict[str, str]:
        """Senders' ids by name, the most talkative first. A name that two share is followed by the id."""
        shared = Counter(self.names.values())
        ranked = ((self.names[sender], sender) for sender, _ in self.counts.most_common())
        return {name if shared[name] == 1 else f"{name} ({sender})": sender for name, sender in ranked}

    def find(self, me: str) -> str | None:
        """The sender with this name or id. An unknown id is someone who never spoke; an unknown name is a mistake."""
        people, wanted = self.people(), me.strip().casefold()
        for name, sender in people.items():
            if wanted in (name.casefold(), sender, f"user{sender}"):
                return sender
        if wanted.isdigit():
            return None
        raise InputError(f"Nobody in this export has that name. Choose from: {', '.join(list(people)[:20])}.")

    def owner(self, user: str | None) -> str | None:
        """The sender with the user's own Telegram id, or else whoever made the export, if it says."""
        if user and user.isdigit() and user in self.names:
            return user
        candidates = self.owners or {sender for chat in self.chats for sender in self._own_side(chat)}
        return next(iter(candidates)) if len(candidates) == 1 else None

    def _own_side(self, chat: Chat) -> set[str]:
        if chat.fields.get("type") == "saved_messages":
            return chat.senders
        if chat.fields.get("type") in ("personal_chat", "bot_chat"):  # these have the other side's id and name
            peer, name = chat.fields.get("id"), chat.fields.get("name")
            return {sender for sender in chat.senders if sender != peer and self.names[sender] != name}
        return set()


def outline(sources: Sequence[Source]) -> Outline:
    found = Outline(sources)
    for number, key, value in _contents(sources):
        if number == len(found.chats):
            found.chats.append(Chat())
        if key == ".messages[]":
            with suppress(ValidationError):  # `read` counts it
                message = Message.model_validate(value)
                if message.sender and not message.sender.startswith("channel"):
                    found.chats[number].senders.add(message.sender)
                    found.names[message.sender] = message.name or _UNNAMED
                    found.counts[message.sender] += 1
        elif key in (".name", ".type", ".id") and isinstance(value, str | int):
            found.chats[number].fields[key[1:]] = storable(str(value))
        elif key == ".personal_information" and isinstance(value, dict) and value.get("user_id"):
            found.owners.add(str(value["user_id"]))
    return found


def read(export: Outline, me: str | None) -> Iterator[Item]:
    conversations = [_conversation(chat) for chat in export.chats]
    for number, key, value in _contents(export.sources):
        if key in ("", ".messages") and value is not OPENED:
            yield Skipped(SkipReason.BROKEN_CONVERSATION)
        elif key == ".messages[]":
            try:
                yield _item(Message.model_validate(value), export.chats[number], conversations[number], me)
            except ValidationError:
                yield Skipped(SkipReason.BROKEN_MESSAGE)


def _contents(sources: Sequence[Source]) -> Iterator[tuple[int, str, object]]:
    """Each value with its chat's number, and its path within that chat. The top of a file counts as a chat."""
    number = -1
    for source in sources:
        for path, value in values(source, _OPENED):
            if path in _CHATS:
                number += 1
            chat = next((chat for chat in reversed(_CHATS) if path.startswith(chat)), None)
            if chat is None:
                raise InputError(f"{source.name} is not as Telegram Desktop wrote it. Import the original result.json.")
            yield number, path.removeprefix(chat), value


def _conversation(chat: Chat) -> Conversation:
    title = chat.fields.get("name") or ("Saved Messages" if chat.fields.get("type") == "saved_messages" else None)
    return imported_conversation("telegram", chat.fields.get("id") or title, title=title)


def _item(message: Message, chat: Chat, conversation: Conversation, me: str | None) -> Item:
    if message.type == "service":
        return Skipped(SkipReason.SERVICE)
    if not (text := message.words).strip():
        return Skipped(SkipReason.EMPTY)
    is_forward = "forwarded_from" in message.model_fields_set
    is_bot = chat.fields.get("type") == "bot_chat" and message.sender == chat.fields.get("id")
    is_mine = me is not None and message.sender == me and not is_forward and not message.via_bot
    turn = Turn(
        role=Role.ASSISTANT if is_bot else Role.USER,
        kind=Kind.OWN if is_mine or is_bot else Kind.FORWARDED,
        speaker=(message.forwarded_from if is_forward else message.name) or _UNNAMED,
        text=text,
        at=message.at,
        state=State.IMPORTED,
        origin=origin_of(conversation.origin, message.id),
    )
    return ImportedTurn(conversation, turn, edited_at=message.edited_at)


def _rich_text(node: object, between: str = "\n") -> str:
    """A rich message is a tree of blocks, whose words are all under keys named "text"."""
    if isinstance(node, list):
        return between.join(filter(None, (_rich_text(child, between) for child in node)))
    if not isinstance(node, dict) or node.get("type") == "thinking":
        return ""
    text = node.get("text")
    own = storable(text) if isinstance(text, str) else _rich_text(text, "")
    rest = _rich_text([value for key, value in node.items() if key not in ("text", "old_text")])
    return "\n".join(filter(None, (own, rest)))
