"""Running summaries and episodes: those that come with a batch, and those that are owed, as after an erasure."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import partial

from memory.consolidation.batches import BATCH_TOKENS, SHORT_TOKENS, is_packed
from memory.consolidation.guards.context import is_placeholder
from memory.consolidation.patch import MemoryModel, Patch
from memory.consolidation.prompt import EPISODE_TOKENS, SUMMARY_TOKENS, retelling_request
from memory.consolidation.reading import Reading
from memory.db.store import Store
from memory.records import DOCUMENTS_THREAD, NOTES_THREAD, SITTING_GAP, Role, State, Summary, Turn
from memory.template import Template
from memory.text.matching import mentions_any, sentences
from memory.text.secrets import redact, secrets_in
from memory.text.tokens import clip
from memory.transcript import LINE_TOKENS, line_tokens
from memory.visibility import visibility

LOOK_BACK = 1000  # turns searched for a sitting with no episode, so that a run never scans the whole log
RETOLD_TURNS = 80  # the latest of a range; a running summary has the episodes for what came before
RETOLD_EPISODES = 6
PACKED = "packed"  # a counter: short sittings up to this turn shared their calls, and are owed no episode


def cleaned(text: str, tokens: int, turns: Iterable[Turn], template: Template, marked: Iterable[str] = ()) -> str:
    """A model's summary of these turns, fit to be stored. Empty if it says nothing."""
    if is_placeholder(text):
        return ""
    allowed = [line for line in sentences(text.replace("\0", "")) if not mentions_any(line, template.never)]
    return clip(redact(" ".join(allowed), secrets_in(turns).union(marked)), tokens)


def stand_in(turns: Sequence[Turn], tokens: int, template: Template, marked: Iterable[str] = ()) -> str:
    """The user's own words, for when the model gives no summary. Never empty, which would mean blanked."""
    return cleaned(" ".join(turn.text for turn in turns if turn.is_own_words), tokens, turns, template, marked) or "…"


async def is_over(store: Store, last: Turn, now: datetime, *, idle: bool) -> bool:
    """Whether this turn ends its sitting. `idle` says that a sitting with no later turn is over."""
    if following := await store.turns.between(last.conversation, last.id + 1, limit=1):
        return following[0].sitting != last.sitting
    return idle or now - last.at > SITTING_GAP or await _was_replaced(store, last.conversation)


async def owed(store: Store, now: datetime, *, idle: bool) -> list[Summary]:
    """As blank summaries, the most useful first."""
    blanked = await store.summaries.blanked()
    rows = await store.db.rows(
        """SELECT conversation, sitting, max(turns.id) AS last_turn, max(at) AS at FROM turns
           JOIN conversations ON conversations.memory_id = :memory AND conversations.id = conversation
           WHERE turns.memory_id = :memory AND turns.id > :since AND thread NOT IN (:documents, :notes)
           GROUP BY conversation, sitting
           HAVING sum(CASE WHEN state = :done THEN 0 ELSE 1 END) = 0 AND max(turns.id) > coalesce(
               (SELECT max(last_turn) FROM summaries WHERE summaries.memory_id = :memory
                AND summaries.conversation = turns.conversation AND summaries.sitting = turns.sitting), 0)
             AND (max(turns.id) > :packed OR sum(CASE WHEN role = :user THEN tokens ELSE 0 END) > :short)
           ORDER BY last_turn DESC""",
        since=await store.counters.read("turn") - LOOK_BACK,
        documents=DOCUMENTS_THREAD,
        notes=NOTES_THREAD,
        done=State.DONE,
        packed=await store.counters.read(PACKED),
        user=Role.USER,
        short=SHORT_TOKENS,
    )
    missing = [
        Summary(
            conversation=row["conversation"],
            sitting=row["sitting"],
            first_turn=row["sitting"],
            last_turn=row["last_turn"],
            at=datetime.fromtimestamp(row["at"], UTC),
            text="",
        )
        for row in rows
        for last in await store.turns.get([row["last_turn"]])
        if await is_over(store, last, now, idle=idle)
    ]
    places = {(summary.conversation, summary.sitting): summary for summary in (*blanked, *missing)}
    return sorted(places.values(), key=lambda summary: (summary.sitting is not None, -summary.last_turn))


async def retell(
    store: Store, blank: Summary, model: MemoryModel, zone: tzinfo, template: Template, epoch: int
) -> None:
    """One call at most. Whatever its reply, the summary is owed no more."""
    before = await _in_place_of(store, blank)
    turns = await store.turns.tail(blank.conversation, RETOLD_TURNS, since=blank.first_turn, before=blank.last_turn + 1)
    if not turns:
        await store.summaries.drop([blank.id])
        return
    tokens = SUMMARY_TOKENS if blank.sitting is None else EPISODE_TOKENS
    earlier = [
        episode
        for episode in sorted(await store.summaries.episodes(), key=lambda episode: episode.last_turn)
        if episode.conversation == blank.conversation and blank.first_turn <= episode.first_turn < turns[0].id
    ]
    visible = await visibility(store)
    turns = [visible.refused.without_quote(turn) for turn in visible.filter(turns)]
    earlier = visible.filter(earlier[-RETOLD_EPISODES:])
    patch = await model.ask(retelling_request(_shortened(turns), earlier, tokens, zone)) if turns else Patch()
    text = cleaned(patch.summary or patch.episode, tokens, turns, template) or stand_in(turns, tokens, template)
    async with store.transaction(epoch=epoch):
        if await _in_place_of(store, blank) == before:  # or another process has written it meanwhile
            await store.summaries.put(replace(blank, text=text))


def _shortened(turns: Sequence[Turn]) -> Sequence[Turn]:
    """Every turn is heard, each for an equal share of a batch."""
    if sum(map(line_tokens, turns)) <= BATCH_TOKENS:
        return turns
    share, secrets = BATCH_TOKENS // len(turns) - LINE_TOKENS, secrets_in(turns)
    return [replace(turn, text=clip(redact(turn.text, secrets), share), quote=None) for turn in turns]


async def _in_place_of(store: Store, blank: Summary) -> Summary | None:
    if blank.sitting is None:
        return await store.summaries.running(blank.conversation)
    return await store.summaries.episode(blank.conversation, blank.sitting)


async def _was_replaced(store: Store, conversation: int) -> bool:
    """A private conversation only interrupts the one before it."""
    later = await store.db.value(
        """SELECT 1 FROM conversations WHERE memory_id = :memory AND id > :id AND NOT private
           AND thread = (SELECT thread FROM conversations WHERE memory_id = :memory AND id = :id) LIMIT 1""",
        id=conversation,
    )
    return later is not None


async def update(store: Store, patch: Patch, reading: Reading, template: Template) -> None:
    """Store the running summary that came with a batch's facts, and the episode if the sitting is over."""
    first, last = reading.batch[0], reading.batch[-1]
    if is_packed(reading.batch):
        await store.counters.raise_to(PACKED, max(turn.id for turn in reading.batch))
    if any(turn.conversation != last.conversation for turn in reading.batch):
        return  # an erasure in one conversation would not find its words in another's summary
    clean = partial(cleaned, turns=reading.citable, template=template, marked=patch.secrets)
    text = clean(patch.summary, SUMMARY_TOKENS)
    span = Summary(conversation=last.conversation, first_turn=first.id, last_turn=last.id, at=last.at, text=text)
    if old := await store.summaries.running(last.conversation):
        # A blank one stays blank, to be rebuilt from its whole range. Old turns, tried again, leave it alone.
        kept = not old.text or not text or last.id < old.last_turn
        await store.summaries.put(
            replace(
                span,
                first_turn=min(old.first_turn, first.id),
                last_turn=max(old.last_turn, last.id),
                at=max(old.at, last.at),
                text=old.text if kept else text,
            )
        )
    elif text:
        await store.summaries.put(span)
    if reading.ends_sitting:
        # With no episode in the reply, the summary stands in, and an erasure must know all that it draws on.
        own = clean(patch.episode, EPISODE_TOKENS)
        start = last.sitting if own or not old else min(old.first_turn, last.sitting)
        text = own or clip(text, EPISODE_TOKENS)
        text = text or stand_in(reading.turns, EPISODE_TOKENS, template, patch.secrets)
        await store.summaries.put(replace(span, sitting=last.sitting, first_turn=start, text=text))
