"""Where a change goes in the logbook: which entry it means, and under which key it is filed."""

import re
from collections.abc import Sequence

from memory.consolidation.patch import Change
from memory.consolidation.template import Template
from memory.records import Entry, Event, Turn
from memory.text.matching import capitalised, wording

_MANY_VALUED = re.compile(r"reject|dislik|avoid|exclud|allerg")  # keys are in English, whatever the user's language


def meant(change: Change, source: Turn, entries: Sequence[Entry]) -> Entry | None:
    """The entry that the change means, however it spells the key."""
    keys = set(map(spelling, _keys(change.key, source)))
    named = (e for e in entries if spelling(e.topic) == spelling(change.topic) and spelling(e.key) in keys)
    return next((entry for entry in named if not is_anothers(entry, source)), None)


def place(change: Change, source: Turn, entries: Sequence[Entry], template: Template) -> tuple[str, str]:
    """Its topic and key. A rejected or listed thing that nobody took back is not pushed out by the next one."""
    if not (old := meant(change, source, entries)):
        topic = next((e.topic for e in entries if spelling(e.topic) == spelling(change.topic)), change.topic.casefold())
        taken = {entry.key for entry in entries if entry.topic == topic}
        return topic, next((key for key in _keys(change.key, source) if key not in taken), change.key)
    is_list = _MANY_VALUED.search(old.key) or template.is_list(old.topic, old.key)
    if is_list and change.op == "set" and change.value and not change.refutes:
        items = capitalised(old.value or "") or wording(old.value or "").words
        is_meant = wording(change.value, source.text).among(items) or wording(old.key).among(wording(source.text).names)
        if items and not is_meant:
            for word in sorted(re.findall(r"\w{3,}", change.value), key=str.islower):
                if wording(word).words:
                    return old.topic, f"{old.key}_{word.casefold()}"
    return old.topic, old.key


def is_anothers(record: Entry | Event | Turn, source: Turn) -> bool:
    """One speaker never changes what another told."""
    if record.sender and source.sender:
        return record.sender != source.sender
    name = record.speaker if isinstance(record, Turn) else record.about
    return bool(name and source.speaker and name != source.speaker)


def spelling(name: str) -> str:
    return " ".join(re.split(r"[\s_()-]+", name.casefold())).strip()


def _keys(key: str, source: Turn) -> tuple[str, ...]:
    """Where several people have the same key, all but the first add who they are."""
    return key, *(f"{key} ({name})" for name in (source.speaker, source.sender) if name)
