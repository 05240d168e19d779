"""Turns a proposed change into an entry under the right topic and key, or refuses it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from memory.consolidation.guards.context import UNCITED, GuardContext, Refusal, is_anothers
from memory.consolidation.guards.evidence import Claim
from memory.consolidation.patch import MAX_TRIGGERS, Change
from memory.lists.items import is_same_topic, item_meant, plain_name
from memory.pages.names import page_meant
from memory.profile import INSTRUCTIONS, PLANS, is_list
from memory.records import ORDINARY, Author, Entry, Turn
from memory.recurrence import FARTHEST
from memory.template import Template
from memory.text.dates import anchored, time_in, undated
from memory.text.matching import capitalised, wording
from memory.text.secrets import redact

CORRECTED = 0.7  # what the user took the trouble to correct matters at least this much
MOST_TOPICS = 3  # that one turn may retract from without naming the entries; more looks like a model wiping all

# Topics and keys are in English, whatever the user's language.
_OWN_NAME = re.compile(
    r"(?:identity|personal|user|profile|about|basic|general|bio|client|name).*/(?:first |full |preferred |nick)?name"
    r"|.*/(?:user|my) ?name"
)

_MANY_VALUED = re.compile(r"reject|dislik|avoid|exclud|allerg")  # keys are in English, whatever the user's language


async def judge_changes(changes: Sequence[Change], context: GuardContext) -> list[Entry | Refusal]:
    """In the order said, each against the profile as those before it leave it."""
    verdicts = []
    order = {turn.id: place for place, turn in enumerate(context.turns, 1)}  # imported chats are numbered in any order
    for change in sorted(changes, key=lambda change: max((order.get(turn, 0) for turn in change.sources), default=0)):
        ended = {other.topic for other in changes if other.op == "retract" and other.sources == change.sources}
        verdicts.append(entry := await judge_change(change, context, sweeping=len(ended) > MOST_TOPICS))
        if isinstance(entry, Entry):
            others = [e for e in context.entries if e.place != entry.place]
            if all(e.said_at <= entry.said_at for e in context.entries if e.place == entry.place):
                context = replace(context, entries=[*others, entry] if entry.value else others)
    return verdicts


async def judge_change(change: Change, context: GuardContext, *, sweeping: bool = False) -> Entry | Refusal:
    is_the_users = change.topic == INSTRUCTIONS or is_list(change.topic)  # whomever an item is for
    subject = None if is_the_users else page_meant(change.subject, context.entries)
    change = change.model_copy(update={"subject": subject})
    sources = await (_set(change, context) if change.op == "set" else _retraction(change, context, sweeping))
    if isinstance(sources, Refusal):
        return sources
    old = _entry_meant(change, sources[-1], context.entries)
    if old and old.author is Author.USER and sources[-1].at <= old.said_at:
        return Refusal("The user has corrected this entry since that turn.")
    entry = _new_entry(change, sources, old, context)
    if context.author is Author.CONSOLIDATION and is_shared_copy(entry, sources):
        return Refusal("The user's group keeps this item.")
    if any(_repeats(entry, known) for known in context.entries):
        return Refusal("The profile already says so.")
    return entry


def is_shared_copy(entry: Entry, sources: Sequence[Turn]) -> bool:
    """Whether it is an item or a plan that its turn has passed on to a group."""
    if not (entry.value and (is_list(entry.topic) or entry.topic == PLANS)):
        return False
    names = [wording(entry.value), wording(entry.key)]
    items = [wording(text) for turn in sources for text in turn.shared]
    return any(item.covers(name, share=1) or name.covers(item, share=1) for item in items for name in names)


async def _set(change: Change, context: GuardContext) -> list[Turn] | Refusal:
    value, labels = change.value or "", (change.label, change.topic_label, change.subject)
    if refusal := context.check_content(
        value, change.topic, f"{change.key}: {value}", change.reason, *labels, *change.triggers
    ):
        return refusal
    path = f"{plain_name(change.topic)}/{plain_name(change.key)}"
    on_page = (entry for entry in context.entries if entry.subject == change.subject)
    before = " ".join(e.value or "" for e in on_page if f"{plain_name(e.topic)}/{plain_name(e.key)}" == path)
    if change.topic == INSTRUCTIONS:  # a quoted message may be anyone's
        context = replace(context, turns=[replace(turn, quote=None) for turn in context.turns])
    subject = f"{change.key} {change.label or ''}".strip()
    is_own_name = bool(not change.subject and _OWN_NAME.fullmatch(path))
    claim = Claim(value, subject, before, is_own_name=is_own_name, page=change.subject)
    return await context.sources(claim, change.sources)


async def _retraction(change: Change, context: GuardContext, sweeping: bool) -> list[Turn] | Refusal:
    if not (own := context.own_turns(change.sources)):
        return UNCITED
    if not (old := _entry_meant(change, own[-1], context.entries)):
        return Refusal("The profile has no such topic and key.")
    if (own[-1].at, own[-1].id) <= (old.said_at, max(old.sources, default=0)):
        return Refusal("The entry is newer than that turn.")
    evidence = await context.evidence(Claim(old.value or "", f"{old.topic} {old.full_key}"), own)
    if await evidence.ends(by_name=sweeping):
        return own
    value = "" if old.muted or old.secret else f": {old.value}"
    return context.unless_confirmed(f"This is over, done or no longer true: {old.topic} {old.full_key}{value}", own)


def _new_entry(change: Change, sources: Sequence[Turn], old: Entry | None, context: GuardContext) -> Entry:
    source = sources[-1]
    value = (
        anchored(change.value or "", source.text, source.at.astimezone(context.zone).date())
        if change.op == "set"
        else None
    )
    topic, key = _topic_and_key(change, source, context.entries, context.template)
    subject = old.subject if old else change.subject
    old = old if old and old.key == key else None
    importance = change.importance
    if importance is None:
        importance = old.importance if old else ORDINARY
    due = change.due or (time_in(value or "") if topic == PLANS else None)
    if due and not due.tzinfo:
        due = due.replace(tzinfo=context.zone)
    triggers = change.triggers[:MAX_TRIGGERS] or (old.triggers if old else ())
    return Entry(
        topic=topic,
        key=key,
        value=value,
        at=context.now,
        said_at=source.at,
        author=context.author,
        sources=tuple(sorted({turn.id for turn in sources})),
        subject=subject,
        sensitive=change.sensitive and topic != INSTRUCTIONS,
        safety=change.safety or bool(old and old.safety),
        yearly=change.yearly if value else None,
        about=source.speaker,
        sender=source.sender,
        due=due if value and due and source.at < due < source.at + FARTHEST else None,
        importance=max(importance, CORRECTED) if change.refutes and old else importance,
        reason=redact(change.reason, context.secrets) if change.reason else None,
        triggers=triggers if value else (),
        refutes=change.refutes and old is not None,
        label=change.label if value else None,
        topic_label=change.topic_label if value else None,
    )


def _repeats(entry: Entry, known: Entry) -> bool:
    values = {undated(each.value or "").casefold().rstrip(".") for each in (entry, known)}
    adds_nothing = entry.due in (None, known.due) and entry.yearly in (None, known.yearly)
    adds_nothing &= entry.sensitive <= known.sensitive
    return entry.place == known.place and len(values) == 1 and adds_nothing


def _entry_meant(change: Change, source: Turn, entries: Sequence[Entry]) -> Entry | None:
    """The entry that the change means, however it spells the key."""
    if is_list(change.topic):
        return item_meant(change.topic, change.key, change.value if change.op == "set" else None, entries)
    keys = set(map(plain_name, _keys(change.key, source)))
    for entry in entries:
        if plain_name(entry.topic) != plain_name(change.topic) or is_anothers(entry, source):
            continue
        if plain_name(entry.full_key) in keys and change.subject in (None, entry.subject):
            return entry
        if plain_name(entry.key) in keys and change.subject == entry.subject:
            return entry
    return None


def _topic_and_key(change: Change, source: Turn, entries: Sequence[Entry], template: Template) -> tuple[str, str]:
    """Where the change is filed. A rejected or listed thing that nobody took back is not pushed out by the next one."""
    if not (old := _entry_meant(change, source, entries)):
        alike = (entry.topic for entry in entries if is_same_topic(entry.topic, change.topic))
        topic = next(alike, change.topic.casefold())
        taken = {entry.key for entry in entries if (entry.topic, entry.subject) == (topic, change.subject)}
        return topic, next((key for key in _keys(change.key, source) if key not in taken), change.key)
    has_many_values = _MANY_VALUED.search(old.key) or template.is_list(old.topic, old.key)
    if has_many_values and change.op == "set" and change.value and not change.refutes:
        items = capitalised(old.value or "") or wording(old.value or "").words
        is_meant = wording(change.value, source.text).among(items) or wording(old.key).among(wording(source.text).names)
        if items and not is_meant:
            for word in sorted(re.findall(r"\w{3,}", change.value), key=str.islower):
                if wording(word).words:
                    return old.topic, f"{old.key}_{word.casefold()}"
    return old.topic, old.key


def _keys(key: str, source: Turn) -> tuple[str, ...]:
    """Where several people have the same key, all but the first add who they are."""
    return key, *(f"{key} ({name})" for name in (source.speaker, source.sender) if name)
