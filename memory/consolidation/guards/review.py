"""Judges a whole reply, and asks the model once more about what the checks only doubt."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo

from memory.consolidation.guards.changes import judge_changes
from memory.consolidation.guards.context import GuardContext, Refusal
from memory.consolidation.guards.events import judge_event
from memory.consolidation.patch import Change, MemoryModel, ReportedEvent
from memory.consolidation.prompt import checking_request
from memory.records import Entry, Event, Role, Turn
from memory.text.matching import wording

log = logging.getLogger(__name__)

# A model that takes so many of the assistant's turns for events is copying the conversation out, as a 3B one did.
COPIED_REPLIES = 3


async def review(
    changes: Sequence[Change],
    events: Sequence[ReportedEvent],
    context: GuardContext,
    shown: Sequence[Turn],
    model: MemoryModel,
    known: Sequence[Entry] = (),
) -> tuple[list[Entry], list[Event]]:
    """Return what may be stored. `shown` are the turns that the model may read, and `known` the entries."""
    replies = {turn.id for turn in context.turns if turn.role is Role.ASSISTANT}
    if sum(bool(event.sources) and replies.issuperset(event.sources) for event in events) >= COPIED_REPLIES:
        events = ()

    async def judge(context: GuardContext) -> list[Entry | Event | Refusal]:
        return [*await judge_changes(changes, context), *[await judge_event(event, context) for event in events]]

    verdicts = await judge(context)
    doubts = list(dict.fromkeys(each.doubt for each in verdicts if isinstance(each, Refusal) and each.doubt))
    if doubts and (confirmed := await _second_look(doubts, shown, known, context.zone, model)):
        verdicts = await judge(replace(context, confirmed=confirmed))
    for verdict in verdicts:
        if isinstance(verdict, Refusal):
            log.debug("Refused: %s", verdict.reason)
    entries = [each for each in verdicts if isinstance(each, Entry)]
    return entries, [each for each in verdicts if isinstance(each, Event)]


async def _second_look(
    doubts: Sequence[str], turns: Sequence[Turn], known: Sequence[Entry], zone: tzinfo, model: MemoryModel
) -> set[str]:
    """The doubted statements that the model puts down to the user."""
    # "I got the job!" is true only beside what was known of that job.
    doubted = wording(*doubts)
    related = [entry for entry in known if doubted.among(wording(entry.value or "").words)]
    reply = await model.ask(checking_request(turns, doubts, related, zone))
    if reply.refused and (refused := await model.find_refused(doubts, turns)):
        others = [doubt for doubt in doubts if doubt not in refused]
        return await _second_look(others, turns, known, zone, model) if others else set()
    if len(reply.said_by) != len(doubts):
        return set()
    return {doubt for doubt, speaker in zip(doubts, reply.said_by, strict=True) if speaker == "user"}
