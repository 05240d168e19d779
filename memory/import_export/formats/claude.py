"""Claude's export: a list of conversations, and a file of memories."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from pydantic import ValidationError

from memory.import_export.folder import split_front_matter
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
from memory.records import Entry, Kind, Role, State, Turn

_MARKUP = re.compile(
    r"<antThinking>.*?(?:</antThinking>|\Z)|</?antArtifact\b[^<>]*>"
    r"|```\s*This block is not supported on your current device yet\.\s*```",
    re.DOTALL,
)
_HEADING = re.compile(r"#+ (.+)|\*{1,2}([^*]+)\*{1,2}:?")


class Block(FileModel):
    type: str = "text"
    text: Text | None = None

    @property
    def hidden(self) -> bool:
        return "thinking" in self.type or "tool" in self.type


class Attachment(FileModel):
    file_name: Text | None = None
    extracted_content: Text | None = None


class Message(FileModel):
    sender: Literal["human", "assistant"]
    uuid: str | None = None
    parent_message_uuid: str | None = None
    created_at: Timestamp | None = None
    text: Text | None = None
    content: list[Block] | None = None
    attachments: list[Attachment] | None = None

    @property
    def seen(self) -> str:
        # Where there are blocks, `text` runs them all together, reasoning included.
        blocks = self.content or [Block(text=self.text)]
        text = "\n\n".join(block.text for block in blocks if block.text and not block.hidden)
        return text if self.sender == "human" else _MARKUP.sub("", text).strip()


class Chat(FileModel):
    chat_messages: list[Message]
    uuid: str | None = None
    name: Text | None = None
    created_at: Timestamp | None = None
    current_leaf_message_uuid: str | None = None

    def kept(self) -> list[tuple[str, Message]]:
        """The branch that the user kept. Older exports name no parents, and are read in order."""
        messages = {message.uuid or str(number): message for number, message in enumerate(self.chat_messages)}
        if not any(message.parent_message_uuid in messages for message in messages.values()):
            return list(messages.items())
        before = dict(zip(messages, [None, *messages], strict=False))
        parents = {key: message.parent_message_uuid or before[key] for key, message in messages.items()}
        times = {key: message.created_at.timestamp() if message.created_at else 0 for key, message in messages.items()}
        inner, leaf = set(parents.values()), self.current_leaf_message_uuid
        if leaf not in messages:
            leaf = max((key for key in reversed(messages) if key not in inner), key=times.__getitem__, default=None)
        return [(key, messages[key]) for key in kept_branch(parents, leaf)]


class MemoryFile(FileModel):
    path: str
    content: Text
    updated_at: Timestamp | None = None


class SavedMemories(FileModel):
    conversations_memory: Text | None = None
    project_memories: dict[str, Text | None] | None = None
    memory_files: list[MemoryFile] | None = None


def read(sources: Sequence[Source], options: ReadOptions) -> Iterator[Item]:
    for source in sources:
        for _, value in values(source, opened=[""]):
            try:
                if isinstance(value, dict) and value.keys() & SavedMemories.model_fields:
                    yield from _memories(SavedMemories.model_validate(value), options.now)
                elif value is not OPENED:
                    yield from _turns(Chat.model_validate(value), options.now)
            except ValidationError:
                yield Skipped(SkipReason.BROKEN_CONVERSATION)


def _turns(chat: Chat, now: datetime) -> Iterator[Item]:
    identity = chat.uuid or (chat.name, chat.created_at)
    conversation = imported_conversation("claude", identity, title=chat.name)
    kept, at = chat.kept(), chat.created_at or now
    yield Skipped(SkipReason.ABANDONED, len(chat.chat_messages) - len(kept))
    for key, message in kept:
        at, origin = message.created_at or at, origin_of("claude", identity, key)
        role = Role.USER if message.sender == "human" else Role.ASSISTANT
        for number, attachment in enumerate(message.attachments or ()):
            if text := (attachment.extracted_content or "").strip():
                name = attachment.file_name or "pasted text"
                page = Turn(
                    role=role,
                    text=text,
                    at=at,
                    kind=Kind.DOCUMENT,
                    state=State.DONE,
                    speaker=name,
                    origin=f"{origin}#{number}",
                )
                yield ImportedTurn(conversation, page)
        if (text := message.seen).strip():
            yield ImportedTurn(conversation, Turn(role=role, text=text, at=at, state=State.IMPORTED, origin=origin))
        else:
            yield Skipped(
                SkipReason.HIDDEN if any(block.hidden for block in message.content or ()) else SkipReason.EMPTY
            )


def _memories(saved: SavedMemories, now: datetime) -> Iterator[Entry]:
    yield from _paragraphs("claude", saved.conversations_memory or "", now, now)
    for project, text in (saved.project_memories or {}).items():
        yield from _paragraphs(f"claude_{digest(project)[:6]}", text or "", now, now)
    for file in saved.memory_files or ():
        _, text = split_front_matter(file.content)
        yield from _paragraphs(f"claude_{digest(file.path)[:6]}", text, file.updated_at or now, now)


def _paragraphs(scope: str, text: str, said_at: datetime, now: datetime) -> Iterator[Entry]:
    """Keyed by heading and place, so that a later export's rewording supersedes an earlier one's."""
    section, counts = scope, Counter[str]()
    for line in map(str.strip, text.splitlines()):
        if heading := _HEADING.fullmatch(line):
            section = "_".join([scope, *re.findall(r"\w{1,30}", (heading[1] or heading[2]).lower())[:4]])
        elif re.search(r"\w", line):
            counts[section] += 1
            yield saved_memory(f"{section}_{counts[section]}", re.sub(r"^[-*•] ", "", line), said_at, now)
