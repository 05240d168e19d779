"""ChatGPT's export: a list of conversations, each a tree of messages."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import ValidationError

from memory.import_export.formats.assistants import kept_branch, saved_memory
from memory.import_export.history import (
    FileModel,
    ImportedTurn,
    Item,
    ReadOptions,
    Skipped,
    SkipReason,
    Text,
    Timestamp,
    digest,
    imported_conversation,
    origin_of,
)
from memory.import_export.json_stream import OPENED, values
from memory.import_export.source import Source
from memory.profile import INSTRUCTIONS
from memory.records import Entry, Role, State, Turn

_SHOWN_TYPES = ("text", "multimodal_text")
_CONTEXT_FIELDS = ("model_set_context", "user_profile", "user_instructions")
# A widget is "\ue200type\ue202argument\ue202…\ue201". Only some of them show words.
_WIDGET = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")
_WIDGET_WORDS = re.compile(r'\w*entity\ue202\[\s*"[^"]*",\s*"((?:[^"\\]|\\.)*)"|(?:url|video)\ue202([^\ue202]*)')
_MARKS = re.compile(
    r"[\ue200-\ue206]| ?【[^【】†\n]{1,40}†[^【】\n]{0,200}】| ?:contentReference\[oaicite:\d+\]\{index=\d+\}"
)
_SIGN_OF_MARKS = re.compile("[\ue200-\ue206†{]")  # most answers have none, and are spared the slower patterns
_WRITING_FENCE = re.compile(r"^:::(?:writing\{.*\})? *(?:\n|$)", re.MULTILINE)
_MEMORY_NUMBER = re.compile(r"^\d+\. (?:\[(\d{4}-\d\d-\d\d)\]\.? *)?", re.MULTILINE)


class Part(FileModel):
    content_type: str | None = None
    text: Text | None = None


class Content(FileModel):
    content_type: str = "text"
    parts: list[Text | Part | None] | None = None
    model_set_context: Text | None = None
    user_profile: Text | None = None
    user_instructions: Text | None = None


class Author(FileModel):
    role: str


class Metadata(FileModel):
    is_visually_hidden_from_conversation: bool | None = None
    is_user_system_message: bool | None = None


class Message(FileModel):
    author: Author
    content: Content | None = None
    create_time: Timestamp | None = None
    recipient: str | None = None
    channel: str | None = None
    metadata: Metadata | None = None

    @property
    def shown(self) -> bool:
        flags = self.metadata or Metadata()
        return (
            self.author.role in tuple(Role)
            and (self.content is None or self.content.content_type in _SHOWN_TYPES)
            and self.recipient in (None, "all")
            and self.channel in (None, "final")
            and not (flags.is_visually_hidden_from_conversation or flags.is_user_system_message)
        )

    @property
    def text(self) -> str:
        parts = (part.text if isinstance(part, Part) else part for part in (self.content and self.content.parts) or ())
        text = "\n".join(filter(None, parts))
        return _as_seen(text) if self.author.role == Role.ASSISTANT else text


class Node(FileModel):
    message: Message | None = None
    parent: str | None = None


class Chat(FileModel):
    mapping: dict[str, Node]
    id: str | None = None
    conversation_id: str | None = None
    title: Text | None = None
    create_time: Timestamp | None = None
    current_node: str | None = None
    is_do_not_remember: bool | None = None

    def messages(self, now: datetime) -> Iterator[tuple[str, Message, datetime]]:
        """Those of the branch that the user kept. One without a time has that of the one before."""
        parents = {key: node.parent for key, node in self.mapping.items()}
        leaf = self.current_node
        if leaf not in parents:
            leaf = max(parents.keys() - parents.values(), key=self._recency, default=None)
        branch = [(key, message) for key in kept_branch(parents, leaf) if (message := self.mapping[key].message)]
        at = self.create_time or next((message.create_time for _, message in branch if message.create_time), now)
        for key, message in branch:
            at = message.create_time or at
            yield key, message, at

    def _recency(self, key: str) -> tuple[float, str]:
        message = self.mapping[key].message
        return message.create_time.timestamp() if message and message.create_time else 0, key


def read(sources: Sequence[Source], options: ReadOptions) -> Iterator[Item]:
    # Conversations carry copies of the whole memory. Only the newest copy lacks what the user has deleted since.
    newest: dict[str, tuple[datetime, str]] = {}
    for chat in _chats(sources):
        if chat is None:
            yield Skipped(SkipReason.BROKEN_CONVERSATION)
            continue
        count = sum(node.message is not None for node in chat.mapping.values())
        if chat.is_do_not_remember:
            yield Skipped(SkipReason.PRIVATE, count)
            continue
        identity = chat.conversation_id or chat.id or (chat.title, chat.create_time)
        conversation = imported_conversation("chatgpt", identity, title=chat.title)
        messages = list(chat.messages(options.now))
        yield Skipped(SkipReason.ABANDONED, count - len(messages))
        for key, message, at in messages:
            for field in _CONTEXT_FIELDS:
                if context := getattr(message.content, field, None):
                    newest[field] = max(newest.get(field, (at, "")), (at, context))
            if not message.shown:
                yield Skipped(SkipReason.HIDDEN)
            elif not (text := message.text).strip():
                yield Skipped(SkipReason.EMPTY)
            else:
                role, origin = Role(message.author.role), origin_of("chatgpt", identity, key)
                yield ImportedTurn(conversation, Turn(role=role, text=text, at=at, state=State.IMPORTED, origin=origin))
    for field, (at, context) in newest.items():
        yield from (entry for entry in _memories(field, context, at, options.now) if entry.value)


def _chats(sources: Sequence[Source]) -> Iterator[Chat | None]:
    for source in sources:
        for _, value in values(source, opened=[""]):
            if value is not OPENED:
                try:
                    yield Chat.model_validate(value)
                except ValidationError:
                    yield None


def _as_seen(text: str) -> str:
    def words(widget: re.Match[str]) -> str:
        shown = _WIDGET_WORDS.match(widget[2])
        return widget[1] + (shown[1] or shown[2] or "").replace('\\"', '"') if shown else ""

    if ":::writing{" in text:
        text = _WRITING_FENCE.sub("", text)
    if _SIGN_OF_MARKS.search(text):
        text = _MARKS.sub("", _WIDGET.sub(words, text))
    return text.strip()


def _memories(field: str, context: str, at: datetime, now: datetime) -> Iterator[Entry]:
    if field == "model_set_context":  # "1. [2024-05-08]. Has a cat."
        pieces = [None, *_MEMORY_NUMBER.split(context)]
        for day, text in zip(pieces[::2], pieces[1::2], strict=True):
            said_at = at
            with suppress(ValueError):
                said_at = max(datetime.fromisoformat(f"{day}T12:00Z"), datetime.fromtimestamp(0, UTC))
            yield saved_memory(f"chatgpt_{digest((text or '').split())[:8]}", text or "", said_at, now)
        return
    # The user's own words stand in a fence, after a preamble for the model.
    text = context.partition("```")[2].rpartition("```")[0] if "```" in context else context
    if field == "user_instructions":
        yield saved_memory("chatgpt", text, at, now, topic=INSTRUCTIONS)
    else:
        yield saved_memory("chatgpt_about", text, at, now)
