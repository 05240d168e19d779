"""Turns a proposed change into an entry, or refuses it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from memory.consolidation.filing import meant, place, spelling
from memory.consolidation.guards.evidence import Claim
from memory.consolidation.guards.grounds import UNCITED, Grounds, Refusal
from memory.consolidation.patch import MAX_TRIGGERS, Change
from memory.consolidation.profile import INSTRUCTIONS, PLANS
from memory.records import ORDINARY, Author, Entry, Turn
from memory.recurrence import FARTHEST
from memory.text.dates import anchored, time_in, undated
from memory.text.secrets import redact

CORRECTED = 0.7  # what the user took the trouble to correct matters at least this much
MOST_TOPICS = 3  # that one turn may retract from without naming the entries; more looks like a model wiping all

# Topics and keys are in English, whatever the user's language.
_OWN_NAME = re.compile(
    r"(?:identity|personal|user|profile|about|basic|general|bio|client|name).*/(?:first |full |preferred |nick)?name"
    r"|.*/(?:user|my) ?name"
)


async def judge_changes(changes: Sequence[Change], grounds: Grounds) -> list[Entry | Refusal]:
    """In the order said, each against the profile as those before it leave it."""
    verdicts = []
    for change in sorted(changes, key=lambda change: max(change.sources, default=0)):
        ended = {other.topic for other in changes if other.op == "retract" and other.sources == change.sources}
        verdicts.append(entry := await judge_change(change, grounds, sweeping=len(ended) > MOST_TOPICS))
        if isinstance(entry, Entry):
            others = [e for e in grounds.entries if (e.topic, e.key) != (entry.topic, entry.key)]
            if all(e.said_at <= entry.said_at for e in grounds.entries if (e.topic, e.key) == (entry.topic, entry.key)):
                grounds = replace(grounds, entries=[*others, entry] if entry.value else others)
    return verdicts


async def judge_change(change: Change, grounds: Grounds, *, sweeping: bool = False) -> Entry | Refusal:
    sources = await (_set(change, grounds) if change.op == "set" else _retraction(change, grounds, sweeping))
    if isinstance(sources, Refusal):
        return sources
    old = meant(change, sources[-1], grounds.entries)
    if old and old.author is Author.USER and sources[-1].at <= old.said_at:
        return Refusal("The user has corrected this entry since that turn.")
    entry = _entry(change, sources, old, grounds)
    if any(_repeats(entry, known) for known in grounds.entries):
        return Refusal("The profile already says so.")
    return entry


async def _set(change: Change, grounds: Grounds) -> list[Turn] | Refusal:
    value, labels = change.value or "", (change.label, change.topic_label)
    if refusal := grounds.unfit(
        value, change.topic, f"{change.key}: {value}", change.reason, *labels, *change.triggers
    ):
        return refusal
    path = f"{spelling(change.topic)}/{spelling(change.key)}"
    before = " ".join(e.value or "" for e in grounds.entries if f"{spelling(e.topic)}/{spelling(e.key)}" == path)
    if change.topic == INSTRUCTIONS:  # a quoted message may be anyone's
        grounds = replace(grounds, turns=[replace(turn, quote=None) for turn in grounds.turns])
    subject = f"{change.key} {change.label or ''}".strip()
    claim = Claim(value, subject, before, is_own_name=bool(_OWN_NAME.fullmatch(path)))
    return await grounds.sources(claim, change.sources)


async def _retraction(change: Change, grounds: Grounds, sweeping: bool) -> list[Turn] | Refusal:
    if not (own := grounds.own(change.sources)):
        return UNCITED
    if not (old := meant(change, own[-1], grounds.entries)):
        return Refusal("The profile has no such topic and key.")
    if (own[-1].at, own[-1].id) <= (old.said_at, max(old.sources, default=0)):
        return Refusal("The entry is newer than that turn.")
    evidence = await grounds.evidence(Claim(old.value or "", f"{old.topic} {old.key}"), own)
    if await evidence.ends(by_name=sweeping):
        return own
    value = "" if old.muted or old.secret else f": {old.value}"
    return grounds.unless_confirmed(f"This is over, done or no longer true: {old.topic} {old.key}{value}", own)


def _entry(change: Change, sources: Sequence[Turn], old: Entry | None, grounds: Grounds) -> Entry:
    source = sources[-1]
    value = (
        anchored(change.value or "", source.text, source.at.astimezone(grounds.zone).date())
        if change.op == "set"
        else None
    )
    topic, key = place(change, source, grounds.entries, grounds.template)
    old = old if old and old.key == key else None
    importance = change.importance if change.importance is not None else old.importance if old else ORDINARY
    due = change.due or (time_in(value or "") if topic == PLANS else None)
    due = due and due.replace(tzinfo=due.tzinfo or grounds.zone)
    return Entry(
        topic=topic,
        key=key,
        value=value,
        at=grounds.now,
        said_at=source.at,
        author=grounds.author,
        sources=tuple(sorted({turn.id for turn in sources})),
        about=source.speaker,
        sender=source.sender,
        due=due if value and due and source.at < due < source.at + FARTHEST else None,
        importance=max(importance, CORRECTED) if change.refutes and old else importance,
        reason=redact(change.reason, grounds.secrets) if change.reason else None,
        triggers=change.triggers[:MAX_TRIGGERS] or (old.triggers if old else ()) if value else (),
        refutes=change.refutes and old is not None,
        label=change.label if value else None,
        topic_label=change.topic_label if value else None,
    )


def _repeats(entry: Entry, known: Entry) -> bool:
    values = {undated(each.value or "").casefold().rstrip(".") for each in (entry, known)}
    return (entry.topic, entry.key) == (known.topic, known.key) and len(values) == 1 and entry.due in (None, known.due)
