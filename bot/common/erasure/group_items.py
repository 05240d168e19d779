"""The items that a person added to their groups from the private chat, and which of them an erasure concerns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.accounts.groups import Group
from bot.chat.services import Services
from bot.queue.incoming import is_person
from memory import DamagedError, Entry, Erasure, Memory, Role, Subject, Turn, matcher


@dataclass(frozen=True, slots=True)
class GroupItem:
    group: Group
    versions: Sequence[Entry]  # as it was added, and its ticks and edits since

    @property
    def name(self) -> str:
        """Stands for it in `Subject.keep`, and in a button."""
        return f"g{self.group.memory_id}:{self.versions[0].id}"

    @property
    def text(self) -> str:
        return self.versions[0].value or ""


@dataclass(frozen=True, slots=True)
class GroupItems:
    found: Sequence[GroupItem] = ()  # with those that the person has chosen to keep
    damaged: Sequence[Group] = ()  # these may hold one, but cannot be read

    def going(self, subject: Subject) -> list[GroupItem]:
        return [item for item in self.found if item.name not in subject.keep]


async def find_group_items(services: Services, memory: Memory, subject: Subject) -> GroupItems:
    """Look in all the person's groups, linked or not. An item is found even if its message was erased before."""
    if not is_person(memory.id):
        return GroupItems()
    has_shared = await memory.sharing.has_shared()
    if not (has_shared or await services.groups.links.of(int(memory.id))):
        return GroupItems()
    erasure = await memory.preview(replace(subject, keep=frozenset())) if has_shared else Erasure()
    turns = [turn for turn in erasure.turns if turn.shared]
    found, damaged = [], []
    for group in await services.groups.of_person(memory.id):
        try:
            async with services.memories.open(group.memory_id) as shared:
                added = await shared.sharing.added_by(memory.id)
        except DamagedError:
            if turns:
                damaged.append(group)
            continue
        found += [GroupItem(group, versions) for versions in added if _is_concerned(versions, subject, turns)]
    return GroupItems(found, damaged)


def _is_concerned(versions: Sequence[Entry], subject: Subject, turns: Sequence[Turn]) -> bool:
    """It has the subject's words. Or its message is itself what is to go, and no words tell its items apart."""
    if _has_words(subject, *(version.value or "" for version in versions)):
        return True
    added = versions[0]
    for turn in turns:
        if turn.at == added.at and added.value in turn.shared:
            is_found_by_meaning = f"turn:{turn.id}" in subject.about and not _has_words(
                subject, turn.text, *turn.shared
            )
            return bool(subject.message) or is_found_by_meaning
    return False


def _has_words(subject: Subject, *texts: str) -> bool:
    return any(matcher(words)(text) for words in (subject.words, *subject.names) if words for text in texts)


async def subject_for(versions: Sequence[Entry], shared: Memory) -> Subject:
    """These versions of an item, its reminder, and the answers that repeat it. What members said stays."""
    subject, ids = Subject(entry=versions[0].id), {entry.id for entry in versions}
    found = await shared.preview(subject)
    staying = Erasure(
        turns=tuple(turn for turn in found.turns if turn.role is Role.USER),
        entries=tuple(entry for entry in found.entries if entry.id not in ids),
        events=found.events,
        reminders=tuple(each for each in found.reminders if each.entry not in ids),
    )
    return replace(subject, keep=frozenset(staying.items))
