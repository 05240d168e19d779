"""`Memory.facts`: the entries, with their history."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import ValidationError

from memory.consolidation.guards.changes import judge_change
from memory.consolidation.guards.context import GuardContext, Refusal
from memory.consolidation.patch import Change
from memory.db.store import Store
from memory.errors import InputError, UnconfirmedError
from memory.lists.naming import adds_nothing, label_for
from memory.options import Options
from memory.profile import is_list
from memory.protocols import Clock, Embedder
from memory.records import Author, Entry, Turn
from memory.text.dates import anchored
from memory.text.matching import mentions_any
from memory.text.secrets import secrets_in
from memory.visibility import visibility

CITABLE = 12  # of the user's latest turns


class Facts:
    def __init__(self, store: Store, embedder: Embedder, options: Options, clock: Clock) -> None:
        self._store = store
        self._embedder = embedder
        self._options = options
        self._clock = clock
        self.all = store.logbook.all
        self.current = store.logbook.current

    async def visible(self) -> list[Entry]:
        """The current ones that may be brought up."""
        return (await visibility(self._store)).filter(await self.current())

    async def history(self, entry: int) -> list[Entry]:
        """Every version of this entry's key, the latest last. Empty if it was erased."""
        found = await self._store.logbook.get([entry])
        return await self._store.logbook.history(*found[0].place) if found else []

    def is_forbidden(self, text: str) -> bool:
        """By the template's `never`."""
        return mentions_any(text, self._options.template.never)

    async def checked(self, text: str) -> str:
        """Another assistant's text, fit to be stored. It cites no turn, so only its content can be checked."""
        context = await self._guard_context(())
        if refusal := context.check_content(text):
            raise InputError(refusal.reason)
        return anchored(text, "", context.now.astimezone(context.zone).date())

    async def propose(
        self, topic: str, key: str, value: str | None, turns: Sequence[Turn], *, confirmed: bool = False
    ) -> Entry:
        """Store a model's change, if `judge` admits it. No value retracts the key."""
        epoch = await self._store.epoch()
        entry = await self.judge(topic, key, value, turns, confirmed=confirmed)
        if entry.value and is_list(entry.topic):
            old = next((each for each in await self.current() if each.place == entry.place), None)
            is_anothers = old and old.sender != entry.sender
            if old and is_anothers and await adds_nothing(entry.value, old.value or "", old.key, self._embedder):
                return old
            said = [turn.text for turn in turns if turn.id in entry.sources]
            entry = replace(entry, label=await label_for(entry.key, entry.value, said, self._embedder))
        async with self._store.transaction(epoch):
            return await self._store.logbook.append(entry)

    async def restore(self, version: Entry) -> Entry:
        """Make an earlier version current again. Nothing that was said before now can undo that."""
        return await self._store.logbook.append(replace(version, said_at=self._clock()))

    async def judge(
        self, topic: str, key: str, value: str | None, turns: Sequence[Turn], *, confirmed: bool = False
    ) -> Entry:
        """Return the entry that a change would make. One of the last speaker's turns must bear it out.

        `confirmed` says that they have seen the change and agreed. Where that would help, it raises `UnconfirmedError`.
        """
        try:
            change = Change(op="retract" if value is None else "set", topic=topic, key=key, value=value)
        except ValidationError:
            raise InputError("The topic, the key or the value is empty or too long.") from None
        own = [turn for turn in turns if turn.is_own_words and turn.sender == turns[-1].sender]
        if not own:
            raise InputError("Only the user's own words make a fact.")
        context = await self._guard_context(turns)
        refusals = []
        for turn in reversed(own[-CITABLE:]):
            verdict = await judge_change(change.model_copy(update={"sources": (turn.id,)}), context)
            if not isinstance(verdict, Refusal):
                return verdict
            refusals.append(verdict)
        entry = await _as_confirmed(change, own[-1], context)
        if confirmed:
            return entry
        # A list's items often come from a recipe or a forward, though no fact about the user may.
        if refusals[0].doubt or is_list(topic):
            raise UnconfirmedError(refusals[0].reason)
        raise InputError(refusals[0].reason)

    async def before(self, first: int, last: int) -> list[Entry]:
        """How the keys stood that consolidation changed by these entries, unless they have changed again since."""
        states = []
        for entry in await self._store.logbook.after(first - 1):
            history = await self.history(entry.id)
            if entry.id <= last and entry.author is Author.CONSOLIDATION and history[-1].id == entry.id:
                states.append(next((old for old in reversed(history) if old.id < first), replace(entry, value=None)))
        return states

    async def _guard_context(self, turns: Sequence[Turn]) -> GuardContext:
        return GuardContext(
            turns=turns,
            entries=await self.current(),
            now=self._clock(),
            embedder=self._embedder,
            secrets=secrets_in(turns),
            zone=await self._store.state.zone(self._options.zone),
            author=Author.MODEL,
            template=self._options.template,
        )


async def _as_confirmed(change: Change, asked: Turn, context: GuardContext) -> Entry:
    """Judge a change by every guard but that of evidence."""
    change = change.model_copy(update={"sources": (asked.id,)})
    context = replace(context, turns=[replace(asked, text=asked.split_photo()[0])])
    verdict = await judge_change(change, context)
    if isinstance(verdict, Refusal) and verdict.doubt:
        verdict = await judge_change(change, replace(context, confirmed=[verdict.doubt]))
    if isinstance(verdict, Refusal):
        raise InputError(verdict.reason)
    return verdict
